"""Did the robot really move? One that only echoes its speeds says so even with dead motors."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...protocol.timing import PERIOD_MS
from ...sim import Arena, Profile, Trace
from ..link import Readings, Step

CHANGE_SHARE = 0.05  # of the full scale, which is well above the noise
DOUBTED_DIAMETERS = 2  # of travel with nothing to show for it


class MotionCheck:
    """Only the sensors can tell. After a trial in which they showed nothing, it goes and looks."""

    def __init__(self, profile: Profile, arena: Arena) -> None:
        self._profile, self._arena = profile, arena
        self.in_doubt = False

    def note_trial(self, trace: Trace) -> None:
        profile = self._profile
        if profile.speeds == "echoed" and len(self._arena.surfaces):
            travel_mm = abs(trace.command[0].mean(axis=1)).sum() * profile.step_mm(PERIOD_MS)
            far = travel_mm > DOUBTED_DIAMETERS * profile.diameter_mm
            self.in_doubt = far and not self._changed(trace.proximity[0])

    def looking(self) -> Step:
        """Turn round once, then cross the arena. The first change of view ends the doubt."""
        speed, seen = self._profile.manoeuvre_speed, []
        step_mm = speed * self._profile.step_mm(PERIOD_MS)
        turning_steps = math.ceil(math.pi * self._profile.wheel_base_mm / step_mm)
        crossing_steps = math.ceil(math.dist(*self._arena.bounds_mm) / step_mm)

        def step(readings: Readings) -> tuple[tuple[int, int], bool]:
            seen.append(readings.proximity)
            self.in_doubt = not self._changed(seen)
            if not self.in_doubt or len(seen) > turning_steps + crossing_steps:
                return (0, 0), False
            return (-speed if len(seen) <= turning_steps else speed, speed), True

        return step

    def _changed(self, rows: ArrayLike) -> bool:
        return bool(np.ptp(rows, axis=0).max() > CHANGE_SHARE * self._profile.full_scale)
