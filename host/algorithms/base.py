"""What every algorithm offers, and all that it may know of a controller."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from ..base.settings import Choice

Genomes = NDArray[np.float64]  # (candidates, genes), or one row of that
Fitness = NDArray[np.float64]
Measures = dict[str, NDArray[np.float64]]  # by name, one value for each candidate
State = dict[str, NDArray[Any]]

SAVED_NONE = np.empty(0, "V1")  # stands for None, which NumPy saves only by pickling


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
    is_bias: NDArray[np.bool_] | None = None  # for each gene, before any rotation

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

    One that needs more than fitness names it in `wanted_measures`, and finds it in `measures`
    when `tell` is called.
    """

    SAVED: ClassVar[tuple[str, ...]] = ("population", "fitness")
    wanted_measures: tuple[str, ...] = ()

    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        self.layout, self.rng = layout, rng
        self.population: Genomes = np.empty((0, layout.size))  # as `tell` left it
        self.fitness: Fitness = np.empty(0)
        self.measures: Measures = {}  # of the candidates that `ask` last returned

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

    @property
    def diversity(self) -> float:
        """The genes' standard deviation across the population."""
        spread = self.population - np.einsum("ij->j", self.population) / len(self.fitness)
        return math.sqrt(np.vdot(spread, spread) / spread.size)

    def figures(self) -> dict[str, float]:
        """Further numbers for the line of history of the generation just told."""
        return {}

    def state(self) -> State:
        return {name: self._saved_form(name) for name in self._saved_names()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for name in self._saved_names():
            if name in state:
                setattr(self, name, _restored(state[name]))
            elif name in self.SAVED:
                raise InputError(
                    f"{type(self).__name__}.SAVED names {name!r}, which this run did not save; "
                    "resume it with the algorithm that began it"
                )

    def _saved_names(self) -> tuple[str, ...]:
        if not isinstance(self.SAVED, tuple | list):
            raise InputError(
                f"{type(self).__name__}.SAVED is {self.SAVED!r}; make it a tuple of attributes' "
                'names, such as ("mean",)'
            )
        return tuple(dict.fromkeys((*Algorithm.SAVED, *self.SAVED)))

    def _saved_form(self, name: str) -> NDArray[Any]:
        owner = type(self).__name__
        if not hasattr(self, name):
            raise InputError(f"{owner}.SAVED names {name!r}; set that attribute in __init__")
        if (value := getattr(self, name)) is None:
            return SAVED_NONE
        # A list would come back as an array, on which `+` and `append` mean something else.
        if isinstance(value, np.ndarray | np.generic | int | float | str):
            array = np.array(value)
            if not array.dtype.hasobject:
                return array
        raise InputError(
            f"{owner}.{name} cannot be saved: this {type(value).__name__} would not come back as "
            "it was. An attribute in SAVED holds a NumPy array of numbers, a number, text or None."
        )


def _restored(array: NDArray[Any]) -> Any:
    if array.dtype == SAVED_NONE.dtype:
        return None
    if array.ndim:
        return array.copy("K")  # BLAS rounds by the memory order
    return array[()] if array.dtype in (np.float16, np.float32) else array.item()


class Method(Choice, frozen=True):
    """An algorithm's table in an experiment file."""

    ON_A_GRID: ClassVar[bool] = False  # its population fills a square, row by row

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        raise NotImplementedError

    def candidates(self, generation: int) -> int | None:
        """How many a generation has at most, where the settings alone tell."""
        return getattr(self, "population", None)

    @property
    def wanted_measures(self) -> tuple[str, ...]:
        """Those of the algorithm that `build` makes."""
        return ()

    def objections(self) -> Iterator[str]:
        """Why a setting would have no effect. New input is refused for these; stored runs open."""
        return iter(())

    def objections_to_start(self, start: Genomes) -> Iterator[str]:
        """Likewise, why the search could not begin from this genome."""
        return iter(())

    def _unused(self, reason: str, *keys: str) -> Iterator[str]:
        """An objection to each of these keys that is not at its default."""
        defaults = type(self)()
        for key in keys:
            if getattr(self, key) != getattr(defaults, key):
                yield f"algorithm.{key} has no effect {reason}; change one of the two"

    def _unused_beside_zero(self, first: str, second: str) -> Iterator[str]:
        """For two keys of which either, at zero, switches off both."""
        for zero, other in (first, second), (second, first):
            if getattr(self, zero) == 0 and getattr(self, other):
                yield from self._unused(f"with {zero} = 0", other)


def best_first(fitness: Fitness, count: int | None = None) -> NDArray[np.intp]:
    """The best `count`, or all. Ties keep their order."""
    if count and len(fitness) > 256 + 2 * count:  # sorting the rest would be wasted
        contenders = np.flatnonzero(fitness >= np.partition(fitness, -count)[-count])
        return contenders[np.argsort(-fitness[contenders], kind="stable")[:count]]
    return (-fitness).argsort(kind="stable")[:count]


def pick(rng: np.random.Generator, choices: int, count: int) -> NDArray[np.intp]:
    """`count` whole numbers below `choices`. For a few, this is quicker than `rng.integers`."""
    return (rng.random(count) * choices).astype(np.intp)
