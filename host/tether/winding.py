"""Count how far the cable is wound: the wheels' turns. The rig takes off those lost in a skid."""

import math

from ...protocol.timing import PERIOD_MS
from ...sim import Profile
from ..link import Driver, LinkLost, Readings, Step
from .contacts import Motion

AGREEMENT_MM = 32  # two readings at rest, though the wheels may still be coasting
READINGS = 4


def has_true_counters(robot: Profile) -> bool:
    """Those of a robot that echoes its speeds count only what it was told."""
    return robot.pulse_mm > 0 and robot.speeds == "measured"


class Winding:
    """Anticlockwise turns count up."""

    def __init__(self, robot: Profile) -> None:
        self.turns = 0.0
        self._robot, self._turn_mm = robot, math.tau * robot.wheel_base_mm  # right less left
        self._step_mm = robot.step_mm(PERIOD_MS)
        self._counted: int | None = None
        self._restarts, self._uncounted_turns = 0, 0.0

    def add(self, motion: Motion) -> None:
        left, right = motion.speeds[1:].sum(axis=0) + motion.commands[-1]
        turns = float(right - left) * self._step_mm / self._turn_mm
        self._uncounted_turns += turns
        self.turns += turns

    async def update(self, robot: Driver) -> None:
        """At rest, correct the count by the wheels' counters, which run on while the link is lost.

        It reads until two readings agree, since a wrong digit looks valid.
        """
        pulse_mm, last = self._robot.pulse_mm, None
        if not has_true_counters(self._robot):
            return
        for _ in range(READINGS):
            left, right = (await robot.read(["counters"]))["counters"]
            if last is not None and abs(_wrapped(right - left - last)) * pulse_mm <= AGREEMENT_MM:
                if self._counted is not None and robot.restarts == self._restarts:
                    turns = _wrapped(right - left - self._counted) * pulse_mm / self._turn_mm
                    self.turns += turns - self._uncounted_turns
                self._counted, self._restarts = right - left, robot.restarts
                self._uncounted_turns = 0
                return
            last = right - left
        raise LinkLost("the wheel counters will not hold still")

    def unwinding(self) -> Step:
        """Spin back by whole turns, so that the robot faces as it did."""
        size = min(2 * self._robot.manoeuvre_speed, self._robot.speed_limit)
        speed = int(math.copysign(size, self.turns))
        steps_left = round(abs(round(self.turns)) * self._turn_mm / (2 * size * self._step_mm))

        def step(_: Readings) -> tuple[tuple[int, int], bool]:
            nonlocal steps_left
            steps_left -= 1
            return (speed, -speed), steps_left > 0

        return step


def _wrapped(pulses: int) -> int:
    return (pulses + 2**31) % 2**32 - 2**31
