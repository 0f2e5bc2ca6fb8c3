"""Controllers: how a genome becomes a network's weights."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...fastcore import Network, Wiring
from ...fastcore.network import MAX_HIDDEN, MAX_SWEEPS, MAX_WEIGHT
from ..algorithms import Genomes, Growth, Layout
from ..base.settings import Choice, about

Weights = NDArray[np.float32]
Hidden = Annotated[int, about("hidden units", ge=1, le=MAX_HIDDEN)]

# Salomon's first weights and biases (section 4), and FREVO's.
SALOMON_WEIGHTS, SALOMON_BIASES = (-0.5, 0.0), (0.0, 0.1)
FREVO_GENES = (-2.0, 2.0)


class Senses(NamedTuple):
    """What a task offers a controller."""

    mirrored: tuple[int, ...]  # for each input, the same one on the robot's other side


@dataclass(frozen=True)
class Controller:
    network: Network
    layout: Layout
    gene_of_weight: NDArray[np.intp]

    def express(self, genomes: Genomes) -> Weights:
        """Each genome's weights, in the order that `Network` gives."""
        if self.layout.rotation is not None:
            genomes = genomes @ self.layout.rotation.T
        genes = np.minimum(np.maximum(genomes, -MAX_WEIGHT), MAX_WEIGHT).astype(np.float32)
        weights: Weights = genes.take(self.gene_of_weight, axis=-1)
        if self.layout.growth is not None:
            weights *= genomes[..., weights.shape[-1] :] > 0
        return weights

    def starting_from(self, network: Network, weights: Genomes) -> "Controller":
        """This controller, set to begin from another's weights. Shared genes take their mean."""
        mine = self.network
        if network != mine:
            same_kind = network.wiring == mine.wiring == Wiring.SHORTCUT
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
        if (growth := self.layout.growth) is not None:
            used = genome != 0
            units = np.union1d(growth.source_unit[used], growth.target_unit[used])
            biases = growth.is_bias & np.isin(growth.target_unit, [-1, *units])
            genome = np.concatenate([genome, used | biases])
        if self.layout.rotation is not None:
            genome = genome @ self.layout.rotation
        return replace(self, layout=replace(self.layout, start=genome))

    def rotated(self, rng: np.random.Generator) -> "Controller":
        """The same controller, searched along random orthogonal axes (Salomon 2.3)."""
        q, r = np.linalg.qr(rng.standard_normal((self.layout.size, self.layout.size)))
        return replace(self, layout=replace(self.layout, rotation=q * np.sign(np.diag(r))))


def describe(network: Network) -> str:
    kind = network.wiring.name.lower()
    return f"{kind} network of {network.inputs} inputs and {network.hidden} hidden units"


def _one_gene_each(
    network: Network, weights: tuple[float, float], biases: tuple[float, float]
) -> Controller:
    neuron = np.repeat(np.arange(network.hidden + 2), network.neuron_sizes)
    is_bias = np.diff(neuron, prepend=-1) > 0
    low, high = np.where(is_bias[:, None], biases, weights).T
    return Controller(network, Layout(low, high, neuron), np.arange(network.weight_count))


class BraitenbergSettings(Choice, frozen=True, tag="braitenberg"):
    symmetric: Annotated[bool, about("the right wheel mirrors the left: half the genes")] = True

    def build(self, senses: Senses) -> Controller:
        network = Network(Wiring.SHORTCUT, len(senses.mirrored))
        free = _one_gene_each(network, SALOMON_WEIGHTS, SALOMON_BIASES)
        if not self.symmetric:
            return free
        genes = np.arange(1 + network.inputs)
        # Its one neuron would leave crossover nothing to do, so each gene counts as a neuron.
        layout = Layout(free.layout.low[genes], free.layout.high[genes], genes)
        return Controller(network, layout, np.concatenate([genes, [0], np.add(senses.mirrored, 1)]))


class ThreeLayerSettings(Choice, frozen=True, tag="three-layer"):
    hidden: Hidden = 2

    def build(self, senses: Senses) -> Controller:
        network = Network(Wiring.LAYERED, len(senses.mirrored), self.hidden)
        return _one_gene_each(network, FREVO_GENES, FREVO_GENES)


class FullyConnectedSettings(Choice, frozen=True, tag="fully-connected"):
    hidden: Annotated[int, about("hidden units", ge=0, le=MAX_HIDDEN)] = 2
    sweeps: Annotated[int, about("updates in each control step", ge=1, le=MAX_SWEEPS)] = 2

    def build(self, senses: Senses) -> Controller:
        network = Network(Wiring.RECURRENT, len(senses.mirrored), self.hidden, self.sweeps)
        return _one_gene_each(network, FREVO_GENES, FREVO_GENES)


class LeakySettings(Choice, frozen=True, tag="leaky"):
    hidden: Annotated[
        int,
        about("hidden units; time constants of 4, 16 and 64 steps in turn", ge=1, le=MAX_HIDDEN),
    ] = 3

    def build(self, senses: Senses) -> Controller:
        network = Network(Wiring.LEAKY, len(senses.mirrored), self.hidden)
        return _one_gene_each(network, FREVO_GENES, FREVO_GENES)


class GrowingSettings(Choice, frozen=True, tag="growing"):
    capacity: Annotated[int, about("most hidden units that can grow", ge=1, le=MAX_HIDDEN)] = 4
    connection_cost: Annotated[
        float, about("fitness that each connection costs in selection", ge=0)
    ] = 0.0

    def build(self, senses: Senses) -> Controller:
        """At first it is the unconstrained Braitenberg controller."""
        network = Network(Wiring.SHORTCUT, len(senses.mirrored), self.capacity)
        full = _one_gene_each(network, SALOMON_WEIGHTS, SALOMON_BIASES)
        source = np.concatenate([[-1, *sources] for sources in network.sources])
        neuron = full.layout.neuron
        growth = Growth(
            source_unit=np.maximum(source - network.inputs, -1),
            target_unit=np.where(neuron < self.capacity, neuron, -1),
            is_bias=source < 0,
        )
        on = (growth.source_unit < 0) & (growth.target_unit < 0)
        low, high = (
            np.concatenate([end * on, on], dtype=np.float64)
            for end in (full.layout.low, full.layout.high)
        )
        return replace(full, layout=Layout(low, high, np.tile(neuron, 2), growth=growth))


def connection_counts(network: Network, weights: Weights) -> NDArray[np.intp]:
    """How many weights are in use, biases aside."""
    biases = np.cumsum([0, *network.neuron_sizes[:-1]])
    counts: NDArray[np.intp] = np.count_nonzero(np.delete(weights, biases, axis=-1), axis=-1)
    return counts


ControllerSettings = (
    BraitenbergSettings
    | ThreeLayerSettings
    | FullyConnectedSettings
    | LeakySettings
    | GrowingSettings
)
