"""A typed client for each of the Khepera's commands."""

from typing import Literal, NamedTuple

from .connection import ATTEMPTS, Connection

LED_ACTIONS = {"off": 0, "on": 1, "toggle": 2}


class Wheels(NamedTuple):
    left: int
    right: int


class WheelStatus(NamedTuple):
    on_target: bool
    mode: int  # 0 speed, 1 position; the sources disagree
    error: int


class Khepera(Connection):
    """A Khepera I or II. Leaving the block stops its motors, and so does the death of the process.

        async with Khepera("/dev/ttyUSB0") as robot:
            await robot.set_speeds(10, 10)
            while max(await robot.read_proximity()) < 500:
                await asyncio.sleep(0.05)

    Speeds are in pulses per 10 ms (8 mm/s), and a pulse is 0.08 mm.
    """

    async def set_speeds(self, left: int, right: int) -> None:
        """From -127 to 127. The robot keeps them until told otherwise."""
        await self.request("D", left, right)

    async def read_speeds(self) -> Wheels:
        return Wheels(*await self.request("E"))

    async def read_proximity(self) -> tuple[int, ...]:
        """From 0 to 1023, larger when nearer; clockwise from the left side."""
        return await self.request("N")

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
        attempts = 1 if action == "toggle" else ATTEMPTS  # a second toggle would undo the first
        await self.request("L", led, LED_ACTIONS[action], attempts=attempts)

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
