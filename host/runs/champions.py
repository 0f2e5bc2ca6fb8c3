"""A controller with its experiment, from a run or from a JSON file that people can edit."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...fastcore import Network
from ..base.errors import InputError
from ..base.files import read_text
from ..base.settings import Settings
from ..base.validation import validate
from ..controllers import Weights
from ..experiments import Ancestor, Experiment, Overlay, amend, dotted_overlay, resolve
from ..tasks import Scene
from .evolution import Evolution
from .run import Run

CONTROLLER_FORMAT = 1


class Neuron(Settings, frozen=True):
    bias: float
    weights: tuple[float, ...]


class ControllerFile(Settings, frozen=True, kw_only=True, omit_defaults=True):
    khevo_controller: int = 0  # the format's version
    left: Neuron
    right: Neuron
    hidden: tuple[Neuron, ...] = ()
    generation: int | None = None
    experiment: dict[str, Any] = msgspec.field(default_factory=dict)  # changes to the defaults


@dataclass(frozen=True)
class Champion:
    experiment: Experiment
    weights: Weights
    generation: int | None = None

    @property
    def network(self) -> Network:
        return self.experiment.network

    @property
    def neurons(self) -> list[Weights]:
        """Each neuron's bias and then its weights: hidden units, left wheel, right wheel."""
        return np.split(self.weights, np.cumsum(self.network.neuron_sizes)[:-1])

    @property
    def unit_names(self) -> list[str]:
        """Inputs, hidden units and outputs, numbered as `Network.sources` numbers them."""
        network, inputs = self.network, [each.name for each in self.experiment.terminals.inputs]
        return [*inputs, *(f"h{unit + 1}" for unit in range(network.hidden)), "left", "right"]

    @property
    def units_in_use(self) -> int:
        """Hidden units that a wheel listens to."""
        network = self.network
        first = 1 + network.inputs - network.sources[-1].start
        return int(np.any(self.neurons[-2:], axis=0)[first : first + network.hidden].sum())

    def weight_table(self) -> tuple[list[str], list[str], NDArray[np.float64]]:
        """Neurons, their sources, and the weights between, less a network's unused parts."""
        network, names = self.network, self.unit_names
        columns = max(sources.stop for sources in network.sources)
        table = np.zeros((network.hidden + 2, 1 + columns))
        for row, neuron, sources in zip(table, self.neurons, network.sources, strict=True):
            row[[0, *np.add(sources, 1)]] = neuron
        return (
            list(compress(names[network.inputs :], np.count_nonzero(table, axis=1))),
            list(compress(["bias", *names[:columns]], np.count_nonzero(table, axis=0))),
            table[table.any(axis=1)][:, table.any(axis=0)],
        )

    def scene(self, trial: int = 0) -> Scene | None:
        """One of the re-test's trials in simulation; None for a task without a robot."""
        return self.experiment.simulation().scene(self.weights, trial)

    def as_ancestor(self, source: str = "") -> Ancestor:
        return Ancestor(
            source=source or self.experiment.name,
            weights=tuple(self.weights.tolist()),
            **asdict(self.network),
        )

    def amended(self, overrides: Iterable[Overlay]) -> "Champion":
        changed = replace(self, experiment=amend(self.experiment, overrides, ancestor_in))
        if changed.network != self.network:
            raise InputError("--set: that changes the network, so the weights would no longer fit")
        return changed

    def to_json(self) -> str:
        *hidden, left, right = (
            Neuron(bias=numbers[0], weights=tuple(numbers[1:]))
            # By way of text, for the shortest decimals that give the same float32.
            for numbers in ([float(str(weight)) for weight in neuron] for neuron in self.neurons)
        )
        file = ControllerFile(
            khevo_controller=CONTROLLER_FORMAT,
            left=left,
            right=right,
            hidden=tuple(hidden),
            generation=self.generation,
            experiment=msgspec.to_builtins(self.experiment),
        )
        entries = (
            f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in msgspec.to_builtins(file).items()
        )
        return "{\n" + ",\n".join(entries) + "\n}\n"


def open_champion(path: Path, generation: int | None = None) -> Champion:
    """The champion of a run, or of one of its generations, or the controller in a .json file."""
    if path.suffix.lower() != ".json":
        with Run(path) as run:
            return champion_of(run, generation)
    if generation is not None:
        raise InputError(f"{path} holds one controller; --generation needs a run file")
    return _read_controller(path)


def ancestor_in(path: Path) -> Ancestor:
    return open_champion(path).as_ancestor(path.name)


def champion_of(run: Run, generation: int | None = None) -> Champion:
    if generation is not None and not 1 <= generation <= (last := run.latest().generation):
        raise InputError(f"{run.path} has generations 1 to {last}, not {generation}")
    if generation is None or generation in run.kept_generations():
        kept, weights = run.kept_champion(generation)
        return Champion(run.experiment, weights, kept)
    experiment, why = run.experiment, "without your own code or robot"
    if not (run.port or experiment.task.fitness or experiment.algorithm.name == "external"):
        evolution, why = Evolution(experiment), "on this machine"
        if evolution.repeat(experiment.simulation(), next(run.history(after=generation - 1))):
            return Champion(experiment, evolution.champion, generation)
    nearest = min(run.kept_generations(), key=lambda kept: abs(kept - generation))
    raise InputError(
        f"{run.path} did not keep generation {generation}'s champion, and it cannot be worked out "
        f"again {why}; the nearest that was kept is generation {nearest}"
    )


def _read_controller(path: Path) -> Champion:
    try:
        table = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    version = table.get("khevo_controller") if isinstance(table, dict) else None
    if isinstance(version, int) and version > CONTROLLER_FORMAT:
        raise InputError(f"{path} was written by a newer khevo; upgrade khevo to open it")
    file = validate(table, ControllerFile, lambda _: str(path))
    changes = {"name": path.stem, "seed": 0} | file.experiment
    overlay = dotted_overlay(changes, str(path), path.parent)
    experiment = resolve([overlay], ancestor_in, stored=bool(file.khevo_controller))
    network = experiment.network
    neurons = [*file.hidden, file.left, file.right]
    given, needed = [len(neuron.weights) for neuron in neurons], [len(s) for s in network.sources]
    if given != needed:
        raise InputError(
            f"{path}: a {experiment.controller.name} controller's neurons (hidden, left, right) "
            f"take {needed} weights, but these have {given}"
        )
    try:
        row = [number for neuron in neurons for number in (neuron.bias, *neuron.weights)]
        return Champion(experiment, network.checked_weights([row])[0], file.generation)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
