"""A controller as layers, inputs and speeds: what every generated source file is written from."""

import string
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ... import __version__
from ...fastcore import DARK_READING, FULL_SCALE, SENSORS, Wiring
from ..experiments import KheperaTask, PhototaxisTask
from ..runs.champions import Champion

HARMLESS = frozenset(string.ascii_letters + string.digits + " -_.,")

Activation = Literal["sigmoid", "tanh", "clip"]


class Layer(NamedTuple):
    """Neurons that are updated together. Units are numbered as in `Network.sources`."""

    units: range
    sources: range
    first_weight: int
    activation: Activation


class Input(NamedTuple):
    """The network sees offset + reading / divisor."""

    divisor: int
    offset: int


@dataclass(frozen=True)
class Blueprint:
    champion: Champion

    @property
    def title(self) -> str:
        """Only characters that can end neither a comment nor a string."""
        experiment, generation = self.champion.experiment, self.champion.generation
        name = "".join(c if c in HARMLESS else "_" for c in experiment.name[:40])
        when = f", generation {generation}" if generation else ""
        return f"{name}, seed {experiment.seed}{when}. Written by khevo {__version__}."

    @property
    def sees_a_light(self) -> bool:
        return isinstance(self.champion.experiment.task, PhototaxisTask)

    @property
    def inputs(self) -> list[Input]:
        count = self.champion.network.inputs
        if self.sees_a_light:
            return [Input(1, 0)] * count
        return [Input(FULL_SCALE, 0)] * SENSORS + [Input(-DARK_READING, 1)] * (count - SENSORS)

    @property
    def readings_text(self) -> str:
        if self.sees_a_light:
            return "the left and the right light input"
        lights = ", then the eight ambient light readings" * (len(self.inputs) > SENSORS)
        return f"the eight raw proximities{lights}"

    @property
    def top_speed(self) -> float:
        task = self.champion.experiment.task
        if isinstance(task, PhototaxisTask):
            return task.top_speed_cm_s
        return (task if isinstance(task, KheperaTask) else KheperaTask()).top_speed

    @property
    def speed_unit(self) -> str:
        return "cm/s" if self.sees_a_light else "units of 8 mm/s"

    @property
    def layers(self) -> list[Layer]:
        network = self.champion.network
        sources, first_output = network.sources, network.inputs + network.hidden
        if network.wiring >= Wiring.RECURRENT:
            every = range(network.inputs, first_output + 2)
            return [Layer(every, sources[0], 0, "sigmoid")] * network.sweeps
        shortcut = network.wiring == Wiring.SHORTCUT
        hidden = Layer(
            range(network.inputs, first_output), sources[0], 0, "tanh" if shortcut else "sigmoid"
        )
        outputs = Layer(
            range(first_output, first_output + 2),
            sources[-1],
            sum(network.neuron_sizes[:-2]),
            "clip" if shortcut else "sigmoid",
        )
        return [hidden, outputs] if network.hidden else [outputs]

    @property
    def outputs_are_shares(self) -> bool:
        """Sigmoid outputs run from 0 to 1, with 0.5 at rest."""
        return self.layers[-1].activation == "sigmoid"
