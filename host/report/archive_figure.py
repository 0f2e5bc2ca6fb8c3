"""The archive of a MAP-Elites run: how it filled, and what it holds."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..algorithms import Archive
from ..algorithms.map_elites import Axis
from ..runs.evolution import Generation
from ..tasks.measures import describe
from .drawing import COLOURS, grid, label

MAPPED_AXES = 3  # each pair of the first so many gets a map


def archive_figure(archive: Archive) -> Figure:
    pairs = list(combinations(archive.axes[:MAPPED_AXES], min(len(archive.axes), 2)))
    figure, [panels] = grid(1, len(pairs), 4.5 if len(archive.axes) == 2 else 2.6)
    for panel, pair in zip(panels, pairs, strict=True):
        draw_archive(panel, archive, *pair)
    return figure


def draw_archive(panel: Axes, archive: Archive, across: Axis, up: Axis | None = None) -> Axes:
    """Fitness along one axis, or over two. Empty cells stay blank."""
    panel.set_xlabel(label(describe(across.measure).label))
    if up is None:
        panel.plot(archive.measures[across.measure], archive.fitness, ".", color=COLOURS[2])
        panel.set_ylabel("fitness")
        return panel
    low, high = archive.fitness_span
    picture = panel.imshow(
        archive.fitness_map(across, up),
        origin="lower",
        extent=(across.low, across.high, up.low, up.high),
        aspect="equal" if across.measure[-3:] == up.measure[-3:] == "_mm" else "auto",
        interpolation="nearest",
        vmin=low,
        vmax=high,
    )
    panel.set_ylabel(label(describe(up.measure).label))
    below = "min" if archive.fitness.min() < low else "neither"
    panel.figure.colorbar(picture, ax=panel, label="fitness", extend=below)
    return panel


def filling_figure(history: Sequence[Generation]) -> Figure:
    figure, [[coverage, score]] = grid(1, 2, 2.4)
    evaluations = [row.evaluations for row in history]
    coverage.plot(evaluations, np.multiply([row.coverage for row in history], 100), COLOURS[0])
    coverage.set(xlabel="evaluations", ylabel="coverage (%)", ylim=(0, None))
    score.plot(evaluations, [row.qd_score for row in history], COLOURS[1])
    score.set(xlabel="evaluations", ylabel="QD score")
    return figure
