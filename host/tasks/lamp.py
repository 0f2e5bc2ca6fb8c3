"""A worked example of a fitness function: be near the lamp, and away from the walls."""

import numpy as np
from numpy.typing import NDArray

from ...sim import Trace


def seek_lamp(trace: Trace) -> NDArray[np.float32]:
    brightness = 1 - trace.ambient.min(axis=2) / 500  # (trials, steps)
    clearance = 1 - trace.proximity.max(axis=2) / 1023
    scores: NDArray[np.float32] = (brightness * clearance * trace.running).sum(axis=1)
    return scores
