"""The sensors' noise, from readings taken at rest, so that no error of the curves counts as it."""

from typing import Any

import numpy as np

from ...sim import Profile
from ...sim.profile import LIMITS
from ..tasks.driving.odometry import Reals

CANDIDATES = np.geomspace(0.3, LIMITS["noise_peak"][1], 100)
# With a share f of normal readings cut off at an end of the scale, (1 - f) to about this power of
# their variance is left.
CUT_POWER = 1.5
TAIL_FREEDOM = 30  # the likelihood has Student's tails, for the sake of a garbled digit


def fit_noise(stands: Reals, floors: Reals, robot: Profile) -> dict[str, Any]:
    """The likeliest noise for `stands`, which is (places, readings at each, sensors)."""
    variances = stands.var(axis=1, ddof=1).ravel()
    cut = (stands >= robot.ceiling).mean(axis=1) + np.minimum((stands == 0).mean(axis=1), 0.5)
    left = (1 - cut.ravel()).clip(0) ** CUT_POWER  # no floor is below 0, so half are above it
    levels = ((stands.mean(axis=1) - floors) / robot.full_scale).clip(0, 1).ravel()
    floor, peak = (grid.reshape(-1, 1) for grid in np.meshgrid(CANDIDATES, CANDIDATES))
    squares = (floor + (peak - floor) * levels) ** 2
    costs = TAIL_FREEDOM * np.log1p(variances / squares / TAIL_FREEDOM) + left * np.log(squares)
    best = costs.sum(axis=1).argmin()
    return {"noise_floor": round(floor.item(best), 1), "noise_peak": round(peak.item(best), 1)}
