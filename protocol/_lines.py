"""From a stream of bytes to lines, in bounded memory."""

MAX_LINE_BYTES = 256  # three times the longest real reply
CUT_MARK = b"\xff"  # never valid, so a line that was cut cannot be taken for a message


class LineSplitter:
    """Lines end in LF, CR or both. Empty ones are dropped, and overlong ones cut and marked."""

    def __init__(self) -> None:
        self._pending = b""

    @property
    def pending(self) -> bytes:
        """The unfinished line so far."""
        return self._pending

    def feed(self, data: bytes) -> list[bytes]:
        *lines, rest = (self._pending + data).replace(b"\r", b"\n").split(b"\n")
        self._pending = rest[: MAX_LINE_BYTES + 1]
        return [
            line if len(line) <= MAX_LINE_BYTES else CUT_MARK + line[: MAX_LINE_BYTES - 1]
            for line in lines
            if line
        ]
