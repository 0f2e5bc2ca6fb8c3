"""Aseba, the Thymio's protocol, with no I/O: frames, descriptions and bytecode.

The facts are from Mobsya's consts.h, vm.c and vm-buffer.c.
"""

from ._bytecode import INIT_EVENT, Op, Operator, local_event
from ._description import Description, Function, parse_description
from ._frames import (
    FIRST_SYSTEM_KIND,
    MAX_WORDS,
    PROTOCOL_VERSION,
    Frame,
    FrameSplitter,
    Kind,
    find_frames,
    from_host,
)
from ._watchdog import TARGET, Watchdog

__all__ = [
    "FIRST_SYSTEM_KIND",
    "INIT_EVENT",
    "MAX_WORDS",
    "PROTOCOL_VERSION",
    "TARGET",
    "Description",
    "Frame",
    "FrameSplitter",
    "Function",
    "Kind",
    "Op",
    "Operator",
    "Watchdog",
    "find_frames",
    "from_host",
    "local_event",
    "parse_description",
]
