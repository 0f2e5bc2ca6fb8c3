"""Count how far the cable is wound, from the wheels' counters."""

import math

from ...protocol.timing import PERIOD_MS
from ...sim import Profile
from ..link import Driver, LinkLost, Readings, Step

AGREEMENT_PULSES = 400  # two readings at rest, though the wheels may still be coasting
UNWINDING_SPEED = 30
READINGS = 4


class Winding:
    """Anticlockwise turns count up."""

    def __init__(self, robot: Profile) -> None:
        self.turns = 0.0
        self._pulses_per_turn = math.tau * robot.wheel_base_mm / robot.pulse_mm  # right less left
        self._pulses_per_step = 2 * UNWINDING_SPEED * robot.step_mm(PERIOD_MS) / robot.pulse_mm
        self._counted: int | None = None
        self._restarts = 0

    async def update(self, robot: Driver) -> None:
        """Call it at rest. It reads until two readings agree, since a wrong digit looks valid."""
        last = None
        for _ in range(READINGS):
            left, right = (await robot.read(["counters"]))["counters"]
            if last is not None and abs(_wrapped(right - left - last)) <= AGREEMENT_PULSES:
                if self._counted is not None and robot.restarts == self._restarts:
                    self.turns += _wrapped(right - left - self._counted) / self._pulses_per_turn
                self._counted, self._restarts = right - left, robot.restarts
                return
            last = right - left
        raise LinkLost("the wheel counters will not hold still")

    def unwinding(self) -> Step:
        """Spin back by whole turns, so that the robot faces as it did."""
        speed = int(math.copysign(UNWINDING_SPEED, self.turns))
        steps_left = round(abs(round(self.turns)) * self._pulses_per_turn / self._pulses_per_step)

        def step(_: Readings) -> tuple[tuple[int, int], bool]:
            nonlocal steps_left
            steps_left -= 1
            return (speed, -speed), steps_left > 0

        return step


def _wrapped(pulses: int) -> int:
    return (pulses + 2**31) % 2**32 - 2**31
