"""Arithmetic for loops over lanes, one robot to a lane.

Only IEEE + - * / sqrt and integer operations appear, so every build gives the same bits.
Cython's literals are doubles: pass them through a float parameter or a float local, or the
loop widens. So does `max` of an expression with a whole literal in it.
"""

from cpython.mem cimport PyMem_RawCalloc
from libc.stdint cimport int32_t, uint32_t

cdef extern from *:
    enum:
        LANES "KHEVO_LANES"  # set for each build in setup.py
        VECTOR_LANES "KHEVO_VECTOR_LANES"  # of those, how many one instruction works on

cdef extern from "<math.h>" nogil:
    float sqrtf(float x)
    float fabsf(float x)

cdef struct Row:
    float lane[LANES]

cdef union FloatBits:
    float real
    int32_t signed_bits
    uint32_t bits

cdef struct Vector:
    float x
    float y


cdef inline float least(float a, float b) noexcept nogil:
    return a if a < b else b


cdef inline float most(float a, float b) noexcept nogil:
    return a if a > b else b


# Against a bound of 0 or more, floats order like their bits. Compilers make one instruction of
# the integer form, where a constant float bound costs them several.


cdef inline float at_least(float x, float bound) noexcept nogil:
    cdef FloatBits number, limit
    number.real, limit.real = x, bound
    number.signed_bits = max(number.signed_bits, limit.signed_bits)
    return number.real


cdef inline float at_most(float x, float bound) noexcept nogil:
    cdef FloatBits number, limit
    number.real, limit.real = x, bound
    number.signed_bits = min(number.signed_bits, limit.signed_bits)
    return number.real


cdef inline float from_zero_to(float x, float bound) noexcept nogil:
    """Even a NaN lands in range."""
    return at_most(at_least(x, 0), bound)


cdef inline float within(float x, float bound) noexcept nogil:
    """Clip to +-bound. Even a NaN lands in range."""
    cdef FloatBits number, limit
    number.real, limit.real = at_most(x, bound), -bound
    number.bits = min(number.bits, limit.bits)
    return number.real


cdef inline float choose(bint condition, float if_true, float if_false) noexcept nogil:
    return if_true if condition else if_false


cdef inline float scaled(float x, float factor) noexcept nogil:
    return x * factor


cdef inline float affine(float x, float factor, float offset) noexcept nogil:
    return x * factor + offset


cdef inline float round_down(float x) noexcept nogil:
    cdef float whole = <float><int32_t>x
    return whole - choose(whole > x, 1, 0)


cdef inline Vector exp2_ratio(float x) noexcept nogil:
    """2^x as the ratio of .x to .y, within 2e-6, for x clamped to +-40 (a tuned Pade form)."""
    cdef float rounder = 12582912, square_offset = 25.0389812
    cdef FloatBits whole, top
    x = within(x, 40)
    whole.real = x + rounder
    cdef float fraction = x - (whole.real - rounder)
    cdef float even = fraction * fraction + square_offset, odd = scaled(fraction, 8.67779568)
    top.real = even + odd
    top.bits += whole.bits << 23
    return Vector(top.real, even - odd)


cdef inline float power_of_two(float x) noexcept nogil:
    cdef Vector ratio = exp2_ratio(x)
    return ratio.x / ratio.y


cdef inline float sigmoid(float x) noexcept nogil:
    cdef Vector ratio = exp2_ratio(scaled(x, -1.44269504))
    return ratio.y / (ratio.x + ratio.y)


cdef inline float raw_log2(float x) noexcept nogil:
    """2^23 (log2(x) + a constant), within 7e-4 of a unit of log2; very low for x <= 0.

    A float's bits, read as an integer, are a piecewise linear logarithm. A cubic in the
    mantissa bends the pieces. Subtract raw_log2(1) to remove the constant.
    """
    cdef FloatBits number, mantissa
    number.real = x
    mantissa.bits = (number.bits & 0x007FFFFFU) | 0x3F800000U
    cdef float m = mantissa.real
    return <float>number.signed_bits + m * affine(affine(m, 1327482.68, -8823751.02), m, 17178874.5)


cdef inline float sine_over_angle(float angle) noexcept nogil:
    """Within 3e-7 up to 2.3 radians."""
    cdef float z = angle * angle
    cdef float tail = affine(affine(z, 2.45013233e-6, -1.97080788e-4), z, 8.33102512e-3)
    return affine(affine(tail, z, -0.166665419), z, 1)


cdef inline float cosine(float angle) noexcept nogil:
    """Within 3e-6 up to 2.3 radians."""
    cdef float z = angle * angle
    cdef float tail = affine(affine(z, 2.14736754e-5, -1.37443801e-3), z, 4.16416747e-2)
    return affine(affine(tail, z, -0.499986515), z, 1)


cdef inline Vector turned(Vector v, float cos, float sin) noexcept nogil:
    return Vector(v.x * cos - v.y * sin, v.y * cos + v.x * sin)


cdef inline Vector renormalised(Vector v) noexcept nogil:
    """One Newton step keeps a unit vector's length from drifting."""
    cdef float factor = affine(v.x * v.x + v.y * v.y, -0.5, 1.5)
    return Vector(v.x * factor, v.y * factor)


cdef inline int last_marked(const int32_t* marks) noexcept nogil:
    """The last lane whose mark is 1, or -1. A maximum needs no branch, where a search would."""
    cdef int32_t lane, number, last = 0
    for lane in range(LANES):
        number = -marks[lane] & (lane + 1)
        last = max(last, number)
    return last - 1


cdef inline void* allocate(size_t size) except NULL:
    """Zeroed memory with a cache line to spare. Free it with PyMem_RawFree."""
    cdef inline void* memory = PyMem_RawCalloc(1, size + 64)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef inline Row* aligned_rows(void* memory) noexcept nogil:
    """The first cache line in `memory`."""
    return <Row*>((<size_t>memory + 63) & ~<size_t>63)
