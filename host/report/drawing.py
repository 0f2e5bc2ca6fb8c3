"""What the figures of runs and studies share."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..base.text import printable
from ..runs.champions import Champion
from ..tasks.scene import Scene

# Okabe and Ito's colours, which the colour-blind can tell apart, and then some of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"),
    *("#999933", "#882255", "#332288", "#44aa99", "#999999"),
)
WIDTH_INCHES = 9.5
COST_AXES = {"evaluations": ("evaluations", 1), "robot_seconds": ("robot time (minutes)", 60)}
MOST_NUMBERED_WEIGHTS = 120


def label(text: str, width: int = 44) -> str:
    return fill(printable(text), width, max_lines=3, placeholder="...")


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def grid(rows: int, columns: int, row_inches: float, **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(WIDTH_INCHES, 0.7 + rows * row_inches))
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def add_legend(figure: Figure, colours: Mapping[str, str]) -> None:
    longest = max(map(len, colours), default=1)
    figure.legend(
        [Patch(color=each) for each in colours.values()],
        [f" {label(name, 60)}" for name in colours],  # a first underscore would hide it
        loc="outside upper center",
        ncols=max(min(110 // (min(longest, 60) + 6), len(colours)), 1),
    )


def champions_figure(champions: Sequence[tuple[str, Champion]]) -> Figure:
    figure, axes = grid(len(champions), 2, 2.3, width_ratios=(1, 2))
    for (trail, weights), (title, champion) in zip(axes, champions, strict=True):
        trail.set_axis_off()
        if scene := champion.scene():
            _draw_trail(trail, scene)
        _draw_weights(weights, champion)
        trail.set_title(label(title))
    return figure


def _draw_trail(axes: Axes, scene: Scene) -> None:
    for shapes, shade in ((scene.walls, "#444444"), (scene.lights, COLOURS[4])):
        axes.add_collection(LineCollection(shapes, colors=shade))
    axes.plot(*scene.poses[:, :2].T, color=COLOURS[2], linewidth=0.9)
    for step, shade in ((0, COLOURS[0]), (-1, COLOURS[1])):
        axes.plot(*scene.body(step).T, color=shade, linewidth=1)
    axes.set_aspect("equal")


def _draw_weights(axes: Axes, champion: Champion) -> None:
    rows, columns, table = champion.weight_table()
    if not table.size:
        axes.set_axis_off()
        return
    largest = np.abs(table).max()
    mesh = axes.pcolormesh(table, cmap="RdBu", vmin=-largest, vmax=largest)
    axes.invert_yaxis()
    if table.size > MOST_NUMBERED_WEIGHTS:
        mesh.set_rasterized(True)
        axes.figure.colorbar(mesh, ax=axes, label="weight")
        axes.set(xlabel="bias, then sources", ylabel="neurons")
        return
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    for (row, column), weight in np.ndenumerate(table):
        ink = "white" if abs(weight) > 0.6 * largest else "black"
        text = f"{weight:.2f}" if abs(weight) < 10 else f"{weight:.3g}"
        axes.text(
            column + 0.5,
            row + 0.5,
            text * bool(weight),
            ha="center",
            va="center",
            color=ink,
            size=7,
        )
