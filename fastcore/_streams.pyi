def derive_key(key: int, *path: int) -> int:
    """The 64-bit key of the stream that `path` leads to from `key`."""

def uniforms(key: int, count: int) -> list[float]:
    """The stream's first numbers, on [0, 1)."""
