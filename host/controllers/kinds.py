"""The controllers that an experiment can name."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from ...fastcore import Activation, Network, Wiring
from ...fastcore.network import MAX_HIDDEN, MAX_LAYERS, MAX_SWEEPS
from ..algorithms import Growth, Layout
from ..base.settings import Choice, about
from .controller import Controller, Terminals
from .policy import PolicySettings

Hidden = Annotated[int, about("hidden units", ge=1, le=MAX_HIDDEN)]

# Salomon's first weights and biases (section 4), and FREVO's.
SALOMON_WEIGHTS, SALOMON_BIASES = (-0.5, 0.0), (0.0, 0.1)
FREVO_GENES = (-2.0, 2.0)


def _one_gene_each(
    network: Network, weights: tuple[float, float], biases: tuple[float, float]
) -> Controller:
    neuron = np.repeat(np.arange(network.hidden + 2), network.neuron_sizes)
    is_bias = np.diff(neuron, prepend=-1) > 0
    low, high = np.where(is_bias[:, None], biases, weights).T
    return Controller(
        network, Layout(low, high, neuron, is_bias=is_bias), np.arange(network.weight_count)
    )


class BraitenbergSettings(Choice, frozen=True, tag="braitenberg"):
    symmetric: Annotated[bool, about("the right wheel mirrors the left: half the genes")] = True

    def build(self, terminals: Terminals) -> Controller:
        network = Network(Wiring.SHORTCUT, len(terminals.inputs))
        free = _one_gene_each(network, SALOMON_WEIGHTS, SALOMON_BIASES)
        if not self.symmetric:
            return free
        genes = np.arange(1 + network.inputs)
        # Its one neuron would leave crossover nothing to do, so each gene counts as a neuron.
        layout = Layout(free.layout.low[genes], free.layout.high[genes], genes, is_bias=genes == 0)
        return Controller(
            network, layout, np.concatenate([genes, [0], np.add(terminals.mirrored, 1)])
        )


class ThreeLayerSettings(Choice, frozen=True, tag="three-layer"):
    hidden: Hidden = 2

    def build(self, terminals: Terminals) -> Controller:
        network = Network(Wiring.LAYERED, len(terminals.inputs), self.hidden)
        return _one_gene_each(network, FREVO_GENES, FREVO_GENES)


class FeedForwardSettings(Choice, frozen=True, tag="feed-forward"):
    layers: Annotated[
        tuple[Hidden, ...], about("the units in each hidden layer", max_length=MAX_LAYERS - 1)
    ] = (8,)
    activation: Annotated[Literal["tanh", "relu", "sigmoid", "clip"], about("of hidden units")] = (
        "tanh"
    )
    output_activation: Annotated[Literal["tanh", "sigmoid", "clip"], about("of the wheels")] = (
        "tanh"
    )

    def __post_init__(self) -> None:
        if sum(self.layers) > MAX_HIDDEN:
            raise ValueError(f"layers add up to {sum(self.layers)}, and the limit is {MAX_HIDDEN}")
        if not self.layers and self.activation != "tanh":
            raise ValueError(
                'with no hidden layers, activation has no effect: leave it at "tanh", and choose '
                "output_activation"
            )

    def build(self, terminals: Terminals) -> Controller:
        """Biases start at 0, and weights at a variance of 1 over their number (LeCun 1998)."""
        names = [*(self.activation for _ in self.layers), self.output_activation]
        network = Network(
            Wiring.FEED_FORWARD,
            len(terminals.inputs),
            sum(self.layers),
            layer_sizes=self.layers,
            activations=tuple(Activation[name.upper()] for name in names),
        )
        unscaled = _one_gene_each(network, (-1, 1), (0, 0))
        limits = np.sqrt([3 / len(sources) for sources in network.sources])
        high = unscaled.layout.high * limits[unscaled.layout.neuron]
        return replace(unscaled, layout=replace(unscaled.layout, low=-high, high=high))


class FullyConnectedSettings(Choice, frozen=True, tag="fully-connected"):
    hidden: Annotated[int, about("hidden units", ge=0, le=MAX_HIDDEN)] = 2
    sweeps: Annotated[int, about("updates in each control step", ge=1, le=MAX_SWEEPS)] = 2

    def build(self, terminals: Terminals) -> Controller:
        network = Network(Wiring.RECURRENT, len(terminals.inputs), self.hidden, self.sweeps)
        return _one_gene_each(network, FREVO_GENES, FREVO_GENES)


class LeakySettings(Choice, frozen=True, tag="leaky"):
    hidden: Annotated[
        int,
        about("hidden units; time constants of 4, 16 and 64 steps in turn", ge=1, le=MAX_HIDDEN),
    ] = 3

    def build(self, terminals: Terminals) -> Controller:
        network = Network(Wiring.LEAKY, len(terminals.inputs), self.hidden)
        return _one_gene_each(network, FREVO_GENES, FREVO_GENES)


class GrowingSettings(Choice, frozen=True, tag="growing"):
    capacity: Annotated[int, about("most hidden units that can grow", ge=1, le=MAX_HIDDEN)] = 4
    connection_cost: Annotated[
        float, about("fitness that each connection costs in selection", ge=0)
    ] = 0.0

    def build(self, terminals: Terminals) -> Controller:
        """At first it is the unconstrained Braitenberg controller."""
        network = Network(Wiring.SHORTCUT, len(terminals.inputs), self.capacity)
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
        layout = Layout(
            low,
            high,
            np.tile(neuron, 2),
            growth=growth,
            is_bias=np.pad(growth.is_bias, (0, len(on))),
        )
        return replace(full, layout=layout, connection_cost=self.connection_cost)


ControllerSettings = (
    BraitenbergSettings
    | ThreeLayerSettings
    | FeedForwardSettings
    | FullyConnectedSettings
    | LeakySettings
    | GrowingSettings
    | PolicySettings
)
