"""The canonical genetic algorithm, which Salomon compares with his ES (2.1, 4.3)."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from ..base.settings import Population, about
from .base import Algorithm, Fitness, Genomes, Layout, Method, best_first, pick


class GaSettings(Method, frozen=True, tag="ga"):
    population: Population = 80
    elites: Annotated[int, about("best ones copied unchanged, and tried again", ge=0)] = 1
    selection: Annotated[
        Literal["roulette", "ranking", "truncation"], about("how parents are drawn")
    ] = "roulette"
    truncation: Annotated[float, about("share that breeds under truncation", gt=0, le=1)] = 0.2
    crossover: Annotated[Literal["one-point", "two-point", "uniform"], about("its kind")] = (
        "one-point"
    )
    crossover_rate: Annotated[float, about("chance that a pair is crossed", ge=0, le=1)] = 0.6
    mutation_rate: (
        Annotated[float, about("chance for each gene or bit; unset, 1/n", ge=0, le=1)] | None
    ) = None
    mutation_size: Annotated[float, about("a real gene moves by up to this", ge=0, le=1e3)] = 0.5
    coding: Annotated[
        Literal["real", "bits", "gray"], about("of each gene; bits is plain binary")
    ] = "real"
    bits: Annotated[int, about("for each bit-coded gene", ge=2, le=32)] = 16
    gene_limit: Annotated[float, about("bit-coded genes span ± this", gt=0, le=1e6)] = 4.0

    def __post_init__(self) -> None:
        if self.elites >= self.population:
            raise ValueError(f"elites must be fewer than the population ({self.population})")

    def objections(self) -> Iterator[str]:
        if self.selection != "truncation":
            yield from self._unused(f'with selection = "{self.selection}"', "truncation")
        other_coding = ("bits", "gene_limit") if self.coding == "real" else ("mutation_size",)
        yield from self._unused(f'with coding = "{self.coding}"', *other_coding)
        if self.crossover_rate == 0:
            yield from self._unused("with crossover_rate = 0", "crossover")
        yield from self._unused_beside_zero("mutation_rate", "mutation_size")

    def objections_to_start(self, start: Genomes) -> Iterator[str]:
        if self.coding != "real" and (largest := np.abs(start).max()) > self.gene_limit:
            yield (
                f"start_from has a gene of size {largest:.3g}, which bit coding would cut to "
                f"{self.gene_limit:g}; raise algorithm.gene_limit"
            )

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        return GeneticAlgorithm(self, layout, rng)


class GeneticAlgorithm(Algorithm):
    def __init__(self, settings: GaSettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(layout, rng)
        self._settings = settings
        self._bits = 1 if settings.coding == "real" else settings.bits  # loci for each gene
        self._resolution = 2 * settings.gene_limit / (2**settings.bits - 1)

    def ask(self) -> Genomes:
        settings, rng = self._settings, self.rng
        if not len(self.fitness):
            first = self.layout.first(rng, settings.population)
            return first if settings.coding == "real" else self._decode(self._encode(first))
        count = settings.population - settings.elites
        pairs = (count + 1) // 2
        parents = self.population[self._select(2 * pairs)]
        if settings.coding != "real":
            parents = self._encode(parents)
        mothers, fathers = parents[:pairs], parents[pairs:]
        crossed = self._crossed_loci(pairs, parents.shape[1])
        children = np.concatenate(
            [np.where(crossed, fathers, mothers), np.where(crossed, mothers, fathers)]
        )[:count]

        rate = 1 / children.shape[1] if settings.mutation_rate is None else settings.mutation_rate
        mutated = rng.random(children.shape) < rate
        if settings.coding != "real":
            children = self._decode(np.abs(children - mutated))
        else:
            children[mutated] += rng.uniform(-1, 1, mutated.sum()) * settings.mutation_size
        elites = self.population[best_first(self.fitness, settings.elites)]
        return np.concatenate([elites, children])

    def _select(self, count: int) -> NDArray[np.intp]:
        size = len(self.fitness)
        if self._settings.selection == "truncation":
            breeders = max(1, round(self._settings.truncation * size))
            return best_first(self.fitness)[pick(self.rng, breeders, count)]
        shares: Fitness = self.fitness - self.fitness.min()
        if self._settings.selection == "ranking":
            shares[best_first(self.fitness)] = np.arange(size, 0, -1)
        return self.rng.choice(size, count, p=shares / shares.sum() if shares.any() else None)

    def _crossed_loci(self, pairs: int, length: int) -> NDArray[np.bool_]:
        rng, kind = self.rng, self._settings.crossover
        if kind == "uniform":
            crossed = rng.random((pairs, length)) < 0.5
        else:
            crossed = np.zeros((pairs, length), bool)
            for _ in range(1 if kind == "one-point" else 2):
                crossed ^= np.arange(length) > pick(rng, length - 1, pairs)[:, None]
        crossed &= rng.random((pairs, 1)) < self._settings.crossover_rate
        return crossed

    def _encode(self, genomes: Genomes) -> Genomes:
        """The most significant bit first."""
        levels = np.rint((genomes + self._settings.gene_limit) / self._resolution)
        levels = levels.clip(0, 2**self._bits - 1).astype(np.int64)
        if self._settings.coding == "gray":
            levels ^= levels >> 1
        bits = (levels[..., None] >> np.arange(self._bits)[::-1]) & 1
        return np.asarray(bits.reshape(len(genomes), -1), np.float64)

    def _decode(self, bits: Genomes) -> Genomes:
        bits = bits.reshape(len(bits), -1, self._bits)
        if self._settings.coding == "gray":
            bits = bits.cumsum(axis=2) % 2
        levels = bits @ 2.0 ** np.arange(self._bits)[::-1]
        return np.asarray(levels * self._resolution - self._settings.gene_limit)
