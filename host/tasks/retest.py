"""A champion's score on fresh trials, with its uncertainty."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .measures import estimated_among

# Student's t at 97.5%, for 1 to 4 degrees of freedom, where the series below is loose.
SMALL_SAMPLE_T = (12.7062, 4.3027, 3.1824, 2.7764)
NORMAL_975 = 1.959964
# Trials tend to go well or badly, with little between. A few may all go one way, and then the
# interval is too narrow: on phototaxis it covers 74% of the time with 3, 87% with 5, 94% with 10.
FEWEST_FOR_95 = 10


class Retest(NamedTuple):
    trials: int
    mean: float
    low: float | None  # Student's 95% interval of the mean; one trial has none
    high: float | None
    measures: Mapping[str, float] = {}  # the means of the others, which are attributes too
    port: str | None = None  # None: offline

    def __getattr__(self, name: str) -> float:
        if name not in self.measures:
            raise AttributeError(f"this re-test has no {name!r}; it has {', '.join(self.measures)}")
        return self.measures[name]

    @property
    def rough(self) -> bool:
        """Whether there were too few trials for the interval to deserve its 95%."""
        return self.trials < FEWEST_FOR_95

    @property
    def estimated(self) -> list[str]:
        return estimated_among(self.measures) if self.port else []

    def as_dict(self) -> dict[str, object]:
        """Flat, for JSON and CSV."""
        facts = dict(zip(self._fields[:4], self, strict=False)) | dict(self.measures)
        return facts | ({"port": self.port, "estimated": self.estimated} if self.port else {})


def summarise(measures: Mapping[str, NDArray[Any]], port: str | None = None) -> Retest:
    """From each measure's value in each trial."""
    means = {name: float(values.mean(dtype=float)) for name, values in measures.items()}
    count, mean = len(measures["fitness"]), means.pop("fitness")
    if count < 2:
        return Retest(count, mean, None, None, means, port)
    deviation = float(measures["fitness"].std(ddof=1, dtype=float))
    margin = student_t_975(count - 1) * deviation / math.sqrt(count)
    return Retest(count, mean, mean - margin, mean + margin, means, port)


def student_t_975(freedom: int) -> float:
    """Abramowitz and Stegun 26.7.5, within 0.2%. SciPy is an extra, and slow to import."""
    if freedom <= len(SMALL_SAMPLE_T):
        return SMALL_SAMPLE_T[freedom - 1]
    z = NORMAL_975
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )
