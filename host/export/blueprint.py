"""A controller as layers, inputs and speeds: what every generated source file is written from."""

import string
from dataclasses import dataclass
from typing import NamedTuple

from ... import __version__
from ..controllers import Terminals
from ..runs.champions import Champion

HARMLESS = frozenset(string.ascii_letters + string.digits + " -_.,")


class Pass(NamedTuple):
    """Neurons that are updated together. Units are numbered as in `Network.sources`."""

    units: range
    sources: range
    first_weight: int
    activation: str


class Input(NamedTuple):
    """The network sees offset + reading / divisor."""

    divisor: float
    offset: float


@dataclass(frozen=True)
class Blueprint:
    champion: Champion

    @property
    def title(self) -> str:
        """Only characters that can end neither a comment nor a string."""
        experiment = self.champion.experiment
        parts = experiment.name[:40], f"seed {experiment.seed}", self.champion.which
        name = "".join(c if c in HARMLESS else "_" for c in ", ".join(filter(None, parts)))
        return f"{name}. Written by khevo {__version__}."

    @property
    def terminals(self) -> Terminals:
        return self.champion.experiment.terminals

    @property
    def inputs(self) -> list[Input]:
        return [Input(_plain(each.divisor), _plain(each.offset)) for each in self.terminals.inputs]

    @property
    def largest_readings(self) -> tuple[float, ...]:
        return self.terminals.largest_readings or tuple(abs(x.divisor) for x in self.inputs)

    @property
    def layers(self) -> list[Pass]:
        network, passes = self.champion.network, []
        for layer in network.layers:
            first_weight = sum(network.neuron_sizes[: layer.units.start - network.inputs])
            passes.append(Pass(*layer[:2], first_weight, layer.activation.name.lower()))
        return passes * network.sweeps

    @property
    def outputs_are_shares(self) -> bool:
        """Sigmoid outputs run from 0 to 1, with 0.5 at rest."""
        return self.layers[-1].activation == "sigmoid"


def _plain(number: float) -> float:
    """A whole number as an int, which prints without a point."""
    return int(number) if float(number).is_integer() else float(number)
