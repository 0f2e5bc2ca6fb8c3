"""The elites of a MAP-Elites run, for looking at and choosing among."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from .base import Fitness, Genomes, Measures
from .map_elites import Axis, MapElitesSettings


@dataclass(frozen=True)
class Archive:
    """Each array has a row for each elite."""

    axes: tuple[Axis, ...]
    genomes: Genomes
    fitness: Fitness
    measures: Measures  # those of the axes, from the trials that won each elite its cell

    @classmethod
    def from_state(
        cls, settings: MapElitesSettings, state: Mapping[str, NDArray[Any]]
    ) -> "Archive":
        measures = dict(zip(settings.wanted_measures, state["elite_measures"].T, strict=True))
        return cls(settings.axes, state["population"], state["fitness"], measures)

    def __len__(self) -> int:
        return len(self.fitness)

    def nearest(self, /, **wanted: float) -> int:
        """The row of the elite nearest to these measures, each counted in lengths of its axis.

        An axis that is left out is free: there the fittest of the nearest cells' elites wins.
        """
        if not wanted or not wanted.keys() <= self.measures.keys():
            raise InputError(
                f"choose an elite by the archive's measures, which are {', '.join(self.measures)}"
            )
        if not np.isfinite(list(wanted.values())).all():
            raise InputError("an elite's measures must be finite numbers")
        axes = [axis for axis in self.axes if axis.measure in wanted]
        offsets = [(self.measures[a.measure] - wanted[a.measure]) / (a.high - a.low) for a in axes]
        nearest = np.hypot.reduce(np.abs(offsets)).argmin()
        cells = np.array([axis.cell_of(self.measures[axis.measure]) for axis in axes]).T
        rivals = np.flatnonzero((cells == cells[nearest]).all(axis=1))
        return int(rivals[self.fitness[rivals].argmax()])

    def fitness_map(self, across: Axis, up: Axis | None) -> NDArray[np.float64]:
        """The best fitness in each cell of one or two axes, or NaN. Row 0 is the lowest."""
        columns = across.cell_of(self.measures[across.measure])
        rows = up.cell_of(self.measures[up.measure]) if up else np.zeros_like(columns)
        best = np.full((up.cells if up else 1, across.cells), np.nan)
        np.fmax.at(best, (rows, columns), self.fitness)
        return best

    @property
    def fitness_span(self) -> tuple[float, float]:
        """For a scale of colours. A few very poor elites would leave the rest all alike."""
        return float(np.quantile(self.fitness, 0.02)), float(self.fitness.max())
