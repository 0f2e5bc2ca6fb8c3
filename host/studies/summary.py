"""A study's results, gathered by condition and budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from ..tasks import describe, estimated_among, worth_showing
from .plan import Condition, budget_text
from .store import ALWAYS_COLUMNS, Study

TYPICAL_BAND = 0.2  # Salomon (4): other runs lie within 20% of the typical one
FAILURES_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Cell:
    """Every seed's result for one condition at one budget."""

    number: int  # the condition's
    condition: Condition
    budget: int
    columns: dict[str, NDArray[Any]]
    measure_names: list[str]  # of the re-test
    search_names: list[str]  # of the search so far
    on_a_port: bool

    @property
    def budget_text(self) -> str:
        return (
            "the whole twin"
            if self.condition.twin
            else budget_text(self.condition.budgets[self.budget])
        )

    @property
    def is_last(self) -> bool:
        return self.budget == len(self.condition.budgets) - 1

    @property
    def named(self) -> list[str]:
        return [*self.measure_names, *self.search_names]

    @property
    def estimated(self) -> list[str]:
        """A twin's finalists are picked over a cable too, but its re-test is offline."""
        wired = self.named if self.on_a_port else self.search_names if self.condition.twin else []
        return estimated_among(wired)

    def label(self, measure: str) -> str:
        label = describe(measure).label
        return f"{label} (estimated)" if measure in self.estimated else label

    def values(self, measure: str) -> NDArray[np.float64]:
        column = self.columns.get(measure, np.empty(0))
        known: NDArray[np.float64] = column[~np.isnan(column)]
        return known

    def median(self, measure: str) -> float | None:
        return float(np.median(values)) if len(values := self.values(measure)) else None

    @property
    def headline(self) -> str:
        """The measure to trust: the re-test, where there was one."""
        return "retested" if len(self.values("retested")) else "stored"

    def facts(self) -> dict[str, Any]:
        """Medians over the seeds."""
        fitness = self.values(self.headline)
        typical = np.median(fitness)
        measures = ("retested", "stored", *ALWAYS_COLUMNS, *self.named, "step_noise", "connections")
        costs = ("hidden_units", "generation", "evaluations", "steps", "robot_seconds")
        return {
            "condition": self.number + 1,
            "section": self.condition.section,
            "label": self.condition.label,
            "budget": self.budget_text,
            "runs": len(fitness),
            **{measure: self.median(measure) for measure in (*measures, *costs)},
            "near_median": float(np.mean(abs(fitness - typical) <= TYPICAL_BAND * abs(typical))),
        } | ({"estimated": self.estimated} if self.estimated else {})


def cells_of(study: Study, number: int) -> list[Cell]:
    results, condition, cells = study.results(number), study.plan.conditions[number], []
    for budget in range(len(condition.budgets)):
        if (rows := results.columns["budget"] == budget).any():
            columns = {name: column[rows] for name, column in results.columns.items()}
            # Runs from before khevo had a measure lack it, and the others cannot speak for them.
            measures, search = (
                [name for name in names if not np.isnan(columns[name]).any()]
                for names in (results.measure_names, results.search_names)
            )
            for name in {*results.measure_names, *results.search_names} - {*measures, *search}:
                columns[name] = np.full_like(columns[name], np.nan)
            cells.append(
                Cell(number, condition, budget, columns, measures, search, bool(study.port))
            )
    return cells


def shown_measures(cells: Sequence[Cell]) -> dict[str, str]:
    """The named measures that deserve a column in a table of these cells, with their labels."""
    names = [name for cell in cells for name in cell.measure_names]
    names += [name for cell in cells for name in cell.search_names]
    labels = {}
    for name in worth_showing(dict.fromkeys(names)):
        kinds = {cell.label(name) for cell in cells if name in cell.named}
        labels[name] = kinds.pop() if len(kinds) == 1 else f"{min(kinds)} (twins' estimated)"
    return labels


def all_cells(study: Study) -> list[Cell]:
    return [cell for n in range(len(study.plan.conditions)) for cell in cells_of(study, n)]


def failure_lines(study: Study) -> list[str]:
    return [
        f"{count:,} {'run' if count == 1 else 'runs'} failed, such as seed {seed} of "
        f"{study.plan.conditions[condition].title}: {error}"
        for condition, seed, error, count in study.failures()[:FAILURES_SHOWN]
    ]


def median_seed(study: Study, number: int) -> int:
    if not (cells := cells_of(study, number)):
        title = study.plan.conditions[number].title
        raise InputError(f"{study.path} has no finished run of {title!r} yet")
    order = np.argsort(cells[-1].columns[cells[-1].headline], kind="stable")
    return int(cells[-1].columns["seed"][order[len(order) // 2]])
