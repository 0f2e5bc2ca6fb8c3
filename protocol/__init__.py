"""Robots' protocols, with no I/O: bytes go in, messages come out, and the reverse.

This is the Khepera's. `epuck` and `aseba`, which the Thymio speaks, are packages of their own.
"""

from ._commands import BAUD_RATES, BITS_PER_BYTE, COMMANDS, Command, Field, Form
from ._lines import MAX_LINE_BYTES, LineSplitter
from ._messages import (
    BANNER,
    NO_TURRET,
    NOT_FOUND,
    PROTOCOL_ERROR,
    Garbled,
    Refusal,
    Reply,
    Request,
    Restart,
    parse_reply,
    parse_request,
)
from ._relatives import RELATIVES_BAUD, USB_NAMES, is_answer, name_relative
from ._words import signed

__all__ = [
    "BANNER",
    "BAUD_RATES",
    "BITS_PER_BYTE",
    "COMMANDS",
    "MAX_LINE_BYTES",
    "NOT_FOUND",
    "NO_TURRET",
    "PROTOCOL_ERROR",
    "RELATIVES_BAUD",
    "USB_NAMES",
    "Command",
    "Field",
    "Form",
    "Garbled",
    "LineSplitter",
    "Refusal",
    "Reply",
    "Request",
    "Restart",
    "is_answer",
    "name_relative",
    "parse_reply",
    "parse_request",
    "signed",
]
