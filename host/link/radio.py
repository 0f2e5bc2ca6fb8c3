"""Robots that may be at the far end of a radio, where a step has time for one round trip only."""

import asyncio
from abc import abstractmethod
from collections.abc import Collection

from ...protocol import RELATIVES_BAUD
from .driver import Driver, Groups
from .errors import BadReply

LEAST_SLACK_SECONDS = 0.08  # a radio's round trips vary, and the greeting may have been a quick one
BYTE_SECONDS = 10 / RELATIVES_BAUD  # with its start and stop bits


class RadioDriver(Driver):
    """A step's command is sent without waiting. The next reading echoes it, and so confirms it."""

    cure_for_slowness = "Bring the robot nearer, switch off other radios, or use a cable."
    _unconfirmed: tuple[int, int] | None = None

    @abstractmethod
    def _encode_speeds(self, left: int, right: int) -> bytes:
        """A request that gets no answer."""

    @abstractmethod
    async def _sense(self, groups: Collection[str], first: bytes = b"") -> Groups:
        """One exchange, led by `first`. Beside the groups it gives "echo", the speeds last set."""

    async def read(self, groups: Collection[str]) -> Groups:
        self._require_groups(groups)

        async def exchange() -> Groups:
            self.read_at |= dict.fromkeys(groups, asyncio.get_running_loop().time())
            expected = self._unconfirmed
            readings = await self._sense(groups)
            if expected not in (None, readings["echo"]) and expected == self._unconfirmed:
                raise BadReply("the robot missed a command, or rebooted")
            return {group: readings[group] for group in groups}

        try:
            return await self._insist(exchange)
        finally:
            self._unconfirmed = None

    async def command(self, left: int, right: int) -> None:
        self._wire.send(await self._speeds_request(left, right))
        self._unconfirmed = left, right

    async def set_speeds(self, left: int, right: int) -> None:
        request = await self._speeds_request(left, right)
        await self._insist(lambda: self._confirm(request, (left, right)))

    async def measure_step_seconds(self, groups: Collection[str], count: int) -> float:
        """The quickest of several, since a busy computer says nothing of the link."""
        clock, times = asyncio.get_running_loop().time, []
        for _ in range(count):
            began = clock()
            await self.command(0, 0)
            await self.read(groups)
            times.append(clock() - began)
        return min(times)

    async def _confirm(self, request: bytes, speeds: tuple[int, int]) -> None:
        self._unconfirmed = None
        if (await self._sense((), request))["echo"] != speeds:
            raise BadReply("the robot did not take its speeds")

    async def _speeds_request(self, left: int, right: int) -> bytes:
        for speed in (left, right):
            if abs(speed) > (limit := self.speed_limit):
                raise ValueError(f"a speed must be from {-limit} to {limit}, not {speed}")
        if left or right:
            await self._prepare_to_move()
        return self._encode_speeds(left, right)

    def _patience_seconds(self, byte_count: int) -> float:
        return max(self._wire.slack_seconds, LEAST_SLACK_SECONDS) + byte_count * BYTE_SECONDS
