"""A champion's score on fresh trials, with its uncertainty."""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

# Student's t at 97.5%, for 1 to 4 degrees of freedom, where the series below is loose.
SMALL_SAMPLE_T = (12.7062, 4.3027, 3.1824, 2.7764)
NORMAL_975 = 1.959964


class Retest(NamedTuple):
    trials: int
    mean: float
    low: float | None  # the 95% interval of the mean; one trial has none
    high: float | None
    success: float | None = None  # share of trials that reached the goal
    laps: float | None = None
    port: str | None = None  # None: offline


def summarise(
    fitness: NDArray[Any],
    *,
    success: float | None = None,
    laps: float | None = None,
    port: str | None = None,
) -> Retest:
    count, mean = len(fitness), float(fitness.mean(dtype=float))
    if count < 2:
        return Retest(count, mean, None, None, success, laps, port)
    margin = student_t_975(count - 1) * float(fitness.std(ddof=1, dtype=float)) / math.sqrt(count)
    return Retest(count, mean, mean - margin, mean + margin, success, laps, port)


def student_t_975(freedom: int) -> float:
    """Abramowitz and Stegun 26.7.5, within 0.1%. SciPy is an extra, and slow to import."""
    if freedom <= len(SMALL_SAMPLE_T):
        return SMALL_SAMPLE_T[freedom - 1]
    z = NORMAL_975
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )
