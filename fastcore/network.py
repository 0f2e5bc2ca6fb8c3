"""The shape of a controller's network, as the kernels take it."""

from dataclasses import asdict, dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_HIDDEN = 256
MAX_INPUTS = 64
MAX_SWEEPS = 16
MAX_WEIGHT = 1e30  # sums of such weights still fit a float32


class Wiring(IntEnum):
    SHORTCUT = 0  # tanh hidden units; clipped linear outputs that see inputs and hidden units
    LAYERED = 1  # sigmoid hidden units; sigmoid outputs that see the hidden units
    RECURRENT = 2  # every sigmoid unit sees every input and unit, updated together
    LEAKY = 3  # the same, but hidden units change slowly, so that they can tell the time


@dataclass(frozen=True)
class Network:
    """Two outputs, left and right. Weights run neuron by neuron, hidden units first."""

    wiring: Wiring
    inputs: int
    hidden: int = 0
    sweeps: int = 1

    def __post_init__(self) -> None:
        for name, low, high in (
            ("wiring", 0, max(Wiring)),
            ("inputs", 1, MAX_INPUTS),
            ("hidden", int(self.wiring == Wiring.LAYERED), MAX_HIDDEN),
            ("sweeps", 1, MAX_SWEEPS),
        ):
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")

    @property
    def sources(self) -> list[range]:
        """For each neuron, what it receives, numbering inputs, hidden units and outputs in turn."""
        first_output = self.inputs + self.hidden
        if self.wiring >= Wiring.RECURRENT:
            return [range(first_output + 2)] * (self.hidden + 2)
        first_source = self.inputs if self.wiring == Wiring.LAYERED else 0
        return [range(self.inputs)] * self.hidden + [range(first_source, first_output)] * 2

    @property
    def leak_shares(self) -> list[float]:
        """For each neuron, how much of the way to its new value it goes in one update."""
        slow = self.hidden if self.wiring == Wiring.LEAKY else 0
        return [1 / 4 ** (1 + n % 3) if n < slow else 1.0 for n in range(self.hidden + 2)]

    @property
    def neuron_sizes(self) -> list[int]:
        """Weights for each neuron: its bias, then one for each source."""
        return [1 + len(sources) for sources in self.sources]

    @cached_property
    def weight_count(self) -> int:
        return sum(self.neuron_sizes)

    @cached_property
    def shape(self) -> dict[str, int]:
        """The fields of `Shape` in _network.pxd."""
        return asdict(self) | {"weight_count": self.weight_count}

    def checked_weights(self, weights: ArrayLike) -> NDArray[np.float32]:
        """One contiguous row per controller, or ValueError."""
        array = np.asarray(weights)
        if array.ndim != 2 or array.shape[1] != self.weight_count:
            raise ValueError(f"expected {self.weight_count} weights a row, got shape {array.shape}")
        if array.size and not (array.min() >= -MAX_WEIGHT and array.max() <= MAX_WEIGHT):
            raise ValueError(f"weights must be numbers within ±{MAX_WEIGHT:g}")
        return np.ascontiguousarray(array, np.float32)
