"""Which vector instructions this processor and its operating system support."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define HAS_AVX2 __builtin_cpu_supports("avx2")
    #define HAS_AVX512 (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") \
        && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
    #else
    #define HAS_AVX2 0
    #define HAS_AVX512 0
    #endif
    """
    bint HAS_AVX2
    bint HAS_AVX512

supported = {"avx512": HAS_AVX512, "avx2": HAS_AVX2, "baseline": True}
