"""How a study's fitness grew: a small panel for each condition."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import NDArray

from ..runs.evolution import Generation
from ..studies import Study
from ..studies.summary import Cell
from .drawing import (
    COLOURS,
    add_legend,
    cost_scale,
    multiples,
    set_title,
    share_labels,
    short_number,
)
from .statistics import grouped
from .study_figures import scale_fitness

CURVES_CAPTION = "Fitness as it grew: medians over seeds, with their quartiles."
CURVE_POINTS = 60
CURVE_COSTS = {"evaluations": 1, "robot_seconds": 60}  # what a curve divides each by
STORED, RETESTED, OTHERS = COLOURS[0], COLOURS[1], "#cccccc"


class Curve(NamedTuple):
    """One condition's stored fitness against a cost."""

    cost: str
    spent: NDArray[np.float64]  # evaluations, or minutes
    quartiles: NDArray[np.float64]  # (3, points)


def curves_of(study: Study, number: int) -> list[Curve]:
    """Over the stretch that every run covers."""
    histories = [
        np.array([row[:-1] for row in history], float).T for history in study.histories(number)
    ]
    best, curves = Generation._fields.index("best"), []
    for cost, divisor in CURVE_COSTS.items():
        column = Generation._fields.index(cost)
        first, last = max(h[column, 0] for h in histories), min(h[column, -1] for h in histories)
        if 0 < first < last:
            spent = np.geomspace(first, last, CURVE_POINTS)
            runs = [np.interp(spent, h[column], h[best]) for h in histories]
            curves.append(Curve(cost, spent / divisor, np.percentile(runs, (25, 50, 75), axis=0)))
    return curves


def budgeted_cost(cells: Sequence[Cell]) -> str:
    """Robot time where the study counts it out, and otherwise evaluations."""
    conditions = [cell.condition for cell in cells]
    timed = any(each.twin or each.budgets[-1].robot_minutes for each in conditions)
    return (
        "robot_seconds"
        if timed and all(c.median("robot_seconds") for c in cells)
        else "evaluations"
    )


class StudyCurves:
    """Draws conditions against one cost, on the same scales."""

    def __init__(self, cells: Sequence[Cell], curves: Mapping[int, list[Curve]], cost: str) -> None:
        self.conditions = list(grouped(cells, lambda cell: cell.condition.title).values())
        self._cells, self._curves, self._cost = cells, curves, cost
        self._scale = cost_scale(cost, min(max(c.median(cost) or 0 for c in cells), 86_400))

    def draw_stored(self, axes: Axes, cell: Cell, shade: str, quartiles: bool) -> None:
        for curve in self._curves[cell.number]:
            if curve.cost == self._cost:
                spent = curve.spent * CURVE_COSTS[curve.cost] * self._scale.factor
                low, middle, high = curve.quartiles
                axes.plot(spent, middle, color=shade, linewidth=1.2 if quartiles else 0.7)
                if quartiles:
                    axes.fill_between(spent, low, high, color=shade, alpha=0.2, linewidth=0)

    def draw_retested(self, axes: Axes, budgets: Sequence[Cell], shade: str) -> None:
        for cell in budgets:
            if len(retested := cell.values("retested")):
                low, middle, high = np.percentile(retested, (25, 50, 75))
                spent = np.median(cell.values(self._cost)) * self._scale.factor
                axes.plot([spent, spent], [low, high], color=shade, linewidth=1)
                axes.plot(spent, middle, "o", color=shade, markersize=3.5, markerfacecolor="w")

    def finish(self, axes: Axes) -> None:
        """Set the scales, once all is drawn."""
        axes.set(xscale="log", xlabel=self._scale.label, ylabel="fitness")
        low, high = axes.get_xlim()
        steps = (1,) if high > 60 * low else (1, 3) if high > 12 * low else (1, 2, 5)
        axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=3 if high > 3e3 * low else 9))
        axes.xaxis.set_major_formatter(short_number)
        axes.xaxis.set_minor_formatter(NullFormatter() if high > 3 * low else short_number)
        scale_fitness(axes, self._cells)


def curves_figure(cells: Sequence[Cell], curves: Mapping[int, list[Curve]]) -> Figure:
    drawer = StudyCurves(cells, curves, budgeted_cost(cells))
    conditions = drawer.conditions
    figure, panels = multiples(len(conditions), 1.7, 1.5, sharex=True, sharey=True)
    for panel, budgets in zip(panels, conditions, strict=True):
        for other in conditions:
            drawer.draw_stored(panel, other[0], OTHERS, quartiles=False)
        drawer.draw_stored(panel, budgets[0], STORED, quartiles=True)
        drawer.draw_retested(panel, budgets, RETESTED)
        set_title(panel, budgets[0].condition.label)
    figure.set_figheight(figure.get_figheight() + 0.4)  # for the key
    drawer.finish(panels[0])
    share_labels(panels)
    key = [(Line2D([], [], color=STORED), "population's best, luck included")]
    if any(cell.headline == "retested" for cell in cells):
        circle = Line2D([], [], color=RETESTED, marker="o", ms=3.5, mfc="w", linestyle="none")
        key.append((circle, "champion, re-tested"))
    if len(conditions) > 1:
        key.append((Line2D([], [], color=OTHERS), "the other conditions"))
    add_legend(figure, key)
    return figure
