"""The evolution strategy of Salimans and others (2017), for networks too big for CMA-ES.

Opposite pairs of mutations around one genome estimate the slope of fitness, and Adam (Kingma and
Ba 2015) climbs it. Time and memory grow only in proportion to the number of genes.
"""

from typing import Annotated

import numpy as np

from ..base.settings import Population, about
from .base import Algorithm, Fitness, Genomes, Layout, Method
from .noise import add_noise

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # Adam's


class OpenAiEsSettings(Method, frozen=True, tag="openai-es"):
    population: Population = 40
    step_size: Annotated[float, about("the mutations' deviation", ge=1e-9, le=1e3)] = 0.2
    learning_rate: Annotated[
        float, about("about how far a gene can move in a generation", gt=0, le=1e3)
    ] = 0.1
    weight_decay: Annotated[float, about("pulls each gene towards 0", ge=0, le=1)] = 0.0

    def __post_init__(self) -> None:
        if self.population % 2:
            raise ValueError(
                f"openai-es tries opposite pairs, so its population is even: use "
                f"{self.population - 1} or {self.population + 1}"
            )

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        return OpenAiEs(self, layout, rng)


class OpenAiEs(Algorithm):
    SAVED = (*Algorithm.SAVED, "mean", "slope", "squared_slope", "updates")

    def __init__(
        self, settings: OpenAiEsSettings, layout: Layout, rng: np.random.Generator
    ) -> None:
        super().__init__(layout, rng)
        self._settings = settings
        self.mean: Genomes = layout.first(rng, 1)[0]
        self.slope, self.squared_slope = np.zeros((2, layout.size))  # moving averages
        self.updates = 0

    def ask(self) -> Genomes:
        mutations = np.zeros((self._settings.population // 2, self.layout.size))
        add_noise(self.rng, mutations, self._settings.step_size)
        genomes = np.empty((self._settings.population, self.layout.size))
        np.add(self.mean, mutations, out=genomes[0::2])
        np.subtract(self.mean, mutations, out=genomes[1::2])
        return genomes

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        super().tell(genomes, fitness)
        settings, ranks = self._settings, centred_ranks(fitness)
        # Unlike `@`, einsum rounds alike on any number of threads.
        slope = np.einsum("i,ij->j", ranks[0::2] - ranks[1::2], genomes[0::2] - self.mean)
        slope = slope / (len(fitness) * settings.step_size) - settings.weight_decay * self.mean

        self.updates += 1
        self.slope = BETA_1 * self.slope + (1 - BETA_1) * slope
        self.squared_slope = BETA_2 * self.squared_slope + (1 - BETA_2) * slope * slope
        direction = self.slope / (1 - BETA_1**self.updates)
        scale = np.sqrt(self.squared_slope / (1 - BETA_2**self.updates)) + EPSILON
        self.mean = self.mean + settings.learning_rate * direction / scale

    @property
    def champion(self) -> Genomes:
        return self.mean


def centred_ranks(fitness: Fitness) -> Fitness:
    """From -0.5 for the worst to 0.5 for the best. Ties share a rank, so a plateau has no slope."""
    ordered = np.sort(fitness)
    ranks = (ordered.searchsorted(fitness, "left") + ordered.searchsorted(fitness, "right") - 1) / 2
    return ranks / (len(fitness) - 1) - 0.5
