"""The Thymio II's driver. It writes only to the robot's RAM, never to its flash.

Each request is followed by a marker: a read of no variables, from an address that is new each time.
Its reply ends the answers, and shows that they are not old ones.
"""

import asyncio
import itertools
from collections.abc import Collection, Sequence
from contextlib import suppress

from ...protocol import signed
from ...protocol.aseba import (
    MAX_WORDS,
    PROTOCOL_VERSION,
    TARGET,
    Description,
    Frame,
    Kind,
    Watchdog,
    find_frames,
    from_host,
    parse_description,
)
from .driver import ATTEMPTS, Groups
from .errors import BadReply, LinkLost, Rebooted, WrongRobot
from .greeting import ANSWER_SECONDS, THYMIO, Identity
from .guardian import StopOrder
from .radio import RadioDriver

# Each group's first variable, and how many words it has.
SOURCES = {
    "proximity": ("prox.horizontal", 7),
    "floor": ("prox.ground.delta", 2),
    "echo": (TARGET, 2),
    "speed": ("motor.left.speed", 2),
}
READINGS, SPEEDS = range(8192), range(-1500, 1501)  # well beyond any that a robot gives
MARKER_ADDRESSES = range(1, 256)  # the guardian's is 0
DESCRIBING_SECONDS = 5.0
FEEDING_SECONDS = 0.12  # a little over a step, whose command feeds the watchdog too
REFRESH_SECONDS = 0.12  # a little over the sensors' period
VOLTS_PER_COUNT = 1 / 397.8


