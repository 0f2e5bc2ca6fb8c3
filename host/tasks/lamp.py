"""Worked examples of a fitness function: be near the lamp, and away from the walls."""

import numpy as np
from numpy.typing import NDArray

from ...sim import Trace

BACKING_SPEED = 5  # reversing this fast earns nothing


def _step_scores(trace: Trace) -> NDArray[np.float32]:
    brightness = 1 - trace.ambient.min(axis=2) / 500  # (trials, steps)
    clearance = 1 - trace.proximity.max(axis=2) / 1023
    return np.asarray(brightness * clearance * trace.running)


def seek_lamp(trace: Trace) -> NDArray[np.float32]:
    return np.asarray(_step_scores(trace).sum(axis=1))


def drive_to_lamp(trace: Trace) -> NDArray[np.float32]:
    """Without a reason to go forward, half of all runs back up to the lamp, all but blind."""
    forward = np.clip(1 + trace.speed.mean(axis=2) / BACKING_SPEED, 0, 1)
    return np.asarray((_step_scores(trace) * forward).sum(axis=1))
