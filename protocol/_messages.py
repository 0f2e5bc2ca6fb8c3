"""Requests and replies, to bytes and back.

The robot's end is tolerant, because real clients are untidy. The host's end is strict, because
form and range are the only checks that the protocol allows. Parsing never raises.
"""

import operator
import re
from dataclasses import dataclass
from typing import Any

from ._commands import COMMANDS, Field, Form

BANNER = b"ROM of minirobot KHEPERA, simulated by khevo\r\nSerial Communication Protocol\r\n"

_LOOSE_INTEGER = re.compile(r"\s*([+-]?\d+)(\.\d*)?\s*", re.ASCII)
_STRICT = {
    Form.INTEGER: re.compile(r"-?\d{1,10}", re.ASCII),
    Form.VERSION: re.compile(r"\d{1,3}\.\d{1,3}", re.ASCII),
    Form.TEXT: re.compile(r"[ -~]{0,200}"),
}


@dataclass(frozen=True)
class Request:
    letter: str
    values: tuple[Any, ...] = ()

    def encode(self) -> bytes:
        """Raises ValueError for a request that the table does not allow."""
        return _encode(self.letter, self.values, COMMANDS[self.letter].arguments) + b"\n"


@dataclass(frozen=True)
class Reply:
    letter: str  # the request's, in upper case
    values: tuple[Any, ...] = ()

    def encode(self) -> bytes:
        return _encode(self.letter.lower(), self.values, COMMANDS[self.letter].results) + b"\r\n"


@dataclass(frozen=True)
class Refusal:
    """The robot's answer to what it could not do."""

    text: str

    def encode(self) -> bytes:
        return self.text.encode() + b"\r\n"


@dataclass(frozen=True)
class Restart:
    """The word `restart` from a host, or a line of the banner from a robot."""


@dataclass(frozen=True)
class Garbled:
    line: bytes


NOT_FOUND = Refusal("Command not found")
PROTOCOL_ERROR = Refusal("z,Protocol error")
NO_TURRET = Refusal("z,No turret")


def _encode(letter: str, values: tuple[Any, ...], fields: tuple[Field, ...]) -> bytes:
    if len(values) != len(fields):
        raise ValueError(f"{letter} takes {len(fields)} values, not {len(values)}")
    parts = [letter]
    for value, field in zip(values, fields, strict=True):
        if field.form is Form.INTEGER:
            value = operator.index(value)
            if not field.low <= value <= field.high:
                raise ValueError(
                    f"{field.name} must be from {field.low} to {field.high}, not {value}"
                )
        elif not _STRICT[field.form].fullmatch(value):
            raise ValueError(f"{field.name} cannot be {value!r}")
        parts.append(str(value))
    return ",".join(parts).encode()


def _split(text: str, fields: tuple[Field, ...]) -> list[str]:
    ends_in_text = bool(fields) and fields[-1].form is Form.TEXT
    return text.split(",", len(fields) if ends_in_text else -1)[1:]


def parse_request(line: bytes) -> Request | Restart | Refusal:
    """Spaces, signs, decimals and a last comma pass, and numbers are clipped to their range."""
    text = line.decode("latin-1").strip("\0 \t")
    if text == "restart":
        return Restart()
    command = COMMANDS.get(text.partition(",")[0].rstrip())
    if command is None:
        return NOT_FOUND
    parts = _split(text.removesuffix(","), command.arguments)
    if len(parts) != len(command.arguments):
        return PROTOCOL_ERROR
    values: list[int | str] = []
    for part, field in zip(parts, command.arguments, strict=True):
        if field.form is Form.TEXT:
            values.append(part)
        elif number := _LOOSE_INTEGER.fullmatch(part):
            values.append(min(max(int(number[1]), field.low), field.high))
        else:
            return PROTOCOL_ERROR
    return Request(command.letter, tuple(values))


def parse_reply(line: bytes) -> Reply | Restart | Refusal | Garbled:
    text = line.decode("latin-1")
    if "ROM of minirobot" in text or "Serial Communication Protocol" in text:
        return Restart()  # perhaps after half a reply
    if text.startswith("z,") or text == NOT_FOUND.text:
        return Refusal(text)
    letter = text.partition(",")[0]
    command = COMMANDS.get(letter.upper())
    if command is None or letter != command.letter.lower():
        return Garbled(line)
    parts = _split(text, command.results)
    if len(parts) != len(command.results):
        return Garbled(line)
    values: list[int | str] = []
    for part, field in zip(parts, command.results, strict=True):
        if not _STRICT[field.form].fullmatch(part):
            return Garbled(line)
        if field.form is Form.INTEGER and not field.low <= int(part) <= field.high:
            return Garbled(line)
        values.append(int(part) if field.form is Form.INTEGER else part)
    return Reply(command.letter, tuple(values))
