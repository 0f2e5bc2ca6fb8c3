"""The (μ,λ) and (μ+λ) evolution strategies, with Salomon's (3,6)-ES as the default."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np

from ...fastcore import mutate, recombine
from ..base.settings import Population, about
from .base import Algorithm, Fitness, Genomes, Layout, Method, best_first, pick

# Where outputs saturate, nothing selects on the step size, and it would drift to overflow.
STEP_SIZE_RANGE = (1e-12, 1e3)


class SelfAdaptive(Method, frozen=True):
    population: Population = 6
    parents: Annotated[int, about("μ: how many of the best breed", ge=1)] = 3
    plus: Annotated[bool, about("(μ+λ): parents compete with their offspring")] = False
    step_size: Annotated[float, about("the first mutations' deviation", gt=0, le=1e3)] = 0.5

    def __post_init__(self) -> None:
        if self.parents > self.population:
            raise ValueError(
                f"parents ({self.parents}) cannot outnumber the population ({self.population})"
            )


class EsSettings(SelfAdaptive, frozen=True, tag="es"):
    step_sizes: Annotated[Literal["one", "per-gene"], about("for each individual")] = "one"
    recombination: Annotated[
        Literal["mixed", "none", "uniform", "intermediate"],
        about("mixed gives a third of the offspring to each of the others"),
    ] = "mixed"

    def objections(self) -> Iterator[str]:
        if self.parents == 1 and self.recombination != "none":
            yield from self._unused("with parents = 1", "recombination")

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        return EvolutionStrategy(self, layout, rng)


class SelfAdaptiveSearch(Algorithm):
    """Selection among individuals that carry their own strategy, the step sizes first."""

    SAVED = (*Algorithm.SAVED, "strategy")

    def __init__(
        self, settings: SelfAdaptive, layout: Layout, rng: np.random.Generator, first: Genomes
    ) -> None:
        super().__init__(layout, rng)
        self._selection, self._first_strategy = settings, first
        self.strategy = self._asked_strategy = np.empty((0, len(first)))

    def vary(self, parents: Genomes, strategy: Genomes) -> tuple[Genomes, Genomes]:
        """A generation of offspring, and their strategies."""
        raise NotImplementedError

    def ask(self) -> Genomes:
        count = self._selection.population
        if not len(self.fitness):
            self._asked_strategy = np.tile(self._first_strategy, (count, 1))
            return self.layout.first(self.rng, count)
        best = best_first(self.fitness, self._selection.parents)
        offspring, self._asked_strategy = self.vary(self.population[best], self.strategy[best])
        return offspring

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        strategy = self._asked_strategy
        if self._selection.plus:  # offspring come first, so that they win ties
            best = best_first(self.fitness, self._selection.parents)
            genomes = np.concatenate([genomes, self.population[best]])
            fitness = np.concatenate([fitness, self.fitness[best]])
            strategy = np.concatenate([strategy, self.strategy[best]])
        self.population, self.fitness, self.strategy = genomes, fitness, strategy


class EvolutionStrategy(SelfAdaptiveSearch):
    def __init__(self, settings: EsSettings, layout: Layout, rng: np.random.Generator) -> None:
        step_count = layout.size if settings.step_sizes == "per-gene" else 1
        super().__init__(settings, layout, rng, np.full(step_count, settings.step_size))
        kinds = ["none", "uniform", "intermediate"]
        if settings.recombination != "mixed":
            kinds = [settings.recombination]
        kind = np.resize(kinds, settings.population)
        self._mixing = 0.5 * np.array([kind == "intermediate", kind == "uniform"])

    def vary(self, parents: Genomes, strategy: Genomes) -> tuple[Genomes, Genomes]:
        rng, count, genes = self.rng, self._mixing.shape[1], self.layout.size
        pool = np.concatenate([parents, strategy], axis=1)
        first = pick(rng, len(pool), count)
        second = (first - 1 - pick(rng, len(pool) - 1, count)) % len(pool)  # another one
        children = rng.random((count, pool.shape[1]))
        recombine(pool, np.array([first, second]), self._mixing, children)

        if strategy.shape[1] == 1:
            change = rng.normal(0, genes**-0.5, (count, 1))
        else:  # Schwefel's learning rates
            change = rng.normal(0, (2 * genes) ** -0.5, (count, 1))
            change = change + rng.normal(0, (2 * genes**0.5) ** -0.5, (count, genes))
        step_sizes = bounded_step_sizes(children[:, genes:] * np.exp(change))
        offspring = rng.standard_normal((count, genes))
        mutate(children[:, :genes], step_sizes, offspring)
        return offspring, step_sizes

    @property
    def step_size(self) -> float:
        return float(self.strategy.sum()) / self.strategy.size


def bounded_step_sizes(step_sizes: Genomes) -> Genomes:
    bounded: Genomes = np.minimum(np.maximum(step_sizes, STEP_SIZE_RANGE[0]), STEP_SIZE_RANGE[1])
    return bounded
