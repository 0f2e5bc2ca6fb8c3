"""MAP-Elites (Mouret and Clune 2015): keep the fittest genome of each kind of behaviour.

A grid divides some measures into cells. The best candidate yet seen in a cell is its elite, and
the elites together are the archive. Offspring are made as in QDax's `isoline_variation`.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..base.errors import KhevoError
from ..base.settings import Population, Settings, about
from .base import Algorithm, Fitness, Genomes, Layout, Method, pick
from .noise import add_noise

MAX_AXES = 8
MAX_CELLS = 1_000_000
MAX_ARCHIVE_GENES = 20_000_000  # 160 MB, which every save of the run writes again


class Axis(Settings, frozen=True):
    """One side of the grid. Values beyond its ends count for the outermost cells."""

    measure: Annotated[str, about("its name", min_length=1)]
    low: float
    high: float
    cells: Annotated[int, about("equal parts between low and high", ge=1, le=MAX_CELLS)] = 20

    def __post_init__(self) -> None:
        if not 1e-30 < self.high - self.low < 1e30:
            raise ValueError(f"the axis of {self.measure} needs a low that is below its high")

    def cell_of(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        places = (values.clip(self.low, self.high) - self.low) * self.cells / (self.high - self.low)
        return np.asarray(np.minimum(places, self.cells - 1), np.intp)


class MapElitesSettings(Method, frozen=True, tag="map-elites"):
    axes: Annotated[
        tuple[Axis, ...],
        about("the grid: tables of measure, low, high and cells", max_length=MAX_AXES),
    ] = ()
    population: Population = 256
    step_size: Annotated[float, about("each gene's mutation's deviation", ge=0, le=1e3)] = 0.2
    line_step_size: Annotated[
        float, about("deviation of a move towards another elite; 1 is all the way", ge=0, le=1)
    ] = 0.0
    qd_offset: Annotated[float, about("added to each elite's fitness in the QD score")] = 0.0

    def __post_init__(self) -> None:
        if len(set(self.wanted_measures)) < len(self.axes):
            raise ValueError("two axes have the same measure; give each measure one")
        if (cells := math.prod(self.shape)) > MAX_CELLS:
            raise ValueError(f"the grid has {cells:,} cells, and the limit is {MAX_CELLS:,}")
        if not self.step_size and not self.line_step_size:
            raise ValueError("offspring would copy their parents; give step_size a value above 0")

    @property
    def wanted_measures(self) -> tuple[str, ...]:
        return tuple(axis.measure for axis in self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.cells for axis in self.axes)

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        if not self.axes:
            raise ValueError(
                "map-elites needs a grid, such as algorithm.axes = "
                '[{measure = "end_x_mm", low = 0, high = 600, cells = 20}]'
            )
        if math.prod(self.shape) * layout.size > MAX_ARCHIVE_GENES:
            raise ValueError(
                f"with {layout.size:,} genes, algorithm.axes may make at most "
                f"{MAX_ARCHIVE_GENES // layout.size:,} cells; use fewer cells or a smaller network"
            )
        return MapElites(self, layout, rng)


class MapElites(Algorithm):
    """Its population is the archive, in the order in which cells were first filled."""

    SAVED = (*Algorithm.SAVED, "elite_cells", "elite_measures", "gene_sums", "sum_of_squares")

    def __init__(
        self, settings: MapElitesSettings, layout: Layout, rng: np.random.Generator
    ) -> None:
        super().__init__(layout, rng)
        self._settings, self.wanted_measures = settings, settings.wanted_measures
        self.elite_cells = np.empty(0, np.intp)  # places in the flattened grid
        self.elite_measures = np.empty((0, len(settings.axes)))
        self._row_of_cell = np.full(math.prod(settings.shape), -1)
        # `population` is the first rows of this. The rest take no memory until they are used.
        self._room = np.zeros((len(self._row_of_cell), layout.size))
        self.gene_sums, self.sum_of_squares = np.zeros(layout.size), 0.0

    def ask(self) -> Genomes:
        settings, rng, elites = self._settings, self.rng, self.population
        if not len(elites):
            first = self.layout.first(rng, settings.population)
            if self.layout.start is not None:  # copies would all land in one cell
                add_noise(rng, first[1:], settings.step_size)
            return first
        offspring = elites.take(pick(rng, len(elites), settings.population), axis=0)
        if settings.line_step_size:
            moves = elites.take(pick(rng, len(elites), settings.population), axis=0)
            moves -= offspring
            moves *= rng.normal(0, settings.line_step_size, (settings.population, 1))
            offspring += moves
        add_noise(rng, offspring, settings.step_size)
        return offspring

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        measures = np.stack([self.measures[name] for name in self.wanted_measures], axis=1)
        winners, cells = self._winners(fitness, measures)
        self._add_rows(cells[self._row_of_cell[cells] < 0])
        if not len(self.fitness):
            raise KhevoError(
                f"no candidate has a number for each of {', '.join(self.wanted_measures)}, so "
                "map-elites has no elite to breed from; choose other algorithm.axes"
            )
        rows = self._row_of_cell[cells]
        old, new = self.population[rows], genomes[winners]
        self.gene_sums += np.einsum("ij->j", new) - np.einsum("ij->j", old)
        self.sum_of_squares += float(np.einsum("ij,ij", new, new) - np.einsum("ij,ij", old, old))
        self.population[rows], self.fitness[rows] = new, fitness[winners]
        self.elite_measures[rows] = measures[winners]

    def _winners(
        self, fitness: Fitness, measures: NDArray[np.float64]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The candidates that become elites, and their cells. A tie goes to the earlier one."""
        placed = np.flatnonzero(~np.isnan(measures).any(axis=1))
        axes = zip(self._settings.axes, measures[placed].T, strict=True)
        places = [axis.cell_of(values) for axis, values in axes]
        cells = np.asarray(np.ravel_multi_index(places, self._settings.shape))
        to_beat = np.append(self.fitness, -np.inf)[self._row_of_cell[cells]]  # row -1 is empty
        better = np.flatnonzero(fitness[placed] > to_beat)
        better = better[np.argsort(-fitness[placed[better]], kind="stable")]
        won_cells, first = np.unique(cells[better], return_index=True)
        return placed[better[first]], won_cells

    def _add_rows(self, cells: NDArray[np.intp]) -> None:
        if not len(cells):
            return
        self._row_of_cell[cells] = len(self.fitness) + np.arange(len(cells))
        self.elite_cells = np.concatenate([self.elite_cells, cells])
        self.population = self._room[: len(self.elite_cells)]
        self.fitness, self.elite_measures = (
            np.concatenate([rows, np.zeros((len(cells), *rows.shape[1:]))])
            for rows in (self.fitness, self.elite_measures)
        )

    @property
    def diversity(self) -> float:
        """From running sums, since the archive may be far larger than a generation."""
        means = self.gene_sums / len(self.fitness)
        return math.sqrt(max(self.sum_of_squares / self.population.size - np.mean(means**2), 0))

    def figures(self) -> dict[str, float]:
        return {
            "coverage": len(self.fitness) / len(self._row_of_cell),
            "qd_score": float((self.fitness + self._settings.qd_offset).sum()),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        self._row_of_cell.fill(-1)
        self._row_of_cell[self.elite_cells] = np.arange(len(self.elite_cells))
        self._room = np.zeros(self._room.shape)
        self._room[: len(self.population)] = self.population
        self.population = self._room[: len(self.population)]
