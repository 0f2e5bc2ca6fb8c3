"""Find the baud rate, and learn which robot is there without changing anything in it.

Text jams a Thymio, and frames may move an e-puck. So the first thing said is both: a well-formed
Aseba frame, which the other robots read as a line that is no command. Plain text follows only once
text has come back. Of that, `?` is no robot's command and `N` only reads. `B` reads a Khepera's
versions, but it switches an e-puck's LED, so it comes last.
"""

import asyncio
from typing import NamedTuple

from ...protocol import RELATIVES_BAUD, LineSplitter, Reply, is_answer, name_relative, parse_reply
from ...protocol.aseba import PROTOCOL_VERSION, Frame, Kind, find_frames, from_host
from .wire import SLACK_SECONDS, Wire

KHEPERA, EPUCK, THYMIO = "Khepera", "e-puck", "Thymio II"
UNKNOWN, SENSORS, VERSIONS = b"?\n", b"N\n", b"B\n"
# A node ignores the version, so its high byte, which ends the frame, can be a line end.
HAIL = from_host(Kind.LIST_NODES, ord("\n") << 8 | PROTOCOL_VERSION)
UNUSED_KIND = 0x9FFF
# For a robot that says nothing to what it does not know, or was in the middle of a line.
LONGER_HAIL = HAIL + Frame(0, UNUSED_KIND, UNKNOWN + SENSORS).encode()
ANSWER_SECONDS = 0.25
ROUNDS = 3  # of questions, since an answer may be lost or garbled


class Identity(NamedTuple):
    name: str  # KHEPERA, EPUCK, THYMIO, or a robot that khevo does not drive
    versions: tuple[str, ...] = ()


async def greet(wire: Wire, rates: list[int]) -> Identity | None:
    """None if no robot answers. The wire is left at the rate that worked."""
    if len(rates) > 1:  # at any other rate, a robot at this one hears noise and might obey it
        tries = [(RELATIVES_BAUD, HAIL)] + [(b, h) for h in (HAIL, LONGER_HAIL) for b in rates]
    else:
        tries = [(rates[0], HAIL)] + [(rates[0], LONGER_HAIL)] * (ROUNDS - 1)
    clock = asyncio.get_running_loop().time
    for number, (baud, hail) in enumerate(tries):
        wire.set_baud(baud)
        wire.take()
        asked = clock()
        wire.send(hail)
        if await wire.wait_for(lambda data: _nodes(data) or _answers(data) or None, ANSWER_SECONDS):
            # A radio or a network bridge may be slower than any adapter.
            wire.slack_seconds = max(SLACK_SECONDS, 1.5 * (clock() - asked))
            if hail == LONGER_HAIL:  # it may get several answers
                await asyncio.sleep(ANSWER_SECONDS)
            if _nodes(wire.unread):
                return Identity(THYMIO)
            identity = await _interview(wire, _lines(wire.take()))
            # A simulated Khepera takes any rate, and is to be met at the usual one.
            if identity and not (identity.name == KHEPERA and number == 0 and len(rates) > 1):
                return identity
    return None


async def _interview(wire: Wire, heard: list[bytes]) -> Identity | None:
    for rounds_left in reversed(range(ROUNDS)):
        refused = False
        for question in (UNKNOWN, SENSORS, VERSIONS):
            if name := name_relative(heard):
                return Identity(name)
            if question == VERSIONS and not refused and rounds_left:
                break  # it may yet be an e-puck
            wire.take()
            wire.send(question)
            lines = await wire.wait_for(lambda data: _lines(data) or None, ANSWER_SECONDS) or []
            refused |= any(is_answer(line) and line[:1] != b"n" for line in lines)
            heard += lines
        if name := name_relative(heard):
            return Identity(name)
        replies = {r.letter: r for r in map(parse_reply, heard) if isinstance(r, Reply)}
        if {"B", "N"} <= replies.keys():
            return Identity(KHEPERA, replies["B"].values)
    return None


def _lines(data: bytes) -> list[bytes]:
    return LineSplitter().feed(data)


def _answers(data: bytes) -> bool:
    return any(map(is_answer, _lines(data)))


def _nodes(data: bytes) -> bool:
    return any(frame.kind == Kind.NODE_PRESENT for frame in find_frames(data))
