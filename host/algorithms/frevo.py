"""The three optimisers of Zhevzhyk and Elmenreich (2014), as their tool FREVO runs them.

Survivors keep their stored fitness and are never tried again, so the best score includes luck.
"""

import math
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ..base.settings import Population, about
from .base import Algorithm, Fitness, Genomes, Layout, Method, best_first, pick

DONOR_DRAWS = 11
CROSSOVER_REDOS = 100
TIE_BREAK = 1e-6

Indices = NDArray[np.intp]


class RandomSettings(Method, frozen=True, tag="random"):
    population: Population = 100

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        return RandomSearch(self.population, layout, rng)


class Breeding(Method, frozen=True):
    population: Population = 100
    mutation_rate: Annotated[float, about("chance for each gene of a mutant", ge=0, le=1)] = 0.3
    mutation_size: Annotated[float, about("a gene moves by up to this", ge=0, le=1e3)] = 0.6

    def objections(self) -> Iterator[str]:
        yield from self._unused_beside_zero("mutation_rate", "mutation_size")

    def mutate(self, rng: np.random.Generator, genomes: Genomes) -> Genomes:
        mutated = rng.random(genomes.shape) < self.mutation_rate
        return genomes + mutated * rng.uniform(-1, 1, genomes.shape) * self.mutation_size


class SimpleEaSettings(Breeding, frozen=True, tag="simple-ea"):
    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        return SimpleEa(self, layout, rng)


class CellularEaSettings(Breeding, frozen=True, tag="cellular-ea"):
    ON_A_GRID: ClassVar[bool] = True

    neighbourhood: Annotated[
        Literal["moore", "von-neumann"], about("the eight cells around, or the four")
    ] = "moore"

    def __post_init__(self) -> None:
        side = math.isqrt(self.population)
        if side * side != self.population:
            raise ValueError(
                f"a cellular population fills a square grid, and {self.population} does not: "
                f"use {max(side, 2) ** 2} or {(max(side, 2) + 1) ** 2}"
            )

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        return CellularEa(self, layout, rng)


def cross(rng: np.random.Generator, layout: Layout, bases: Genomes, donors: Genomes) -> Genomes:
    """A run of whole neurons, never all of them, comes from the donor. It does not wrap round."""
    neurons = int(layout.neuron.max()) + 1
    first = pick(rng, neurons, len(bases))[:, None]
    length = 1 + pick(rng, neurons - 1, len(bases))[:, None]
    return np.where((layout.neuron >= first) & (layout.neuron < first + length), donors, bases)


class SearchWithSurvivors(Algorithm):
    """Asks only for the members of the next population that have no fitness yet."""

    def __init__(self, size: int, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(layout, rng)
        self.size = size

    def breed(self) -> tuple[Genomes, Fitness]:
        """The whole next population, with NaN for the fitness of each newcomer."""
        raise NotImplementedError

    def ask(self) -> Genomes:
        if len(self.fitness):
            self._next, self._stored = self.breed()
        else:
            self._next, self._stored = self.layout.first(self.rng, self.size), unknown(self.size)
        return self._next[np.isnan(self._stored)]

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        self._stored[np.isnan(self._stored)] = fitness
        self.population, self.fitness = self._next, self._stored

    def _fill_at_random(self, survivors: Indices, *children: Genomes) -> tuple[Genomes, Fitness]:
        bred = np.concatenate([self.population[survivors], *children])
        population = np.concatenate([bred, self.layout.random(self.rng, self.size - len(bred))])
        fitness = np.concatenate([self.fitness[survivors], unknown(self.size - len(survivors))])
        return population, fitness


def unknown(count: int) -> Fitness:
    return np.full(count, np.nan)


class RandomSearch(SearchWithSurvivors):
    def breed(self) -> tuple[Genomes, Fitness]:
        return self._fill_at_random(best_first(self.fitness, 1))


class SimpleEa(SearchWithSurvivors):
    """Table 3: a tenth each drawn by rank, crossed and new; six tenths mutants; the rest elite."""

    def __init__(
        self, settings: SimpleEaSettings, layout: Layout, rng: np.random.Generator
    ) -> None:
        super().__init__(settings.population, layout, rng)
        self._settings = settings
        self._tenth, self._mutants = self.size // 10, self.size * 6 // 10
        self._elites = self.size - self._mutants - 3 * self._tenth

    def breed(self) -> tuple[Genomes, Fitness]:
        rng, ranked = self.rng, best_first(self.fitness)
        kept = self._elites + self._tenth
        slots = ranked.copy()
        for slot, (a, b) in enumerate(rng.random((self._tenth, 2)).tolist(), self._elites):
            below = self.size - 1 - slot  # the sum of two draws favours the better ranks
            other = slot + abs(int(a * below) + int(b * (below - 1)) - (below - 1))
            slots[slot], slots[other] = slots[other], slots[slot]
        survivors = self.population[slots[:kept]]
        mutants = self._settings.mutate(rng, survivors[pick(rng, kept, self._mutants)])
        children = self._distinct_children(survivors, self.population[ranked[:kept]], mutants)
        return self._fill_at_random(slots[:kept], mutants, children)

    def _distinct_children(self, survivors: Genomes, top: Genomes, mutants: Genomes) -> Genomes:
        seen = {genome.tobytes() for genome in (*survivors, *mutants)}
        children: list[Genomes] = []
        redos = 0
        while len(children) < self._tenth and redos <= CROSSOVER_REDOS:
            count = 2 * (self._tenth - len(children)) + 4  # with spares, to save on rounds
            bases = survivors[pick(self.rng, len(survivors), count)]
            donors = top[pick(self.rng, len(top), count * DONOR_DRAWS).reshape(count, -1)]
            farthest = np.abs(donors - bases[:, None]).sum(axis=2).argmax(axis=1)
            for child in cross(self.rng, self.layout, bases, donors[np.arange(count), farthest]):
                if child.tobytes() in seen:
                    redos += 1
                elif len(children) < self._tenth and redos <= CROSSOVER_REDOS:
                    seen.add(child.tobytes())
                    children.append(child)
        return np.reshape(children, (-1, self.layout.size))


class CellularEa(SearchWithSurvivors):
    """Table 4, on a torus that is replaced all at once. The population is the grid, row by row."""

    def __init__(
        self, settings: CellularEaSettings, layout: Layout, rng: np.random.Generator
    ) -> None:
        super().__init__(settings.population, layout, rng)
        self._settings = settings
        grid = np.arange(self.size).reshape(math.isqrt(self.size), -1)
        reach = 2 if settings.neighbourhood == "moore" else 1
        shifts = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if abs(x) + abs(y) <= reach]
        self._around = np.stack([np.roll(grid, shift, (0, 1)).ravel() for shift in shifts], axis=1)

    def breed(self) -> tuple[Genomes, Fitness]:
        rng, cells = self.rng, np.arange(self.size)
        standing = self.fitness + (cells + 1) * TIE_BREAK
        leaders = self._around[cells, standing[self._around].argmax(axis=1)]
        ninth = np.where(leaders == cells, -1, pick(rng, 9, self.size))
        mutate, mate, renew = (ninth >= 0) & (ninth < 6), ninth == 6, ninth > 6
        old, new = self.population, self.population.copy()
        new[mutate] = self._settings.mutate(rng, old[leaders[mutate]])
        new[mate] = cross(rng, self.layout, old[mate], old[leaders[mate]])
        new[renew] = self.layout.random(rng, int(renew.sum()))
        return new, np.where(leaders == cells, self.fitness, np.nan)
