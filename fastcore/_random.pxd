"""Counter-based random streams: a draw depends on its key and index, never on order."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ._lanes cimport scaled

cdef enum:  # a trial's channels; each gives 32 bits a tick
    DITHER_CHANNEL = 0
    ENCODER_CHANNEL = 1
    PROXIMITY_CHANNEL = 2  # and the next three, for eight sensors: each takes 16 bits
    AMBIENT_CHANNEL = 6  # likewise
    WHEEL_CHANNEL = 10
    FURTHER_EIGHT = 16  # added for each further eight proximity or ambient sensors
    PROBE_CHANNEL = 64  # and on, one for each other sensor


cdef inline uint64_t subkey(uint64_t key, uint64_t index) noexcept nogil:
    """SplitMix64 (Steele, Lea and Flood 2014), started at `key`."""
    key += (index + 1) * 0x9E3779B97F4A7C15ULL
    key = (key ^ (key >> 30)) * 0xBF58476D1CE4E5B9ULL
    key = (key ^ (key >> 27)) * 0x94D049BB133111EBULL
    return key ^ (key >> 31)


cdef inline uint32_t scramble(uint32_t x) noexcept nogil:
    """Wellons's lowbias32 hash."""
    x = (x ^ (x >> 16)) * 0x7FEB352DU
    x = (x ^ (x >> 15)) * 0x846CA68BU
    return x ^ (x >> 16)


cdef inline uint32_t at_tick(uint32_t key_low, uint32_t key_high, uint32_t tick) noexcept nogil:
    return scramble(key_low + tick) ^ key_high


cdef inline uint32_t draw(uint32_t moment, uint32_t channel) noexcept nogil:
    return scramble(moment + channel * 0x9E3779B9U)


cdef inline float uniform(uint32_t bits) noexcept nogil:
    """On [0, 1), from the low 16 bits."""
    return scaled(<float><int32_t>(bits & 0xFFFFU), 1.0 / 65536)


cdef inline float triangular(uint32_t bits) noexcept nogil:
    """Mean 0 and standard deviation 1, from the low 16 bits."""
    return scaled(<float>(<int32_t>(bits & 0xFFU) - <int32_t>((bits >> 8) & 0xFFU)), 1 / 104.511)
