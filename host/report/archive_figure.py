"""The archive of a MAP-Elites run: how it filled, and what it holds."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from ..algorithms import Archive
from ..runs.evolution import Generation
from ..tasks.measures import describe
from .drawing import COLOURS, grid, label

MAPPED_AXES = 3  # each pair of the first so many gets a map


def archive_figure(archive: Archive) -> Figure:
    pairs = list(combinations(archive.axes[:MAPPED_AXES], 2))
    figure, [panels] = grid(1, max(len(pairs), 1), 4.5 if len(pairs) == 1 else 2.6)
    if not pairs:
        [axis] = archive.axes
        panels[0].plot(archive.measures[axis.measure], archive.fitness, ".", color=COLOURS[2])
        panels[0].set(xlabel=label(describe(axis.measure).label), ylabel="fitness")
        return figure
    low, high = archive.fitness_span
    for panel, (across, up) in zip(panels, pairs, strict=True):
        picture = panel.imshow(
            archive.fitness_map(across, up),
            origin="lower",
            extent=(across.low, across.high, up.low, up.high),
            aspect="equal" if across.measure[-3:] == up.measure[-3:] == "_mm" else "auto",
            interpolation="nearest",
            vmin=low,
            vmax=high,
        )
        panel.set_xlabel(label(describe(across.measure).label))
        panel.set_ylabel(label(describe(up.measure).label))
    below = "min" if archive.fitness.min() < low else "neither"
    figure.colorbar(picture, ax=panels, label="fitness", extend=below)
    return figure


def filling_figure(history: Sequence[Generation]) -> Figure:
    figure, [[coverage, score]] = grid(1, 2, 2.4)
    evaluations = [row.evaluations for row in history]
    coverage.plot(evaluations, np.multiply([row.coverage for row in history], 100), COLOURS[0])
    coverage.set(xlabel="evaluations", ylabel="coverage (%)", ylim=(0, None))
    score.plot(evaluations, [row.qd_score for row in history], COLOURS[1])
    score.set(xlabel="evaluations", ylabel="QD score")
    return figure
