"""The archive of a MAP-Elites run: the fitness of its elites."""

from itertools import combinations

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..algorithms import Archive
from ..algorithms.map_elites import Axis
from ..tasks.measures import describe
from .drawing import COLOURS, label, multiples, width_inches

MAPPED_AXES = 3  # each pair of the first so many gets a map


def archive_figure(archive: Archive) -> Figure:
    pairs = list(combinations(archive.axes[:MAPPED_AXES], min(len(archive.axes), 2)))
    figure, panels = multiples(
        len(pairs), 2.3, min(0.55 * width_inches(), 2.8) if len(archive.axes) == 2 else 1.7
    )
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
    beside = panel.inset_axes((1.04, 0, 0.04, 1))  # as tall as the map, whatever its shape
    panel.figure.colorbar(picture, beside, label="fitness", extend=below)
    return panel
