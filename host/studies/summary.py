"""A study's results, gathered by condition and budget."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from .plan import Condition, budget_text
from .store import Study

TYPICAL_BAND = 0.2  # Salomon (4): other runs lie within 20% of the typical one


@dataclass(frozen=True, eq=False)
class Cell:
    """Every seed's result for one condition at one budget."""

    number: int  # the condition's
    condition: Condition
    budget: int
    columns: dict[str, NDArray[Any]]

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

    def values(self, measure: str) -> NDArray[np.float64]:
        column = self.columns[measure]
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
        measures = ("retested", "stored", "success", "laps", "step_noise", "connections")
        costs = ("hidden_units", "generation", "evaluations", "steps", "robot_seconds")
        return {
            "condition": self.number + 1,
            "section": self.condition.section,
            "label": self.condition.label,
            "budget": self.budget_text,
            "runs": len(fitness),
            **{measure: self.median(measure) for measure in (*measures, *costs)},
            "near_median": float(np.mean(abs(fitness - typical) <= TYPICAL_BAND * abs(typical))),
        }


def cells_of(study: Study, number: int) -> list[Cell]:
    columns, condition = study.measures(number), study.plan.conditions[number]
    return [
        Cell(number, condition, budget, {name: column[rows] for name, column in columns.items()})
        for budget in range(len(condition.budgets))
        if (rows := columns["budget"] == budget).any()
    ]


def all_cells(study: Study) -> list[Cell]:
    return [cell for n in range(len(study.plan.conditions)) for cell in cells_of(study, n)]


def median_seed(study: Study, number: int) -> int:
    if not (cells := cells_of(study, number)):
        title = study.plan.conditions[number].title
        raise InputError(f"{study.path} has no finished run of {title!r} yet")
    order = np.argsort(cells[-1].columns[cells[-1].headline], kind="stable")
    return int(cells[-1].columns["seed"][order[len(order) // 2]])
