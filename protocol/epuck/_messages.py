"""Requests and answers, to bytes and back.

A text request is a line. A binary frame is a chain of negated letters, each with its arguments,
that ends in a zero. Its answers come end to end, with no header and no checksum.
"""

import operator
import re
import struct
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass

from .._lines import MAX_LINE_BYTES
from ._commands import COMMANDS

BANNER = b"\f\aWELCOME to the SerCom protocol on e-Puck\r\nsimulated by khevo\r\n"
NOT_FOUND = b"z,Command not found\r\n"
# The zeros use up the arguments of any half-sent frame and end it, or what follows them would be
# taken for speeds. The line end closes a half-sent line. Only a text request may come next.
FRESH_START = bytes(24) + b"\n"

_ARGUMENT = re.compile(rb",\s*([+-]?\d{1,10})")


@dataclass(frozen=True)
class Request:
    letter: str
    values: tuple[int, ...] = ()
    binary: bool = False

    def encode(self) -> bytes:
        """As text, with one terminator: a spare one would turn the next frame into text."""
        numbers = (str(operator.index(value)) for value in self.values)
        return ",".join([self.letter, *numbers]).encode() + b"\n"


@dataclass(frozen=True)
class EndOfFrame:
    """The robot now sends the frame's answers."""


def encode_frame(requests: Iterable[Request]) -> bytes:
    """Raises ValueError for values that do not fit."""
    frame = b""
    for request in requests:
        try:
            arguments = struct.pack(f"<{COMMANDS[request.letter].arguments}", *request.values)
        except struct.error as error:
            raise ValueError(f"{request.letter} cannot take {request.values}: {error}") from None
        frame += bytes([256 - ord(request.letter)]) + arguments
    return frame + b"\0"


def decode_answers(data: bytes, letters: Sequence[str]) -> list[tuple[int, ...]] | None:
    """Each command's values, or None if `data` is not those answers' length.

    M must be last, since the models answer it with three, four or five values.
    """
    answers = []
    for letter in letters:
        layout = struct.Struct(f"<{COMMANDS[letter].results}")
        if len(data) < layout.size:
            return None
        answers.append(layout.unpack_from(data))
        data = data[layout.size :]
    spare_bytes = (0, 2, 4) if "M" in letters[-1:] else (0,)
    return answers if len(data) in spare_bytes else None


def text_reply(letter: str, values: Iterable[object] = ()) -> bytes:
    return ",".join([letter.lower(), *map(str, values)]).encode() + b"\r\n"


def has_banner(data: bytes) -> bool:
    return b"WELCOME to the SerCom" in data


class RequestSplitter:
    """The robot's reading of its input, with the traps of the real one. It never raises."""

    def __init__(self) -> None:
        self._found: list[Request | EndOfFrame] = []
        self._reader = self._read()
        next(self._reader)

    def feed(self, data: bytes) -> list[Request | EndOfFrame]:
        for byte in data:
            self._reader.send(byte)
        found, self._found = self._found, []
        return found

    def _read(self) -> Generator[None, int, None]:
        while True:
            byte = yield
            if byte >= 128:
                yield from self._read_frame(byte)
            elif byte:
                yield from self._read_line(byte)

    def _read_frame(self, byte: int) -> Generator[None, int, None]:
        while byte:
            command = COMMANDS.get(chr(256 - byte))
            if command and command.in_binary:  # an unknown one is skipped
                layout, arguments = struct.Struct(f"<{command.arguments}"), bytearray()
                while len(arguments) < layout.size:
                    arguments.append((yield))
                self._found.append(Request(command.letter, layout.unpack(arguments), binary=True))
            byte = yield
        self._found.append(EndOfFrame())

    def _read_line(self, byte: int) -> Generator[None, int, None]:
        while byte in b"\r\n":  # whatever follows a spare terminator is text
            byte = yield
        line = bytearray()
        while byte not in b"\r\n":
            if len(line) < MAX_LINE_BYTES:
                line.append(byte)
            byte = yield
        first = line[:1] if line[0] in b"bg" else line[:1].upper()
        values, at = list[int](), 1
        while argument := _ARGUMENT.match(line, at):  # as far as they can be read, like sscanf
            values.append(int(argument[1]))
            at = argument.end()
        self._found.append(Request(first.decode("latin-1"), tuple(values)))
