"""A study's figures: curves, box plots, and the second paper's Figure 6."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from numpy.typing import NDArray

from ..runs.evolution import Generation
from ..studies import Study
from ..studies.plan import factor_text
from ..studies.summary import Cell
from .drawing import COST_AXES, add_legend, colour, grid, label
from .statistics import FITNESS_MEASURES, Comparison, grouped

CURVE_POINTS = 60
PLAIN_NUMBERS = "{x:,.10g}"  # the usual labels of a log axis are mathtext, which is off


class Curve(NamedTuple):
    """One condition's stored fitness against a cost."""

    cost: str
    spent: NDArray[np.float64]
    quartiles: NDArray[np.float64]  # (3, points)


def other_factors(cell: Cell, *left_out: str) -> str:
    factors = cell.condition.factors.items()
    return ", ".join(factor_text(key, value) for key, value in factors if key not in left_out)


def curves_of(study: Study, number: int) -> list[Curve]:
    """Over the stretch that every run covers."""
    histories = [
        np.array([row[:-1] for row in history], float).T for history in study.histories(number)
    ]
    best, curves = Generation._fields.index("best"), []
    for cost, (_, divisor) in COST_AXES.items():
        column = Generation._fields.index(cost)
        first, last = max(h[column, 0] for h in histories), min(h[column, -1] for h in histories)
        if 0 < first < last:
            spent = np.geomspace(first, last, CURVE_POINTS)
            runs = [np.interp(spent, h[column], h[best]) for h in histories]
            curves.append(Curve(cost, spent / divisor, np.percentile(runs, (25, 50, 75), axis=0)))
    return curves


def _scale_fitness(axes: Axes, cells: Sequence[Cell], upright: bool = True) -> None:
    """A test function's fitness climbs toward 0 by orders of magnitude."""
    if all(not cell.condition.experiment.task.HAS_ROBOT for cell in cells):
        nearest = min(np.abs(cell.values("stored")).min() for cell in cells)
        set_scale, axis = (
            (axes.set_yscale, axes.yaxis) if upright else (axes.set_xscale, axes.xaxis)
        )
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(max(nearest, 1e-9))))
        axis.set_major_formatter(PLAIN_NUMBERS)
        axes.autoscale(axis="y" if upright else "x")


def curves_figure(cells: Sequence[Cell], curves: dict[int, list[Curve]]) -> Figure:
    costs = [cost for cost in COST_AXES if any(cell.median(cost) for cell in cells)]
    figure, [axes] = grid(1, len(costs), 3.4, sharey=True)
    conditions = grouped(cells, lambda cell: cell.condition.label)
    for number, members in enumerate(conditions.values()):
        shade = colour(number)
        for curve in curves[members[0].number]:
            panel = axes[costs.index(curve.cost)]
            panel.plot(curve.spent, curve.quartiles[1], color=shade, linewidth=1.2)
            panel.fill_between(curve.spent, *curve.quartiles[::2], color=shade, alpha=0.15, lw=0)
        for panel, cost in zip(axes, costs, strict=True):
            for cell in members:
                if len(retested := cell.values("retested")):
                    low, middle, high = np.percentile(retested, (25, 50, 75))
                    spent = np.median(cell.values(cost)) / COST_AXES[cost][1]
                    panel.plot([spent, spent], [low, high], color=shade, linewidth=1)
                    panel.plot(spent, middle, "o", color=shade, markersize=5, markerfacecolor="w")
    for panel, cost in zip(axes, costs, strict=True):
        panel.set(xscale="log", xlabel=COST_AXES[cost][0])
        panel.xaxis.set_major_formatter(PLAIN_NUMBERS)
        panel.xaxis.set_minor_formatter(LogFormatter())
    axes[0].set_ylabel("fitness")
    _scale_fitness(axes[0], cells)
    add_legend(figure, {name: colour(number) for number, name in enumerate(conditions)})
    return figure


