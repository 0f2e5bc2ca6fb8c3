"""The simulated Khepera I or II."""

from collections.abc import Sequence

from ...protocol import (
    BANNER,
    BAUD_RATES,
    BITS_PER_BYTE,
    COMMANDS,
    NO_TURRET,
    LineSplitter,
    Refusal,
    Reply,
    Restart,
    parse_request,
    signed,
)
from ..trapezoid import TICK_MS, Trapezoid
from .base import Firmware

VERSIONS = "5.02", "5.01"
DEFAULT_TRAPEZOID = 20, 64
SPEED_MODE, POSITION_MODE = 0, 1
FULL_PWM = 255
IDLE_ANALOG = 512


class KheperaFirmware(Firmware):
    """Each command in the protocol's table is the method of the same name."""

    name, baud, bits_per_byte, has_uart = "Khepera", BAUD_RATES[0], BITS_PER_BYTE, True
    infrared_count, ceiling = 8, 1023

    def restart(self) -> bytes:
        self.leds, self._bus = [False, False], [0] * 64
        self._trapezoids, self._next_tick_ms = [DEFAULT_TRAPEZOID] * 2, 0
        self.set_speeds(0, 0)
        self.set_counters(0, 0)
        self.host_changed()
        return BANNER

    def hear(self, data: bytes) -> list[bytes]:
        return self._splitter.feed(data)

    def host_changed(self) -> None:
        self._splitter = LineSplitter()

    def answer(self, line: bytes, time_ms: int) -> bytes:
        self.advance_to(time_ms)
        request = parse_request(line)
        if isinstance(request, Restart):
            return self.restart()
        if isinstance(request, Refusal):
            return request.encode()
        result = getattr(self, COMMANDS[request.letter].name)(*request.values)
        reply = (
            result if isinstance(result, Refusal) else Reply(request.letter, tuple(result or ()))
        )
        return reply.encode()

    def advance_to(self, time_ms: int) -> None:
        robot = self.robot
        while self._moves and robot.time_ms < time_ms:
            if robot.time_ms >= self._next_tick_ms:
                wheels = zip(self._moves, self.read_counters(), self._trapezoids, strict=True)
                self._drive([move.tick(at, *limits) for move, at, limits in wheels], robot.time_ms)
                self._next_tick_ms = robot.time_ms + TICK_MS
            robot.advance_to(min(time_ms, self._next_tick_ms))
        robot.advance_to(time_ms)

    def set_speeds(self, left: float, right: float) -> None:
        self._moves: list[Trapezoid] = []
        self._command(left, right)

    def set_pwm(self, left: int, right: int) -> None:
        limit = self.robot.profile.speed_limit
        self.set_speeds(left * limit / FULL_PWM, right * limit / FULL_PWM)

    def move_to(self, *targets: int) -> None:
        wheels = zip(targets, self.read_counters(), self.read_speeds(), strict=True)
        self._moves = [Trapezoid(target, counter, speed) for target, counter, speed in wheels]
        self._next_tick_ms = self.robot.time_ms

    def set_trapezoid(
        self, left_speed: int, left_rate: int, right_speed: int, right_rate: int
    ) -> None:
        self._trapezoids = [(left_speed, left_rate), (right_speed, right_rate)]

    def set_counters(self, *counters: int) -> None:
        self._offsets = [new - at for new, at in zip(counters, self.robot.pulses, strict=True)]
        if self._moves:  # or the wheels would run off after the old target
            self.set_speeds(0, 0)

    def read_counters(self) -> list[int]:
        wheels = zip(self.robot.pulses, self._offsets, strict=True)
        return [signed(at + offset, 32) for at, offset in wheels]

    def read_speeds(self) -> list[int]:
        """A profile may let the wheels turn faster than a reply can say."""
        wheels = zip(self.robot.read("speed"), COMMANDS["E"].results, strict=True)
        return [min(max(speed, field.low), field.high) for speed, field in wheels]

    def read_status(self) -> list[int]:
        status = []
        for wheel, (counter, speed) in enumerate(
            zip(self.read_counters(), self.read_speeds(), strict=True)
        ):
            if self._moves:
                move = self._moves[wheel]
                error = min(max(round(move.setpoint - counter), -(2**31)), 2**31)
                status += [int(move.arrived and error == 0), POSITION_MODE, error]
            else:
                status += [0, SPEED_MODE, round(self.commanded[wheel] - speed)]
        return status

    def read_ambient(self) -> list[int]:
        return self._read("ambient", self.infrared_count)

    def read_analog(self, channel: int) -> list[int]:
        """Ours: channel 0 is the ambient light, and the rest idle at half scale."""
        return [min(self.read_ambient()) if channel == 0 else IDLE_ANALOG]

    def read_versions(self) -> Sequence[str]:
        return VERSIONS

    def set_led(self, led: int, action: int) -> None:
        self.leds[led] = not self.leds[led] if action == 2 else bool(action)

    def read_bus(self, address: int) -> list[int]:
        return [self._bus[address]]

    def write_bus(self, byte: int, address: int) -> None:
        self._bus[address] = byte

    def ask_turret(self, turret: int, text: str) -> Refusal:
        return NO_TURRET

    def set_speed_gains(self, *gains: int) -> None:
        """Accepted, and without effect: the wheels follow the profile's lag."""

    set_position_gains = set_speed_gains
