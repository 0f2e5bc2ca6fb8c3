"""What Python settles once and the kernels then read: a network's shape, and a trial's rules."""

from libc.stdint cimport uint64_t

cdef enum:  # as in network.py and rules.py
    MAX_LAYERS = 8
    MAX_READINGS = 64
    MAX_INFRARED = 16

cdef enum:  # Activation in network.py
    CLIP = 0
    SIGMOID = 1
    TANH = 2
    RELU = 3

cdef struct Layer:
    int first_unit
    int units
    int first_source
    int sources
    int activation

cdef struct Shape:
    int inputs
    int hidden
    int sweeps
    int weight_count
    int leaky_units
    int layer_count
    Layer layers[MAX_LAYERS]

cdef struct Input:
    int reading
    float factor
    float offset

cdef struct Watch:  # one infrared sensor, as the guard sees it
    float floor
    float per_count  # a reading's closeness is 1 where the guard brakes
    float growth  # log2 of the factor by which a step at unit speed would raise it

cdef struct Rules:
    int steps
    int stall_steps  # this many poor steps in a row end a trial
    float stall_fitness  # a step is poor below this
    float top_speed
    int cue_steps  # for so long the robot is held, and the lights shine; 0: they always do
    int battery_steps  # on one charge; 0: it never runs down
    bint end_on_contact
    bint end_at_goal
    bint whole_speeds
    int infrared_count
    float per_full_scale
    uint64_t read  # a bit for each reading that is taken
    int first_floor  # among the readings
    int floor_count
    float per_white
    int battery_reading  # or -1
    int input_count
    Input inputs[MAX_READINGS]
    bint guarded
    float guard_slack
    float most_backing  # the sum of its speeds over steps in a row in reverse
    Watch watches[MAX_INFRARED]

cdef enum:  # the way that a sensor faces; Sector in rules.py
    AHEAD = 0
    ASLANT = 1
    ASIDE = 2
    BEHIND = 3

cdef struct Feeler:  # one infrared sensor, as recovery sees it
    int sector
    int side  # +1 left, -1 right
    float open_reading
    float touching_reading
    float roomy_reading

cdef struct Plan:
    int count
    Feeler feelers[MAX_INFRARED]
    float speed
    float responding_speed
    int patient_steps


cdef class PackedShape:
    cdef Shape fields


cdef class PackedRules:
    cdef Rules fields


cdef class PackedPlan:
    cdef Plan fields
