"""A frame is its payload's length in bytes, its sender, its kind and its payload.

Numbers are little-endian 16-bit words. Nothing marks a frame's start, and there is no checksum.
"""

import operator
import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

PROTOCOL_VERSION = 5  # the oldest in which nodes are listed; later Thymios accept it
HOST = 0
FIRST_SYSTEM_KIND = 0x8000  # lower kinds are events that programs define
MAX_PAYLOAD_BYTES = 516
MAX_WORDS = 47  # of variables in one frame, which is what a Thymio's radio carries

_HEADER = struct.Struct("<3H")


class Kind(IntEnum):
    # From a node.
    DESCRIPTION = 0x9000
    VARIABLE_DESCRIPTION = 0x9001
    EVENT_DESCRIPTION = 0x9002
    FUNCTION_DESCRIPTION = 0x9003
    VARIABLES = 0x9005
    OUT_OF_BOUNDS = 0x9006
    DIVISION_BY_ZERO = 0x9007
    EVENT_KILLED = 0x9008
    NODE_ERROR = 0x9009
    EXECUTION_STATE = 0x900A
    NODE_PRESENT = 0x900C
    # To all nodes.
    DESCRIBE_ALL = 0xA000
    LIST_NODES = 0xA011
    # To the node whose id is the first word.
    SET_BYTECODE = 0xA001
    RESET = 0xA002
    RUN = 0xA003
    PAUSE = 0xA004
    STOP = 0xA006
    GET_EXECUTION_STATE = 0xA007
    GET_VARIABLES = 0xA00B
    SET_VARIABLES = 0xA00C
    WRITE_FLASH = 0xA00D
    REBOOT = 0xA00E
    DESCRIBE = 0xA010


@dataclass(frozen=True)
class Frame:
    source: int
    kind: int
    payload: bytes = b""

    @classmethod
    def of(cls, source: int, kind: int, *fields: int | str) -> Self:
        """A number, signed or not, becomes a word; a string, its length and its text.

        Raises ValueError for what does not fit.
        """
        payload = b""
        for field in fields:
            if isinstance(field, str):
                payload += bytes([len(text := field.encode())]) + text
            elif -(2**15) <= field < 2**16:
                payload += struct.pack("<H", operator.index(field) & 0xFFFF)
            else:
                raise ValueError(f"{field} does not fit in 16 bits")
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise ValueError(f"a frame holds {MAX_PAYLOAD_BYTES} bytes, not {len(payload)}")
        return cls(source, kind, payload)

    @property
    def words(self) -> tuple[int, ...]:
        """The payload, as unsigned numbers."""
        return struct.unpack_from(f"<{len(self.payload) // 2}H", self.payload)

    def encode(self) -> bytes:
        return _HEADER.pack(len(self.payload), self.source, self.kind) + self.payload


def from_host(kind: int, *words: int) -> bytes:
    return Frame.of(HOST, kind, *words).encode()


class FrameSplitter:
    """A node's reading of its input. It trusts each length, so text jams it like a Thymio."""

    def __init__(self) -> None:
        self._pending = b""
        self.jammed = False

    def feed(self, data: bytes) -> list[Frame]:
        frames = []
        self._pending = b"" if self.jammed else self._pending + data
        while len(self._pending) >= 2:
            length = int.from_bytes(self._pending[:2], "little")
            self.jammed = length > MAX_PAYLOAD_BYTES
            if self.jammed or len(self._pending) < (end := _HEADER.size + length):
                break
            _, source, kind = _HEADER.unpack_from(self._pending)
            frames.append(Frame(source, kind, self._pending[_HEADER.size : end]))
            self._pending = self._pending[end:]
        return frames


def find_frames(data: bytes) -> list[Frame]:
    """A host's reading: the whole frames of the kinds that nodes send, whatever lies between."""
    frames, at = [], 0
    while at + _HEADER.size <= len(data):
        length, source, kind = _HEADER.unpack_from(data, at)
        end = at + _HEADER.size + length
        from_a_node = Kind.DESCRIPTION <= kind <= Kind.NODE_PRESENT
        if from_a_node and 0 < length <= MAX_PAYLOAD_BYTES and end <= len(data):
            frames.append(Frame(source, kind, data[at + _HEADER.size : end]))
            at = end
        else:
            at += 1
    return frames