class Thymio(RadioDriver):
    """A Thymio II, on its cable or through its dongle.

    Entering the block replaces the robot's running program with a watchdog, until the robot is next
    switched on. It stops the wheels 0.3 s after the link is lost or the event loop is blocked.
    Speeds are in units of 0.33 mm/s, and the motors reach about 500. Proximity is 0 or from about
    1000 to 4500: five sensors from the front left, then the rear left and right.
    """

    name, protocol = THYMIO, "thymio"
    groups = "speed", "proximity", "floor"
    infrared_count, speed_limit = 7, 1000
    _stop_order = StopOrder(b"", b"")  # until it has told where its motors' targets are
    _feeding: asyncio.TimerHandle | None = None

    node: int
    description: Description

    async def read_floor(self) -> tuple[int, ...]:
        """Left and right, to about 1000 on a white floor."""
        return (await self.read(["floor"]))["floor"]

    async def read_battery_volts(self) -> float:
        return sum(await self.read_variable("_vbat")) * VOLTS_PER_COUNT

    async def read_variable(self, name: str) -> tuple[int, ...]:
        """Any of `description.addresses`."""
        addresses = self._addresses(name)
        return await self._insist(lambda: self._read_words(addresses))

    async def write_variable(self, name: str, values: Sequence[int]) -> None:
        """Any but the motors' targets and the timers' periods, which the watchdog needs."""
        addresses = self._addresses(name)
        if name.endswith(".target") or name == "timer.period":
            raise ValueError(f"{name} is the watchdog's; drive with set_speeds")
        if len(values) != len(addresses):
            raise ValueError(f"{name} takes {len(addresses)} values, not {len(values)}")
        request = from_host(Kind.SET_VARIABLES, self.node, addresses.start, *values)
        await self._insist(lambda: self._exchange(request))

    async def set_speeds(self, left: int, right: int) -> None:
        try:
            await super().set_speeds(left, right)
        except LinkLost:
            await self._insist(self._require_watchdog, attempts=1)
            raise

    async def stop(self) -> None:
        self._stop_feeding()
        await super().stop()

    def _addresses(self, name: str) -> range:
        if name not in self.description.addresses:
            raise ValueError(f"this Thymio has no variable {name!r}")
        return self.description.addresses[name]

    async def _meet(self, identity: Identity) -> None:
        self._markers, self._unconfirmed = itertools.cycle(MARKER_ADDRESSES), None
        self.node = await self._insist(self._find_node)
        description = await self._describe()
        try:
            description.require(SOURCES.values())
            self._watchdog = Watchdog(description, self.node)
        except ValueError as error:
            raise WrongRobot(
                f"the Aseba node on {self.port} is {description.name!r}, and no Thymio II: {error}"
            ) from None
        self.description, self._uploaded, addresses = description, False, description.addresses
        halt = from_host(Kind.SET_VARIABLES, self.node, addresses[TARGET].start, 0, 0)
        self._stop_order = StopOrder(
            halt + from_host(Kind.GET_VARIABLES, self.node, 0, 0),
            Frame.of(self.node, Kind.VARIABLES, 0).encode(),
        )
        self._wire.send(self._stop_order.request)
        version = await self.read_variable("_fwversion") if addresses.get("_fwversion") else ("?",)
        self.firmware = f"firmware {version[0]}, node {self.node}"

    async def _find_node(self) -> int:
        """Two robots answer every time. A garbled id does not, so ask twice."""
        answers = []
        for _ in range(2):
            self._wire.take()
            self._wire.send(from_host(Kind.LIST_NODES, PROTOCOL_VERSION))
            await asyncio.sleep(min(ANSWER_SECONDS, self._patience_seconds(0)))
            frames = find_frames(self._wire.take())
            answers.append({frame.source for frame in frames if frame.kind == Kind.NODE_PRESENT})
        if not answers[0] or answers[0] != answers[1]:
            raise BadReply("the Thymio does not tell its node id")
        if len(nodes := sorted(answers[0])) > 1:
            raise WrongRobot(
                f"{len(nodes)} robots answer on {self.port}, with the node ids {nodes}. Switch off "
                "all but one, or pair each with its own dongle."
            )
        return nodes[0]

    async def _describe(self) -> Description:
        """Until two agree: one wrong size would shift every later address."""
        request, heard = from_host(Kind.DESCRIBE, self.node, PROTOCOL_VERSION), []
        for _ in range(2 * ATTEMPTS):
            frames = await self._insist(lambda: self._exchange(request, DESCRIBING_SECONDS))
            if (description := parse_description(frames)) and description in heard:
                return description
            heard.append(description)
        raise self._lost("the Thymio's description of itself never came whole")

    async def _confirm_stop(self) -> None:
        """A stored program may drive on, until the watchdog has replaced it."""

        async def exchange() -> None:
            await self._require_watchdog()
            await self._confirm(self._stop_order.request, (0, 0))

        await self._insist(exchange, attempts=1)

    async def _require_watchdog(self) -> None:
        """Raises Rebooted if it had to be put back."""
        mark = range(self._watchdog.mark_address, self._watchdog.mark_address + 1)
        if self._uploaded and self._watchdog.is_loaded(*await self._read_words(mark)):
            return
        await self._exchange(self._watchdog.upload())
        await asyncio.sleep(REFRESH_SECONDS)  # an upload zeroes the readings too
        if not self._watchdog.is_loaded(*await self._read_words(mark)):
            raise BadReply("the Thymio did not take its watchdog")
        rebooted, self._uploaded = self._uploaded, True
        if rebooted:
            raise Rebooted("the robot rebooted")

    def _encode_speeds(self, left: int, right: int) -> bytes:
        self._stop_feeding()
        if left or right:
            self._feed_later()
        return self._watchdog.drive(left, right)

    def _feed_later(self) -> None:
        def feed() -> None:
            with suppress(LinkLost):
                self._wire.send(self._watchdog.feed())
                self._feed_later()

        self._feeding = asyncio.get_running_loop().call_later(FEEDING_SECONDS, feed)

    def _stop_feeding(self) -> None:
        if self._feeding:
            self._feeding.cancel()

    async def _sense(self, groups: Collection[str], first: bytes = b"") -> Groups:
        starts = {g: self.description.addresses[SOURCES[g][0]].start for g in (*groups, "echo")}
        ends = {group: start + SOURCES[group][1] for group, start in starts.items()}
        span = range(min(starts.values()), max(ends.values()))
        words = await self._read_words(span, first)
        readings = {g: words[starts[g] - span.start : ends[g] - span.start] for g in starts}
        for group, values in readings.items():
            possible = SPEEDS if group in ("speed", "echo") else READINGS
            if not all(value in possible for value in values):
                raise BadReply(f"the {group} readings were garbled: {values}")
        return readings

    async def _read_words(self, addresses: range, first: bytes = b"") -> tuple[int, ...]:
        request = from_host(Kind.GET_VARIABLES, self.node, addresses.start, len(addresses))
        found: dict[int, int] = {}
        for frame in await self._exchange(first + request):
            if frame.kind == Kind.VARIABLES and len(words := frame.words) > 1:
                found |= enumerate(map(signed, words[1:]), words[0])
        if not found.keys() >= set(addresses):
            raise BadReply("the robot's variables did not come")
        return tuple(found[address] for address in addresses)

    async def _exchange(self, request: bytes, seconds: float = 0) -> list[Frame]:
        """The node's frames between the last marker and this one's."""
        wire = self._wire
        async with wire.turn:
            address = next(self._markers)
            marker = Frame.of(self.node, Kind.VARIABLES, address).encode()
            wire.take()
            wire.send(request + from_host(Kind.GET_VARIABLES, self.node, address, 0))
            seconds += self._patience_seconds(len(request) + 4 * MAX_WORDS)
            if not await wire.wait_for(lambda data: marker in data or None, seconds):
                raise BadReply("no reply")
            wire.note_answer()
            frames = [
                f for f in find_frames(wire.take().partition(marker)[0]) if f.source == self.node
            ]
        older = (i for i, f in enumerate(frames, 1) if f.kind == Kind.VARIABLES and not f.words[1:])
        return frames[max(older, default=0) :]
