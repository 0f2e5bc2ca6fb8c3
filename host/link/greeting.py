"""Find the baud rate, and learn which robot is there without changing anything in it.

`?` is no robot's command, and `N` only reads. `B` reads a Khepera's versions, but it switches an
e-puck's LED, so it comes last.
"""

import asyncio

from ...protocol import RELATIVES_BAUD, Reply, is_answer, name_relative, parse_reply
from . import ports
from .errors import WrongRobot
from .exchange import SLACK_SECONDS, Link

UNKNOWN, SENSORS, VERSIONS = b"?\n", b"N\n", b"B\n"
ANSWER_SECONDS = 0.25
ROUNDS = 3  # of questions, since an answer may be lost or garbled


async def greet(link: Link, port: str, rates: list[int]) -> tuple[str, str] | None:
    """A Khepera's BIOS and protocol versions, or None if none answers. Raises WrongRobot.

    The link is left at the rate that worked.
    """
    if len(rates) > 1:  # at any other rate a relative hears noise, and might obey it
        _set_baud(link, RELATIVES_BAUD)
        if any(map(is_answer, heard := await link.overhear(UNKNOWN, ANSWER_SECONDS))):
            await _interview(link, port, heard)
    clock = asyncio.get_running_loop().time
    for greeting in (UNKNOWN, SENSORS):  # the first may only end a line that was left half sent
        for baud in rates:
            _set_baud(link, baud)
            asked = clock()
            if any(map(is_answer, heard := await link.overhear(greeting, ANSWER_SECONDS))):
                # A network bridge may be slower than any adapter.
                link.slack_seconds = max(SLACK_SECONDS, 1.5 * (clock() - asked))
                if versions := await _interview(link, port, heard):
                    return versions
    return None


def wrong_robot(port: str, name: str) -> WrongRobot:
    article = "an" if name[0] in "aeiou" else "a"
    return WrongRobot(
        f"the robot on {port} is {article} {name}, which reads speeds differently. khevo drives "
        "only the Khepera I and II, and has not moved it."
    )


async def _interview(link: Link, port: str, heard: list[bytes]) -> tuple[str, str] | None:
    async def ask(question: bytes) -> list[bytes]:
        lines = await link.overhear(question, ANSWER_SECONDS)
        heard.extend(lines)
        if name := name_relative(heard):
            raise wrong_robot(port, name)
        return lines

    for rounds_left in reversed(range(ROUNDS)):
        refused = any(is_answer(line) and line[:1] != b"n" for line in await ask(UNKNOWN))
        await ask(SENSORS)
        if refused or not rounds_left:  # an e-puck would have given itself away by now
            await ask(VERSIONS)
        replies = {r.letter: r for r in map(parse_reply, heard) if isinstance(r, Reply)}
        if {"B", "N"} <= replies.keys():
            link.rebooted = False
            return replies["B"].values[0], replies["B"].values[1]
    return None


def _set_baud(link: Link, baud: int) -> None:
    link.baud = baud
    if link.transport:
        ports.set_baud(link.transport, baud)
