"""The simulated Khepera's answers to the serial protocol. It does no I/O and reads no clock."""

from collections.abc import Sequence

from ..protocol import BANNER, COMMANDS, NO_TURRET, Refusal, Reply, Restart, parse_request
from ..protocol.timing import PERIOD_MS
from .faults import Faults
from .robot import Robot
from .trapezoid import TICK_MS, Trapezoid

VERSIONS = "5.02", "5.01"
DEFAULT_TRAPEZOID = 20, 64
SPEED_MODE, POSITION_MODE = 0, 1
FULL_PWM = 255
IDLE_ANALOG = 512


class Firmware:
    """Each command in the protocol's table is the method of the same name."""

    def __init__(self, robot: Robot, faults: Faults | None = None) -> None:
        self.robot, self.faults = robot, faults or Faults()
        self._sensed_ms, self._next_tick_ms = -PERIOD_MS, 0
        self.restart()

    def restart(self) -> bytes:
        self.leds, self._bus = [False, False], [0] * 64
        self._trapezoids = [DEFAULT_TRAPEZOID] * 2
        self.set_speeds(0, 0)
        self.set_counters(0, 0)
        return BANNER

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

    def catch_up(self, time_ms: int) -> None:
        """Advance by whole periods only, which leaves later results as they would have been."""
        behind_ms = time_ms - self.robot.time_ms
        self.advance_to(time_ms - behind_ms % PERIOD_MS if behind_ms > 0 else time_ms)

    def _drive(self, speeds: Sequence[float], from_ms: int) -> None:
        self.robot.drive([self.faults.delivered_speed(speed, from_ms) for speed in speeds], from_ms)

    def set_speeds(self, left: float, right: float) -> None:
        self._moves: list[Trapezoid] = []
        self.commanded = left, right
        # The profile's delay counts from the last reading, and a paced wire uses up most of it.
        self._drive(self.commanded, self._sensed_ms + self.robot.profile.delay_ms)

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
        return [(at + offset + 2**31) % 2**32 - 2**31 for at, offset in wheels]

    def read_speeds(self) -> list[int]:
        return self.robot.read("speed")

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

    def read_proximity(self) -> list[int]:
        self._sensed_ms = self.robot.time_ms
        return self.faults.with_dead_sensor(self.robot.read("proximity"))

    def read_ambient(self) -> list[int]:
        return self.robot.read("ambient")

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
