"""The shape of a controller's network, as the kernels take it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._packed import PackedShape
from .rules import MAX_READINGS, padded

MAX_HIDDEN = 256
MAX_LAYERS = 8  # as in _packed.pxd
MAX_SWEEPS = 16
MAX_WEIGHT = 1e30  # sums of such weights still fit a float32
LAYER_FIELDS = "first_unit", "units", "first_source", "sources", "activation"


class Wiring(IntEnum):
    SHORTCUT = 0  # tanh hidden units; clipped linear outputs that see inputs and hidden units
    LAYERED = 1  # sigmoid hidden units; sigmoid outputs that see the hidden units
    RECURRENT = 2  # every sigmoid unit sees every input and unit, updated together
    LEAKY = 3  # the same, but hidden units change slowly, so that they can tell the time
    FEED_FORWARD = 4  # any layers, each of which sees the one before


class Activation(IntEnum):
    CLIP = 0  # to ±1
    SIGMOID = 1  # as an output, 0.5 is at rest
    TANH = 2
    RELU = 3


class Layer(NamedTuple):
    """Neurons that are updated together. Inputs, hidden units and outputs are numbered in turn."""

    units: range
    sources: range
    activation: Activation


@dataclass(frozen=True)
class Network:
    """Two outputs, left and right. Weights run neuron by neuron, hidden units first."""

    wiring: Wiring
    inputs: int
    hidden: int = 0
    sweeps: int = 1  # passes through the layers in each control step
    layer_sizes: tuple[int, ...] = ()  # feed-forward only: how the hidden units are divided
    activations: tuple[Activation, ...] = ()  # and each layer's, then the outputs'

    def __post_init__(self) -> None:
        for name, low, high in (
            ("wiring", 0, max(Wiring)),
            ("inputs", 1, MAX_READINGS),
            ("hidden", int(self.wiring == Wiring.LAYERED), MAX_HIDDEN),
            ("sweeps", 1, MAX_SWEEPS),
        ):
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")
        if self.wiring == Wiring.FEED_FORWARD and not (
            sum(self.layer_sizes) == self.hidden
            and min(self.layer_sizes, default=1) > 0
            and len(self.layer_sizes) + 1 == len(self.activations) <= MAX_LAYERS
            and self.activations[-1] != Activation.RELU
        ):
            raise ValueError(
                f"give up to {MAX_LAYERS - 1} hidden layers, each with an activation, and a "
                "bounded activation for the outputs"
            )

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """The wiring, as the kernels and every export follow it."""
        inputs, first_output = range(self.inputs), self.inputs + self.hidden
        hidden, outputs = range(self.inputs, first_output), range(first_output, first_output + 2)
        if self.wiring in (Wiring.RECURRENT, Wiring.LEAKY):
            units = range(self.inputs, outputs.stop)
            return (Layer(units, range(outputs.stop), Activation.SIGMOID),)
        if self.wiring == Wiring.SHORTCUT:  # with no hidden units, Salomon's Eq. 1 and 2
            wheels = Layer(outputs, range(first_output), Activation.CLIP)
            return (Layer(hidden, inputs, Activation.TANH), wheels) if hidden else (wheels,)
        sizes, activations = self.layer_sizes, self.activations
        if self.wiring == Wiring.LAYERED:  # Zhevzhyk and Elmenreich's Eq. 5 and 6
            sizes, activations = (self.hidden,), (Activation.SIGMOID,) * 2
        spans = [range(*ends) for ends in pairwise(accumulate((0, self.inputs, *sizes, 2)))]
        return tuple(map(Layer, spans[1:], spans, activations))

    @property
    def sources(self) -> list[range]:
        """For each neuron, what it receives."""
        return [layer.sources for layer in self.layers for _ in layer.units]

    @property
    def has_memory(self) -> bool:
        return any(layer.sources.stop > layer.units.start for layer in self.layers)

    @property
    def leaky_units(self) -> int:
        return self.hidden if self.wiring == Wiring.LEAKY else 0

    @property
    def leak_shares(self) -> list[float]:
        """For each neuron, how much of the way to its new value it goes in one update."""
        slow = [1 / 4 ** (1 + unit % 3) for unit in range(self.leaky_units)]
        return slow + [1.0] * (self.hidden + 2 - len(slow))

    @property
    def neuron_sizes(self) -> list[int]:
        """Weights for each neuron: its bias, then one for each source."""
        return [1 + len(sources) for sources in self.sources]

    @cached_property
    def weight_count(self) -> int:
        return sum(self.neuron_sizes)

    @cached_property
    def shape(self) -> PackedShape:
        layers = [
            dict(zip(LAYER_FIELDS, (to.start, len(to), of.start, len(of), how), strict=True))
            for to, of, how in self.layers
        ]
        return PackedShape(
            {
                "inputs": self.inputs,
                "hidden": self.hidden,
                "sweeps": self.sweeps,
                "weight_count": self.weight_count,
                "leaky_units": self.leaky_units,
                "layer_count": len(layers),
                "layers": padded(layers, MAX_LAYERS, LAYER_FIELDS),
            }
        )

    def __getstate__(self) -> dict[str, object]:
        """Without the cached shape, which is C memory."""
        return {name: value for name, value in vars(self).items() if name != "shape"}

    def checked_weights(self, weights: ArrayLike) -> NDArray[np.float32]:
        """One contiguous row per controller, or ValueError."""
        array = np.asarray(weights)
        if array.ndim != 2 or array.shape[1] != self.weight_count:
            raise ValueError(f"expected {self.weight_count} weights a row, got shape {array.shape}")
        if array.size and not (array.min() >= -MAX_WEIGHT and array.max() <= MAX_WEIGHT):
            raise ValueError(f"weights must be numbers within ±{MAX_WEIGHT:g}")
        return np.ascontiguousarray(array, np.float32)
