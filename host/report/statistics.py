"""Which conditions to compare, and how they compare."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from ..studies.summary import Cell, shown_measures

T = TypeVar("T")

RESAMPLES = 1_000
MOST_LEVELS_PAIRED = 8  # with more, each is compared with the first alone
FITNESS_MEASURES = {"retested": "re-tested", "stored": "stored"}


class Comparison(NamedTuple):
    """How `first` stands against `second`."""

    first: Cell
    second: Cell
    factor: str
    measure: str
    difference: float  # of the medians
    low: float  # its 95% bootstrap interval
    high: float
    p_value: float  # Mann and Whitney's, two-sided
    adjusted_p: float  # Benjamini and Hochberg's, over the report's tests of that measure
    a12: float  # Vargha and Delaney: the chance that a run of `first` beats one of `second`
    chance_better: float  # the same for normal distributions: Zhevzhyk and Elmenreich's Eq. 7 to 9


@lru_cache(maxsize=4096)
def resampled_medians(cell: Cell, measure: str) -> NDArray[np.float64]:
    values = cell.values(measure)
    if len(values) < 2 or np.ptp(values) == 0:
        return np.full(RESAMPLES, values[0])
    result = stats.bootstrap(
        (values,),
        np.median,
        n_resamples=RESAMPLES,
        batch=max(2_000_000 // len(values), 1),
        method="percentile",
        random_state=np.random.default_rng([cell.number, cell.budget]),
    )
    medians: NDArray[np.float64] = result.bootstrap_distribution
    return medians


def interval(resampled: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.percentile(resampled, (2.5, 97.5)).tolist()
    return low, high


def chance_better(first: NDArray[Any], second: NDArray[Any]) -> float:
    """P(Z < 0) for Z = second - first. The deviations are of single runs, not of their means."""
    mean, variance = second.mean() - first.mean(), first.var(ddof=1) + second.var(ddof=1)
    return math.erfc(mean / math.sqrt(2 * variance + 1e-300)) / 2


def grouped(items: Sequence[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def is_numeric(levels: Sequence[object]) -> bool:
    return all(type(level) in (int, float) for level in levels)


def levels_of(cells: Sequence[Cell]) -> dict[str, list[Any]]:
    """Each factor that varies, with its values in order of appearance."""
    levels: dict[str, list[Any]] = {}
    for cell in cells:
        for key, value in cell.condition.factors.items():
            if value not in levels.setdefault(key, []):
                levels[key].append(value)
    return {key: values for key, values in levels.items() if len(values) > 1}


def pairs_in(cells: Sequence[Cell]) -> Iterator[tuple[Cell, Cell, str]]:
    """One section's cells that differ in one factor. Of a numeric factor, only the extremes."""
    levels = levels_of(cells)
    by_condition = grouped(cells, lambda cell: cell.condition.title)
    for earlier, later in combinations(by_condition.values(), 2):
        theirs, ours = earlier[0].condition, later[0].condition
        differing = [k for k, v in ours.factors.items() if theirs.factors.get(k, v) != v]
        if len(differing) != 1:
            continue
        values, both = levels[key := differing[0]], (theirs.factors[key], ours.factors[key])
        if is_numeric(values):
            if set(both) != {min(values), max(values)}:
                continue
        elif len(values) > MOST_LEVELS_PAIRED and values[0] not in both:
            continue
        same_budgets = ours.budgets == theirs.budgets
        for a in later:
            for b in earlier:
                if a.budget == b.budget if same_budgets else a.is_last or b.is_last:
                    yield a, b, key


def compare(pairs: Sequence[tuple[Cell, Cell, str]]) -> list[Comparison]:
    """By every measure. Each is a family of tests of its own, and so is fitness, of both kinds."""
    comparisons = [
        compare_by(measure, first, second, factor)
        for first, second, factor in pairs
        for measure in (*FITNESS_MEASURES, *shown_measures([first, second]))
        if min(len(first.values(measure)), len(second.values(measure))) >= 2
    ]
    families = grouped(
        range(len(comparisons)),
        lambda n: "" if comparisons[n].measure in FITNESS_MEASURES else comparisons[n].measure,
    )
    for family in families.values():
        adjusted = stats.false_discovery_control([comparisons[n].p_value for n in family])
        for n, p in zip(family, adjusted.tolist(), strict=True):
            comparisons[n] = comparisons[n]._replace(adjusted_p=p)
    return comparisons


def compare_by(measure: str, first: Cell, second: Cell, factor: str = "") -> Comparison:
    a, b = first.values(measure), second.values(measure)
    test = stats.mannwhitneyu(a, b)
    p_value = 1.0 if math.isnan(test.pvalue) else float(test.pvalue)  # all tied
    low, high = interval(resampled_medians(first, measure) - resampled_medians(second, measure))
    return Comparison(
        first=first,
        second=second,
        factor=factor,
        measure=measure,
        difference=float(np.median(a) - np.median(b)),
        low=low,
        high=high,
        p_value=p_value,
        adjusted_p=p_value,
        a12=float(test.statistic) / (len(a) * len(b)),
        chance_better=chance_better(a, b),
    )