def _boxes(
    axes: Axes, boxes: Sequence[tuple[float, NDArray[Any], str]], width: float, upright: bool
) -> None:
    """Tukey's box plots as three collections; `Axes.boxplot` makes seven artists for each."""
    shapes, lines, shades, outliers = [], [], [], [np.empty((0, 2))]
    for at, values, shade in boxes:
        if len(values):
            [box] = boxplot_stats(values)
            left, right = at - width / 2, at + width / 2
            shapes.append(
                [(left, box["q1"]), (right, box["q1"]), (right, box["q3"]), (left, box["q3"])]
            )
            lines += [
                [(at, box["whislo"]), (at, box["q1"])],
                [(at, box["q3"]), (at, box["whishi"])],
            ]
            lines.append([(left, box["med"]), (right, box["med"])])
            shades.append(shade)
            outliers.append(np.column_stack([np.full(len(box["fliers"]), at), box["fliers"]]))
    way = slice(None, None, 1 if upright else -1)
    if shapes:
        axes.add_collection(
            PolyCollection(list(np.array(shapes)[..., way]), facecolors=shades, alpha=0.7)
        )
        axes.add_collection(
            LineCollection(list(np.array(lines)[..., way]), colors="#222", linewidths=0.7)
        )
    axes.plot(*np.concatenate(outliers)[:, way].T, ".", color="#777", markersize=2)


def boxes_by_condition(cells: Sequence[Cell], with_budgets: bool) -> Figure:
    figure, [axes] = grid(1, 2, 0.4 + 0.3 * len(cells), sharey=True, sharex=True)
    numbers = list(dict.fromkeys(cell.number for cell in cells))
    for panel, (measure, name) in zip(axes, FITNESS_MEASURES.items(), strict=True):
        boxes = [
            (row, c.values(measure), colour(numbers.index(c.number))) for row, c in enumerate(cells)
        ]
        _boxes(panel, boxes, 0.6, upright=False)
        panel.set_xlabel(f"{name} fitness")
    names = [c.condition.label + f", {c.budget_text}" * with_budgets for c in cells]
    axes[0].set_yticks(range(len(cells)), [label(name, 64) for name in names])
    axes[0].set_ylim(len(cells) - 0.5, -0.5)
    _scale_fitness(axes[0], cells, upright=False)
    return figure


def boxes_along(cells: Sequence[Cell], across: str, coloured: str) -> Figure:
    """Along a numeric factor, with another in colours and a row for each setting of the rest."""
    places = sorted({cell.condition.factors[across] for cell in cells})
    kinds = list(
        grouped(cells, lambda c: factor_text(coloured, c.condition.factors.get(coloured, "")))
    )
    rows = grouped(cells, lambda cell: other_factors(cell, across, coloured))
    figure, axes = grid(len(rows), 2, 2.5, sharey=True, sharex=True)
    for pair, (title, members) in zip(axes, rows.items(), strict=True):
        for panel, (measure, name) in zip(pair, FITNESS_MEASURES.items(), strict=True):
            boxes = []
            for cell in members:
                factors = cell.condition.factors
                kind = kinds.index(factor_text(coloured, factors.get(coloured, "")))
                at = places.index(factors[across]) + 0.8 * ((kind + 0.5) / len(kinds) - 0.5)
                boxes.append((at, cell.values(measure), colour(kind)))
            _boxes(panel, boxes, 0.7 / len(kinds), upright=True)
            panel.set_title(label(f"{title}: {name}".removeprefix(": ")))
        pair[0].set_ylabel("fitness")
    for panel in axes[-1]:
        panel.set_xticks(range(len(places)), [f"{place:g}" for place in places])
        panel.set_xlabel(across)
    _scale_fitness(axes[0, 0], cells)
    if len(kinds) > 1:
        add_legend(figure, {kind: colour(number) for number, kind in enumerate(kinds)})
    return figure


def advantage_figure(comparisons: Sequence[Comparison], across: str) -> Figure:
    rows = grouped(comparisons, lambda c: other_factors(c.first, across, c.factor))
    budgets = list(grouped(comparisons, lambda c: c.first.budget_text))
    figure, axes = grid(len(rows), 2, 2.3, sharey=True, sharex=True)
    for pair, (title, members) in zip(axes, rows.items(), strict=True):
        for panel, (measure, name) in zip(pair, FITNESS_MEASURES.items(), strict=True):
            measured = [c for c in members if c.measure == measure]
            for budget, line in grouped(measured, lambda c: c.first.budget_text).items():
                points = sorted((c.first.condition.factors[across], c.chance_better) for c in line)
                x, chance = np.array(points).T
                panel.plot(x, 2 * chance - 1, ".-", color=colour(budgets.index(budget)))
            panel.axhline(0, color="#999", linewidth=0.7)
            panel.set_title(label(f"{title}: {name}".removeprefix(": ")))
        pair[0].set_ylabel("P(better) - P(worse)")
    for panel in axes[-1]:
        panel.set_xlabel(across)
    add_legend(figure, {budget: colour(number) for number, budget in enumerate(budgets)})
    return figure
