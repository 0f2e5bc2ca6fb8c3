"""How a study's conditions compare: box plots, and the second paper's Figure 6."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..studies.plan import factor_text
from ..studies.summary import Cell, shown_measures
from ..tasks import describe
from .drawing import (
    COLOURS,
    Scale,
    add_legend,
    characters_in,
    colour,
    label,
    measure_scale,
    multiples,
    set_title,
    share_labels,
    short_number,
    width_inches,
)
from .statistics import Comparison, grouped

FITNESS_AXES = {"retested": "fitness, re-tested", "stored": "fitness, luck included"}
NOTABLE_LUCK = 0.2  # of the re-tested fitness; with less, a panel of the stored one would repeat it
MOST_NAME_INCHES, LEAST_BOX_INCHES, LINE_INCHES = 1.9, 0.95, 0.12


def other_factors(cell: Cell, *left_out: str) -> str:
    factors = cell.condition.factors.items()
    return ", ".join(factor_text(key, value) for key, value in factors if key not in left_out)


def telling_fitness(cells: Sequence[Cell]) -> list[str]:
    """The re-tested fitness, and the stored one where it says something else."""
    pairs = [(cell.median("retested"), cell.median("stored") or 0) for cell in cells]
    lucky = [true is None or abs(seen - true) > NOTABLE_LUCK * abs(true) for true, seen in pairs]
    retested = ["retested"] if any(true is not None for true, _ in pairs) else []
    untested = any(true is None for true, _ in pairs)
    return [*retested, "stored"] if untested or np.mean(lucky) > 0.5 else retested


def scale_for(measure: str, cells: Sequence[Cell]) -> Scale:
    if measure in FITNESS_AXES:
        return Scale(FITNESS_AXES[measure])
    return measure_scale(measure, any(measure in cell.estimated for cell in cells))


def scale_fitness(axes: Axes, cells: Sequence[Cell], upright: bool = True) -> None:
    """Fitness that climbs toward 0 by orders of magnitude, as an error does, gets a log scale."""
    stored = np.concatenate([cell.values("stored") for cell in cells])
    if stored.max() <= 0 and stored.min() < 30 * stored.max():
        set_scale, axis = (
            (axes.set_yscale, axes.yaxis) if upright else (axes.set_xscale, axes.xaxis)
        )
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(max(-stored.max(), 1e-9))))
        axis.set_major_formatter(short_number)
        axis.get_major_locator().set_params(numticks=5)  # type: ignore[call-arg]
        axes.autoscale(axis="y" if upright else "x")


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


class Row(NamedTuple):
    """A line of a box plot: a cell, or with none the heading of those below."""

    name: str
    cell: Cell | None = None
    shade: str = COLOURS[0]


def draw_boxes(axes: Axes, rows: Sequence[Row], measure: str) -> Axes:
    """Each row is as tall as its name."""
    cells = [row.cell for row in rows if row.cell]
    scale, heights = scale_for(measure, cells), _heights(rows)
    places = heights.cumsum() - heights / 2
    boxes = [
        (at, cell.values(measure) * scale.factor, shade)
        for at, (_, cell, shade) in zip(places, rows, strict=True)
        if cell
    ]
    _boxes(axes, boxes, 0.9, upright=False)
    axes.set_xlabel(label(scale.label, 18), parse_math=False)
    axes.set_yticks(places, [row.name for row in rows], parse_math=False)
    for text, row in zip(axes.get_yticklabels(), rows, strict=False):
        text.set_fontweight("normal" if row.cell else "bold")
    axes.set_ylim(heights.sum(), 0)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#eeeeee")
    axes.set_axisbelow(True)
    axes.locator_params(axis="x", nbins=3)
    axes.xaxis.set_major_formatter(short_number)
    if measure in FITNESS_AXES:
        scale_fitness(axes, cells, upright=False)
    elif describe(measure).is_share:
        axes.set_xlim(-6, 106)
    return axes


def boxes_by_condition(
    cells: Sequence[Cell], with_budgets: bool, measures: Sequence[str] | None = None
) -> Figure:
    """A panel for each measure: by default the fitness, and each other one that varies."""
    measures = measures or [*telling_fitness(cells), *_varying_measures(cells)]
    names_inches, rows = min(0.4 * width_inches(), MOST_NAME_INCHES), []
    for number, members in enumerate(grouped(cells, lambda cell: cell.condition.title).values()):
        name = label(members[0].condition.label, characters_in(names_inches))
        if with_budgets:
            rows += [Row(name), *(Row(cell.budget_text, cell, colour(number)) for cell in members)]
        else:
            rows += [Row(name, cell) for cell in members]
    least_inches = LEAST_BOX_INCHES * width_inches() / (width_inches() - names_inches)
    row_inches = 0.3 + LINE_INCHES * _heights(rows).sum()
    figure, panels = multiples(len(measures), least_inches, row_inches, sharey=True)
    for panel, measure in zip(panels, measures, strict=True):
        draw_boxes(panel, rows, measure)
    return figure


def _heights(rows: Sequence[Row]) -> NDArray[np.float64]:
    """In lines of text."""
    return np.array([row.name.count("\n") + 1.3 for row in rows])


def _varying_measures(cells: Sequence[Cell]) -> list[str]:
    names = shown_measures(cells)
    return [name for name in names if np.ptp(np.concatenate([c.values(name) for c in cells]))]


def boxes_along(cells: Sequence[Cell], across: str, coloured: str) -> Figure:
    """Along a numeric factor, with another in colours and a row for each setting of the rest."""
    places = sorted({cell.condition.factors[across] for cell in cells})
    kinds = list(
        grouped(cells, lambda c: factor_text(coloured, c.condition.factors.get(coloured, "")))
    )
    rows, measures = (
        grouped(cells, lambda c: other_factors(c, across, coloured)),
        telling_fitness(cells),
    )
    figure, panels = _fitness_panels(list(rows), measures)
    for (title, measure), panel in panels.items():
        boxes = []
        for cell in rows[title]:
            factors = cell.condition.factors
            kind = kinds.index(factor_text(coloured, factors.get(coloured, "")))
            at = places.index(factors[across]) + 0.8 * ((kind + 0.5) / len(kinds) - 0.5)
            boxes.append((at, cell.values(measure), colour(kind)))
        _boxes(panel, boxes, 0.7 / len(kinds), upright=True)
    first, *_ = panels.values()
    first.set_xticks(range(len(places)), [f"{place:g}" for place in places])
    first.set(xlabel=_in_words(across), ylabel="fitness")
    scale_fitness(first, cells)
    share_labels(list(panels.values()))
    if len(kinds) > 1:
        add_legend(figure, [(Patch(color=colour(n), alpha=0.7), k) for n, k in enumerate(kinds)])
    return figure


def advantage_figure(comparisons: Sequence[Comparison], across: str) -> Figure:
    rows = grouped(comparisons, lambda c: other_factors(c.first, across, c.factor))
    budgets = list(grouped(comparisons, lambda c: c.first.budget_text))
    measures = [name for name in FITNESS_AXES if any(c.measure == name for c in comparisons)]
    figure, panels = _fitness_panels(list(rows), measures)
    lines = {}
    for (title, measure), panel in panels.items():
        measured = [c for c in rows[title] if c.measure == measure]
        for budget, line in grouped(measured, lambda c: c.first.budget_text).items():
            points = sorted((c.first.condition.factors[across], c.chance_better) for c in line)
            x, chance = np.array(points).T
            [lines[budget]] = panel.plot(
                x, 2 * chance - 1, ".-", color=colour(budgets.index(budget))
            )
        panel.axhline(0, color="#999", linewidth=0.7)
    first, *_ = panels.values()
    if all(type(c.first.condition.factors[across]) is int for c in comparisons):
        first.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    first.set(xlabel=_in_words(across), ylabel="chance of being better,\nless that of being worse")
    share_labels(list(panels.values()))
    add_legend(figure, [(line, budget) for budget, line in lines.items()])
    return figure


def _in_words(key: str) -> str:
    return label(key.replace(".", "'s ").replace("_", " "))


def _fitness_panels(
    titles: Sequence[str], measures: Sequence[str]
) -> tuple[Figure, dict[tuple[str, str], Axes]]:
    """A panel for each title and kind of fitness, on the same scales."""
    keys = [(title, measure) for title in titles for measure in measures]
    figure, panels = multiples(len(keys), 3, 1.9, sharex=True, sharey=True)
    for panel, (title, measure) in zip(panels, keys, strict=True):
        set_title(panel, f"{title}: {FITNESS_AXES[measure]}".removeprefix(": "))
    return figure, dict(zip(keys, panels, strict=True))
