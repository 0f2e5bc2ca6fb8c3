"""Each class turns a dictionary into the struct of _packed.pxd, once."""


cdef class PackedShape:
    def __cinit__(self, Shape fields):
        self.fields = fields


cdef class PackedRules:
    def __cinit__(self, Rules fields):
        self.fields = fields


cdef class PackedPlan:
    def __cinit__(self, Plan fields):
        self.fields = fields
