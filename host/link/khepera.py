"""The Khepera's driver, with a method for each of its commands."""

import asyncio
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from ...protocol import BAUD_RATES, BITS_PER_BYTE, COMMANDS, Request
from .driver import ATTEMPTS, Driver, Groups, Wheels
from .exchange import Exchanges
from .greeting import KHEPERA, Identity
from .guardian import StopOrder

# In the order of asking. Proximity is last, so that the command follows it most closely.
LETTERS = {"speed": "E", "counters": "H", "ambient": "O", "proximity": "N"}
STOP = Request("D", (0, 0))


class _Timed(NamedTuple):
    seconds: float
    byte_count: int


class WheelStatus(NamedTuple):
    on_target: bool
    mode: int  # 0 speed, 1 position; the sources disagree
    error: int


class Khepera(Driver):
    """A Khepera I or II. Leaving the block stops its motors, and so does the death of the process.

        async with Khepera("/dev/ttyUSB0") as robot:
            await robot.set_speeds(10, 10)
            while max(await robot.read_proximity()) < 500:
                await asyncio.sleep(0.05)

    Speeds are in pulses per 10 ms (8 mm/s), and a pulse is 0.08 mm. Proximity runs from 0 to 1023,
    clockwise from the left side.
    """

    name, protocol, groups = KHEPERA, "khepera", tuple(LETTERS)
    infrared_count, speed_limit = 8, 127
    cure_for_slowness = (
        "Set the robot to a higher baud rate, or lower the USB adapter's latency timer."
    )
    versions: tuple[str, ...] = "", ""  # of the BIOS and the protocol
    # The first line end closes any request that was cut off.
    _stop_order = StopOrder(b"\n" + STOP.encode(), b"\nd\r")

    async def request(self, letter: str, *values: Any, attempts: int = ATTEMPTS) -> tuple[Any, ...]:
        """Any command by its letter, asked again after a bad reply.

        Raises ValueError for a value out of range, and Refused, Rebooted or LinkLost.
        """
        request = Request(letter, values)
        if letter in "CDP" and request != STOP:
            await self._prepare_to_move()
        return (await self._insist(lambda: self._exchanges.exchange(request), attempts)).values

    async def read(self, groups: Collection[str]) -> Groups:
        self._require_groups(groups)
        readings = {}
        for group, letter in LETTERS.items():
            if group in groups:
                self.read_at[group] = asyncio.get_running_loop().time()
                readings[group] = await self.request(letter)
        return readings

    async def set_speeds(self, left: int, right: int) -> None:
        """From -127 to 127. The robot keeps them until told otherwise."""
        await self.request("D", left, right)

    async def read_ambient(self) -> tuple[int, ...]:
        """About 500 in the dark, and smaller when brighter."""
        return await self.request("O")

    async def move_to(self, left: int, right: int) -> None:
        """Start toward these counter values; `read_status` tells when they are reached."""
        await self.request("C", left, right)

    async def set_counters(self, left: int, right: int) -> None:
        await self.request("G", left, right)

    async def read_counters(self) -> Wheels:
        """Pulses, as signed 32-bit numbers that wrap."""
        return Wheels(*await self.request("H"))

    async def set_trapezoid(
        self, top_speeds: tuple[int, int], accelerations: tuple[int, int]
    ) -> None:
        """For `move_to`, left first. Accelerations are in units of 3.125 mm/s^2."""
        await self.request("J", top_speeds[0], accelerations[0], top_speeds[1], accelerations[1])

    async def read_status(self) -> tuple[WheelStatus, WheelStatus]:
        values = await self.request("K")
        left, right = (WheelStatus(bool(values[at]), *values[at + 1 : at + 3]) for at in (0, 3))
        return left, right

    async def set_pwm(self, left: int, right: int) -> None:
        """Open loop, from -255 to 255."""
        await self.request("P", left, right)

    async def set_speed_gains(self, kp: int = 3800, ki: int = 800, kd: int = 100) -> None:
        await self.request("A", kp, ki, kd)

    async def set_position_gains(self, kp: int = 3000, ki: int = 20, kd: int = 4000) -> None:
        await self.request("F", kp, ki, kd)

    async def set_led(self, led: int, action: Literal["off", "on", "toggle"]) -> None:
        number, attempts = self._led_action(action)
        await self.request("L", led, number, attempts=attempts)

    async def read_analog(self, channel: int) -> int:
        return int((await self.request("I", channel))[0])

    async def read_versions(self) -> tuple[str, str]:
        """Of the BIOS and of the protocol."""
        bios, protocol = await self.request("B")
        return bios, protocol

    async def read_bus(self, address: int) -> int:
        return int((await self.request("R", address))[0])

    async def write_bus(self, byte: int, address: int) -> None:
        await self.request("W", byte, address, attempts=1)  # a turret may act on each write

    async def ask_turret(self, turret: int, text: str) -> str:
        """Raises Refused if there is no such turret."""
        return str((await self.request("T", turret, text, attempts=1))[1])

    async def measure_step_seconds(self, groups: Collection[str], count: int) -> float:
        """Beside a wall or under a lamp, replies are twice as long as in the open. So steps are
        timed with the motors off, and the time of the bytes that they lacked is added.
        """
        requests = [Request(LETTERS[group]) for group in LETTERS if group in groups] + [STOP]
        rounds = [{r.letter: await self._timed(r) for r in requests} for _ in range(count)]
        # The quickest of each, since a busy computer or a lost reply says nothing of the link.
        quickest = {letter: min(timed[letter] for timed in rounds) for letter in rounds[0]}
        byte_seconds = BITS_PER_BYTE / (self.baud or min(BAUD_RATES))
        if not self.baud:  # behind a bridge, the rate shows in how much longer more bytes take
            more_bytes = max(quickest["N"].byte_count - quickest["E"].byte_count, 1)
            longer_seconds = max(quickest["N"].seconds - quickest["E"].seconds, 0)
            byte_seconds = min(longer_seconds / more_bytes, byte_seconds)
        return sum(
            max(seconds - byte_count * byte_seconds, 0)
            + (COMMANDS[letter].longest_request + COMMANDS[letter].longest_reply) * byte_seconds
            for letter, (seconds, byte_count) in quickest.items()
        )

    async def _timed(self, request: Request) -> _Timed:
        clock = asyncio.get_running_loop().time
        began, byte_count = clock(), self._wire.byte_count
        await self.request(request.letter, *request.values)
        return _Timed(clock() - began, self._wire.byte_count - byte_count)

    async def _meet(self, identity: Identity) -> None:
        self._exchanges, self.versions = Exchanges(self._wire), identity.versions
        self.firmware = "BIOS {}, protocol {}".format(*self.versions)

    async def _confirm_stop(self) -> None:
        self._exchanges.doubt()
        await self.request(STOP.letter, *STOP.values, attempts=1)
