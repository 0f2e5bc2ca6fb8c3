"""Levenberg and Marquardt's method, in a few lines so that calibration needs no SciPy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..tasks.driving.odometry import Reals

MAX_ROUNDS = 60
NUDGE, SETTLED = 1e-5, 1e-5
DAMPINGS = 1e-4 * 10.0 ** np.arange(9)


def least_squares(
    residuals: Callable[[Reals], Reals],
    first: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    slopes_at: Callable[[Reals, Reals], Reals] | None = None,
) -> Reals:
    """`slopes_at(unknowns, residuals)` may give the derivatives, a row for each unknown."""

    def one_by_one(unknowns: Reals, errors: Reals) -> Reals:
        nudged = np.array([residuals(row) for row in unknowns + NUDGE * np.eye(len(unknowns))])
        return (nudged - errors) / NUDGE

    best: Reals = np.clip(np.asarray(first, float), low, high)
    errors = residuals(best)
    for _ in range(MAX_ROUNDS):
        slopes = (slopes_at or one_by_one)(best, errors)
        downhill = -slopes @ errors
        held = np.where(downhill < 0, best <= np.asarray(low), best >= np.asarray(high))
        slopes[held] = downhill[held] = 0
        curvature, cost = slopes @ slopes.T, errors @ errors
        for damping in DAMPINGS:
            damped = curvature + damping * np.diag(curvature.diagonal() + 1e-6)
            tried = np.clip(best + np.linalg.solve(damped, downhill), low, high)
            if (tried_errors := residuals(tried)) @ tried_errors < cost:
                best, errors = tried, tried_errors
                break
        if errors @ errors >= cost * (1 - SETTLED):
            break
    return best


def softened(errors: Reals, usual: float) -> Reals:
    """Errors past `usual` then cost by their size, not its square, so a wild one cannot rule."""
    return errors / np.sqrt(np.sqrt(1 + (errors / usual) ** 2))
