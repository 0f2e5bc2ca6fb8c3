"""A controller: a network, and how a genome becomes its weights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...fastcore import Input, Network, Wiring, express
from ...fastcore.network import MAX_WEIGHT
from ..algorithms import Genomes, Layout

Weights = NDArray[np.float32]


class Terminals(NamedTuple):
    """Both ends of a controller, as its task wires them."""

    inputs: tuple[Input, ...]
    readings_text: str  # what the readings are, in words
    whole_readings: bool
    top_speed: float  # an output of 1 asks for this
    speed_unit: str
    whole_speeds: bool  # and so dithered
    period_ms: int
    largest_readings: tuple[float, ...] = ()  # in size, for each input; empty: their divisors

    @property
    def mirrored(self) -> tuple[int, ...]:
        """For each input, the same one on the robot's other side."""
        return tuple(each.mirror for each in self.inputs)


@dataclass(frozen=True)
class Controller:
    network: Network
    layout: Layout
    gene_of_weight: NDArray[np.intp]
    connection_cost: float = 0.0  # in selection
    start_is_averaged: bool = False  # weights that share a gene differed in the ancestor

    def express(self, genomes: Genomes) -> Weights:
        """Each genome's weights, in the order that `Network` gives."""
        if self.layout.rotation is not None:
            genomes = genomes @ self.layout.rotation.T
        count = len(self.gene_of_weight)
        weights: Weights = np.empty((*genomes.shape[:-1], count), np.float32)
        rows = np.atleast_2d(np.asarray(genomes, np.float64))
        express(rows, self.gene_of_weight, MAX_WEIGHT, weights.reshape(-1, count))
        if self.layout.growth is not None:
            weights *= genomes[..., count:] > 0
        return weights

    def objections(self) -> Iterator[str]:
        """New input is refused for these. Stored runs may have them."""
        if self.start_is_averaged:
            yield (
                "start_from has a controller whose wheels do not mirror each other, and a "
                "symmetric one cannot begin from it; set controller.symmetric = false"
            )

    def starting_from(self, network: Network, weights: Genomes) -> "Controller":
        """This controller, set to begin from another's weights. Shared genes take their mean."""
        mine = self.network
        if network != mine:
            built_in = type(network) is type(mine) is Network  # neither is a policy
            same_kind = built_in and network.wiring == mine.wiring == Wiring.SHORTCUT
            if not (same_kind and network.inputs == mine.inputs and network.hidden <= mine.hidden):
                raise ValueError(
                    f"a {describe(network)} cannot become a {describe(mine)}; "
                    "give both runs the same controller and sensors"
                )
            neurons = np.split(weights, np.cumsum(network.neuron_sizes)[:-1])
            neurons[-2:-2] = [np.zeros(0)] * (mine.hidden - network.hidden)
            weights = np.concatenate(
                [
                    np.pad(n, (0, size - len(n)))
                    for n, size in zip(neurons, mine.neuron_sizes, strict=True)
                ]
            )
        genome = np.bincount(self.gene_of_weight, weights) / np.bincount(self.gene_of_weight)
        averaged = not np.array_equal(genome[self.gene_of_weight], weights)
        if (growth := self.layout.growth) is not None:
            used = genome != 0
            units = np.union1d(growth.source_unit[used], growth.target_unit[used])
            biases = growth.is_bias & np.isin(growth.target_unit, [-1, *units])
            genome = np.concatenate([genome, used | biases])
        if self.layout.rotation is not None:
            genome = genome @ self.layout.rotation
        return replace(self, layout=replace(self.layout, start=genome), start_is_averaged=averaged)

    def rotated(self, rng: np.random.Generator) -> "Controller":
        """The same controller, searched along random orthogonal axes (Salomon 2.3)."""
        q, r = np.linalg.qr(rng.standard_normal((self.layout.size, self.layout.size)))
        return replace(self, layout=replace(self.layout, rotation=q * np.sign(np.diag(r))))


def describe(network: Network) -> str:
    if genes := getattr(network, "genes", 0):
        return f"policy of {network.inputs} inputs and {genes} genes"
    kind = network.wiring.name.lower().replace("_", "-")
    hidden = f"{network.hidden} hidden units"
    if network.wiring == Wiring.FEED_FORWARD:
        layers = (f"{len(layer.units)} {layer.activation.name.lower()}" for layer in network.layers)
        hidden = f"layers of {', '.join(layers)}"
    return f"{kind} network of {network.inputs} inputs and {hidden}"


def connection_counts(network: Network, weights: Weights) -> NDArray[np.intp]:
    """How many weights are in use, biases aside."""
    biases = np.cumsum([0, *network.neuron_sizes[:-1]])
    counts: NDArray[np.intp] = np.count_nonzero(np.delete(weights, biases, axis=-1), axis=-1)
    return counts
