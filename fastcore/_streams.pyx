"""The random streams' keys, for Python."""

from libc.stdint cimport uint64_t

from ._random cimport subkey


def derive_key(uint64_t key, *path):
    for index in path:
        key = subkey(key, index)
    return key


def uniforms(uint64_t key, int count):
    return [(subkey(key, index) >> 11) / 9007199254740992.0 for index in range(count)]
