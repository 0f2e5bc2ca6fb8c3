"""Salomon's section 5: an ES whose offspring add and remove units and connections.

The four rates are inherited and varied like the step size. Ours, where the paper is silent: a
rate is the chance that an offspring makes one such change, a new connection starts at a mutation
from zero, a new unit has one connection in and one out, and there is no recombination.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..base.settings import about
from .base import Algorithm, Genomes, Layout, pick
from .es import SelfAdaptive, SelfAdaptiveSearch, bounded_step_sizes

RATE_RANGE = (0.02, 0.9)  # the floor keeps every kind of change possible
RATE_LEARNING = 0.3

Switches = NDArray[np.bool_]


class GrowingEsSettings(SelfAdaptive, frozen=True, tag="growing-es"):
    rate: Annotated[
        float, about("first chance of adding or removing a unit or a connection", ge=0.02, le=0.9)
    ] = 0.2

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        return GrowingStrategy(self, layout, rng)


class GrowingStrategy(SelfAdaptiveSearch):
    def __init__(
        self, settings: GrowingEsSettings, layout: Layout, rng: np.random.Generator
    ) -> None:
        super().__init__(
            settings, layout, rng, np.array([settings.step_size, *[settings.rate] * 4])
        )
        if layout.growth is None:
            raise ValueError("growing-es needs the growing controller")
        self._growth, self._count = layout.growth, settings.population
        self._unit_switches = np.flatnonzero(
            layout.growth.is_bias & (layout.growth.target_unit >= 0)
        )

    def vary(self, parents: Genomes, strategy: Genomes) -> tuple[Genomes, Genomes]:
        rng, growth = self.rng, self._growth
        chosen = pick(rng, len(parents), self._count)
        weights, switches = np.split(parents[chosen], 2, axis=1)
        on = switches > 0
        genes_in_use = on.sum(axis=1, keepdims=True)
        step_sizes = bounded_step_sizes(
            strategy[chosen, :1] * np.exp(rng.normal(0, genes_in_use**-0.5))
        )
        rates = strategy[chosen, 1:] * np.exp(rng.normal(0, RATE_LEARNING, (self._count, 4)))
        rates = rates.clip(*RATE_RANGE)
        drop_unit, drop_link, add_link, add_unit = (rng.random(rates.shape) < rates).T

        is_unit = growth.is_bias & (growth.target_unit >= 0)
        on &= ~self._one_of(on & is_unit, drop_unit)
        on &= self._between_live_units(on)
        on &= ~self._one_of(on & ~growth.is_bias, drop_link)
        on |= self._one_of(~on & ~growth.is_bias & self._between_live_units(on), add_link)
        born = self._one_of(~on & is_unit, add_unit)
        on |= born
        unit = np.where(born, growth.target_unit, -2).max(axis=1, keepdims=True)
        on |= self._one_of((growth.target_unit == unit) & ~growth.is_bias, add_unit)
        on |= self._one_of(growth.source_unit == unit, add_unit)

        weights = (weights + step_sizes * rng.standard_normal(weights.shape)) * on
        return np.concatenate([weights, on], axis=1), np.concatenate([step_sizes, rates], axis=1)

    def _one_of(self, candidates: Switches, wanted: Switches) -> Switches:
        """In each wanted row, one of its candidates at random."""
        draws, winners = self.rng.random(candidates.shape), np.zeros_like(candidates)
        tickets = np.where(candidates[wanted], draws[wanted], -1)
        winners[wanted] = (tickets == tickets.max(axis=1, keepdims=True)) & (tickets >= 0)
        return winners

    def _between_live_units(self, on: Switches) -> Switches:
        # The added last column is read for -1: inputs and outputs always live.
        live = np.pad(on[:, self._unit_switches], ((0, 0), (0, 1)), constant_values=True)
        both: Switches = live[:, self._growth.source_unit] & live[:, self._growth.target_unit]
        return both

    @property
    def step_size(self) -> float:
        return float(self.strategy[:, 0].mean())
