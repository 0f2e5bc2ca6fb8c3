"""What every algorithm offers, and all that it may know of a controller."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..base.settings import Choice

Genomes = NDArray[np.float64]  # (candidates, genes), or one row of that
Fitness = NDArray[np.float64]
State = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Growth:
    """A genome of weights followed by as many switches, each 1 if its weight is in use.

    The switch of a hidden unit's bias is the unit's own.
    """

    source_unit: NDArray[np.intp]  # for each weight, the hidden unit it comes from, or -1
    target_unit: NDArray[np.intp]  # the hidden unit it leads to, or -1
    is_bias: NDArray[np.bool_]


@dataclass(frozen=True)
class Layout:
    low: Genomes  # initial genes are uniform between these
    high: Genomes
    neuron: NDArray[np.intp]  # for each gene, the neuron that it belongs to, counted from 0
    start: Genomes | None = None  # a genome to begin from instead
    rotation: NDArray[np.float64] | None = None  # `low` and `high` hold before it
    growth: Growth | None = None

    @property
    def size(self) -> int:
        return len(self.low)

    def random(self, rng: np.random.Generator, count: int) -> Genomes:
        genomes = self.low + (self.high - self.low) * rng.random((count, self.size))
        return genomes if self.rotation is None else genomes @ self.rotation

    def first(self, rng: np.random.Generator, count: int) -> Genomes:
        """The first generation."""
        return self.random(rng, count) if self.start is None else np.tile(self.start, (count, 1))


class Algorithm(ABC):
    """An ask/tell optimiser that maximises fitness.

    To resume to the same bits, an algorithm draws only from `rng`, which is reseeded for each
    generation, and keeps all it learns in the attributes named in SAVED. Only `tell` changes those.
    """

    SAVED: ClassVar[tuple[str, ...]] = ("population", "fitness")

    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        self.layout, self.rng = layout, rng
        self.population: Genomes = np.empty((0, layout.size))  # as `tell` left it
        self.fitness: Fitness = np.empty(0)

    @abstractmethod
    def ask(self) -> Genomes:
        """The candidates to evaluate next, one to a row."""

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        """Take the fitness of what `ask` returned."""
        self.population, self.fitness = genomes, fitness

    @property
    def champion(self) -> Genomes:
        """The genome that the algorithm recommends."""
        best: Genomes = self.population[self.fitness.argmax()]
        return best

    @property
    def step_size(self) -> float | None:
        """The typical size of a mutation, where the algorithm adapts one."""
        return None

    def state(self) -> State:
        return {name: np.array(getattr(self, name)) for name in self.SAVED}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for name in self.SAVED:
            setattr(self, name, state[name].copy() if state[name].ndim else state[name].item())


class Method(Choice, frozen=True):
    """An algorithm's table in an experiment file."""

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        raise NotImplementedError

    def candidates(self, generation: int) -> int | None:
        """How many a generation has at most, where the settings alone tell."""
        return getattr(self, "population", None)


def best_first(fitness: Fitness, count: int | None = None) -> NDArray[np.intp]:
    """The best `count`, or all. Ties keep their order."""
    if count and len(fitness) > 256 + 2 * count:  # sorting the rest would be wasted
        contenders = np.flatnonzero(fitness >= np.partition(fitness, -count)[-count])
        return contenders[np.argsort(-fitness[contenders], kind="stable")[:count]]
    return np.argsort(-fitness, kind="stable")[:count]


def pick(rng: np.random.Generator, choices: int, count: int) -> NDArray[np.intp]:
    """`count` whole numbers below `choices`. For a few, this is quicker than `rng.integers`."""
    return (rng.random(count) * choices).astype(np.intp)
