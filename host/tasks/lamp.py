"""Worked examples of a fitness function: be near the lamp, and away from the walls.

To suit any robot, these are also given its profile. A user's function gets only the trace.
"""

import numpy as np
from numpy.typing import NDArray

from ...sim import Profile, Trace

BACKING_MM_S = 40  # reversing this fast earns nothing


def _step_scores(trace: Trace, robot: Profile) -> NDArray[np.float32]:
    brightness = 1 - trace.ambient.min(axis=2) / robot.dark_reading  # (trials, steps)
    clearance = 1 - trace.proximity.max(axis=2) / robot.full_scale
    return np.asarray(brightness * clearance * trace.running)


def seek_lamp(trace: Trace, robot: Profile) -> NDArray[np.float32]:
    return np.asarray(_step_scores(trace, robot).sum(axis=1))


def drive_to_lamp(trace: Trace, robot: Profile) -> NDArray[np.float32]:
    """Without a reason to go forward, half of all runs back up to the lamp, all but blind."""
    forward = np.clip(1 + trace.speed.mean(axis=2) / (BACKING_MM_S / robot.speed_unit_mm_s), 0, 1)
    return np.asarray((_step_scores(trace, robot) * forward).sum(axis=1))
