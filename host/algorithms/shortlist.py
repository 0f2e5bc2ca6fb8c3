"""Pick among a few given genomes by successive halving."""

import math
from collections.abc import Iterator
from typing import Annotated, ClassVar

import numpy as np

from ..base.settings import about
from .base import Algorithm, Fitness, Genomes, Layout, Method, best_first


class ShortlistSettings(Method, frozen=True, tag="shortlist"):
    OFFERED: ClassVar[bool] = False

    genomes: Annotated[tuple[tuple[float, ...], ...], about("the candidates", max_length=1024)] = ()

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        if {len(genome) for genome in self.genomes} != {layout.size}:
            raise ValueError(f"algorithm.genomes: give one or more lists of {layout.size} genes")
        return Shortlist(np.array(self.genomes), layout, rng)

    def candidates(self, generation: int) -> int:
        return math.ceil(len(self.genomes) * 0.5 ** (generation - 1)) or 1

    def objections_to_start(self, start: Genomes) -> Iterator[str]:
        yield "start_from has no effect on a shortlist, which tries only algorithm.genomes"


class Shortlist(Algorithm):
    """Each generation tries the better half again. Fitness is the mean of all a genome's tries."""

    SAVED = (*Algorithm.SAVED, "rounds")

    def __init__(self, genomes: Genomes, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(layout, rng)
        self._genomes, self.rounds = genomes, 0

    def ask(self) -> Genomes:
        return self.population[self._better_half()] if self.rounds else self._genomes

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        if self.rounds:
            fitness = (self.fitness[self._better_half()] * self.rounds + fitness) / (
                self.rounds + 1
            )
        super().tell(genomes, fitness)
        self.rounds += 1

    def _better_half(self) -> list[int]:
        return list(best_first(self.fitness)[: (len(self.fitness) + 1) // 2])
