"""The e-puck's driver.

Binary answers have no header, so each request is followed by a marker: a text request that only
reads. Its reply ends the answers, and since markers take turns, shows that they are not old ones.
"""

import re
from collections.abc import Collection
from typing import Literal

from ...protocol import signed
from ...protocol.epuck import (
    FRESH_START,
    FULL_SCALE,
    Request,
    decode_answers,
    encode_frame,
    has_banner,
    model_of,
)
from .driver import ATTEMPTS, Groups, Wheels
from .errors import BadReply, Rebooted, Refused
from .greeting import EPUCK, Identity
from .guardian import StopOrder
from .radio import RadioDriver

MARKERS = {"E": 2, "Q": 2, "O": 8, "N": 8}  # and the values in each one's reply
LETTERS = {"echo": "E", "proximity": "N", "ambient": "O", "counters": "Q", "floor": "M"}
LONGEST_EXCHANGE_BYTES = 200
ZEROING_SECONDS = 6.0


class EPuck(RadioDriver):
    """An e-puck 1 or 2, with its maker's firmware.

    Speeds are in steps a second, to 1000, and a step is 0.129 mm. `read_speeds` only echoes the
    last request. Proximity runs from 0 to 4095, clockwise from the front right.
    """

    name, protocol = EPUCK, "epuck"
    groups = "speed", "proximity", "ambient", "floor", "counters"
    infrared_count, speed_limit = 8, 1000
    _stop_order = StopOrder(FRESH_START + Request("D", (0, 0)).encode(), b"d\r\n")
    _counters: tuple[int, ...] = 0, 0

    async def read_ambient(self) -> tuple[int, ...]:
        """From 0 to 4095, and smaller when brighter."""
        return (await self.read(["ambient"]))["ambient"]

    async def read_floor(self) -> tuple[int, ...]:
        """Left, middle and right; larger on a paler floor. It needs the ground-sensor board."""
        return (await self.read(["floor"]))["floor"]

    async def read_counters(self) -> Wheels:
        """Steps that were commanded, skids included. Read something at least every 30 s."""
        return Wheels(*(await self.read(["counters"]))["counters"])

    async def set_counters(self, left: int, right: int) -> None:
        await self._ask(Request("P", (left, right)), rb"p")
        self._counters = left, right

    async def set_led(self, led: int, action: Literal["off", "on", "toggle"]) -> None:
        """One of the ring's eight."""
        number, attempts = self._led_action(action)
        await self._ask(Request("L", (led, number)), rb"l", attempts)

    async def read_battery(self) -> int:
        """Raw: 819 a volt on an e-puck2. BTcom lacks it, which raises Refused."""
        return int(await self._ask(Request("b"), rb"b,(\d{1,5})(?: [ -~]*)?"))

    async def zero_proximity(self) -> None:
        """Take the present readings for nothing in view. Do it in the open."""
        await self._ask(Request("K"), rb"k,.*", seconds=ZEROING_SECONDS)

    async def _meet(self, identity: Identity) -> None:
        self._in_doubt, self._rebooted, self._unconfirmed = True, False, None
        self._may_come = {"N"}  # the last sure marker, and all that was asked since
        self._wire.take()
        version = (await self._ask(Request("V"), rb"v,([ -~]+)(?:\r\n[ -~]*)?")).decode()
        self.firmware = f"{model.name}, {version}" if (model := model_of(version)) else version

    async def _confirm_stop(self) -> None:
        self._in_doubt = True
        await self._insist(lambda: self._confirm(self._encode_speeds(0, 0), (0, 0)), attempts=1)

    def _encode_speeds(self, left: int, right: int) -> bytes:
        return encode_frame([Request("D", (left, right))])

    async def _sense(self, groups: Collection[str], first: bytes = b"") -> Groups:
        asked = {g: letter for g, letter in LETTERS.items() if g in {*groups, "echo", "counters"}}
        letters = list(asked.values())
        data = await self._exchange(first + encode_frame(map(Request, letters)))
        if (answers := decode_answers(data, letters)) is None:
            raise BadReply(f"the answer to {''.join(letters)} had {len(data)} bytes")
        readings = dict(zip(asked, answers, strict=True))
        for group in readings.keys() & {"proximity", "ambient", "floor"}:
            if max(map(abs, readings[group])) > FULL_SCALE:
                raise BadReply(f"the {group} readings were garbled: {readings[group]}")
            # Zeroing may leave a reading a little below nothing.
            readings[group] = tuple(max(value, 0) for value in readings[group])
        # Read at every exchange, so that no wrap of their 16 bits is missed.
        wheels = zip(self._counters, readings["counters"], strict=True)
        self._counters = tuple(old + signed(low_bits - old) for old, low_bits in wheels)
        return readings | {"speed": readings["echo"], "counters": self._counters}

    async def _ask(
        self, request: Request, pattern: bytes, attempts: int = ATTEMPTS, seconds: float = 0
    ) -> bytes:
        """A text request. Returns the last group of `pattern`, which its reply must match."""

        async def exchange() -> bytes:
            reply = await self._exchange(request.encode(), seconds)
            if reply.startswith(b"z,"):
                raise Refused(f"the robot refused {request.letter}")
            if not (match := re.fullmatch(pattern + rb"\r\n", reply, re.DOTALL)):
                raise BadReply(f"the reply to {request.letter} was garbled: {reply!r}")
            return match[match.lastindex or 0]

        return await self._insist(exchange, attempts)

    async def _exchange(self, request: bytes, seconds: float = 0) -> bytes:
        async with self._wire.turn:
            if self._in_doubt or self._wire.unread:
                await self._until_marker(FRESH_START)
            self._report_reboot()
            answer = await self._until_marker(request, seconds)
            self._report_reboot()
            return answer

    async def _until_marker(self, request: bytes, seconds: float = 0) -> bytes:
        wire, self._in_doubt = self._wire, True
        if self._may_come >= MARKERS.keys():
            await wire.wait_for_quiet()
            self._may_come = set()
        marker = next(letter for letter in MARKERS if letter not in self._may_come)
        self._may_come.add(marker)
        self._rebooted |= has_banner(wire.take())
        wire.send(request + Request(marker).encode())
        reply = re.compile(rb"%b(,-?\d+){%d}\r\n" % (marker.lower().encode(), MARKERS[marker]))
        patience_seconds = seconds + self._patience_seconds(LONGEST_EXCHANGE_BYTES)
        if not (match := await wire.wait_for(reply.search, patience_seconds)):
            raise BadReply("no reply")
        answer, wire.unread = wire.unread[: match.start()], wire.unread[match.end() :]
        self._rebooted |= has_banner(answer)
        self._may_come, self._in_doubt = {marker}, False
        wire.note_answer()
        return answer

    def _report_reboot(self) -> None:
        if self._rebooted:
            self._rebooted, self._counters = False, (0, 0)
            raise Rebooted("the robot rebooted")
