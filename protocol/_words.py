"""Whole numbers as small processors hold them."""


def signed(value: int, bits: int = 16) -> int:
    """The value's low bits, in two's complement."""
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
