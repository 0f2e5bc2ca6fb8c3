"""A controller with its experiment, from a run or from a JSON file that people can edit."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...fastcore import Network, Wiring
from ..base.errors import InputError
from ..base.files import read_text
from ..base.settings import Settings
from ..base.text import number
from ..base.validation import validate
from ..controllers import Weights
from ..controllers.policy import PolicyNetwork
from ..experiments import Ancestor, Experiment, Overlay, Stop, amend, dotted_overlay, resolve
from ..experiments.teams import facing, swapped
from ..tasks import Scene
from .contest import evolution_of
from .hall_of_fame import HallOfFame
from .run import Elite, Run
from .run_format import RUN

CONTROLLER_FORMAT = 1


class Neuron(Settings, frozen=True):
    bias: float
    weights: tuple[float, ...]


class ControllerFile(Settings, frozen=True, kw_only=True, omit_defaults=True):
    khevo_controller: int = 0  # the format's version
    left: Neuron | None = None
    right: Neuron | None = None
    hidden: tuple[Neuron, ...] = ()
    genes: tuple[float, ...] = ()  # a policy has these in place of neurons
    generation: int | None = None
    experiment: dict[str, Any] = msgspec.field(default_factory=dict)  # changes to the defaults


@dataclass(frozen=True)
class Champion:
    experiment: Experiment
    weights: Weights
    generation: int | None = None
    elite: Elite | None = None  # if it was chosen from an archive

    @property
    def which(self) -> str:
        """Which of its run's controllers it is, in words; empty if that is not known."""
        if self.elite:
            measures = (f"{name} {number(value)}" for name, value in self.elite.measures.items())
            return f"the elite at {', '.join(measures)}"
        return f"generation {self.generation}" if self.generation else ""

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
        """Hidden units that a wheel listens to, or in a feed-forward network a later layer."""
        network = self.network
        listeners = -2 if network.wiring != Wiring.FEED_FORWARD else 0
        heard = np.zeros(network.inputs + network.hidden + 2, bool)
        for neuron, sources in list(zip(self.neurons, network.sources, strict=True))[listeners:]:
            heard[sources] |= neuron[1:] != 0
        return int(heard[network.inputs : -2].sum())

    def weight_table(self) -> tuple[list[str], list[str], NDArray[np.float64]]:
        """Neurons, their sources, and the weights between, less a network's unused parts."""
        if isinstance(self.network, PolicyNetwork):
            numbers = [str(gene + 1) for gene in range(len(self.weights))]
            return ["genes"], numbers, np.array([self.weights], float)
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

    def of_team(self, team: str) -> "Champion":
        """Itself for "first", and for "rivals" the controller that it is up against."""
        if team not in ("first", "rivals"):
            raise InputError(f'the team is "first" or "rivals", not {team!r}')
        if team == "first":
            return self
        if not (rivals := self.experiment.rivals) or not rivals.weights:
            raise InputError(f"{self.experiment.name} has no rivals with a controller")
        experiment = facing(swapped(self.experiment), self.weights)
        return Champion(experiment, np.array(rivals.weights, np.float32), self.generation)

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
        if isinstance(self.network, PolicyNetwork):
            parts: dict[str, Any] = {"genes": _shortest(self.weights)}
        else:
            *hidden, left, right = (
                Neuron(bias=numbers[0], weights=numbers[1:])
                for numbers in map(_shortest, self.neurons)
            )
            parts = {"left": left, "right": right, "hidden": tuple(hidden)}
        file = ControllerFile(
            khevo_controller=CONTROLLER_FORMAT,
            **parts,
            generation=self.generation,
            experiment=msgspec.to_builtins(self.experiment),
        )
        entries = (
            f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in msgspec.to_builtins(file).items()
        )
        return "{\n" + ",\n".join(entries) + "\n}\n"


def _shortest(weights: Weights) -> tuple[float, ...]:
    """By way of text, for the shortest decimals that give the same float32."""
    return tuple(float(str(weight)) for weight in weights)


def open_champion(
    path: Path, generation: int | None = None, elite: Mapping[str, float] | None = None
) -> Champion:
    """A run's controller, as `champion_of` chooses it, or the one in a .json file."""
    if path.suffix.lower() != ".json":
        with Run(path) as run:
            return champion_of(run, generation, elite)
    if generation is not None or elite is not None:
        raise InputError(f"{path} holds one controller; --generation and --elite need a run file")
    return _read_controller(path)


def ancestor_in(path: Path) -> Ancestor:
    return open_champion(path).as_ancestor(path.name)


def champion_of(
    run: Run, generation: int | None = None, elite: Mapping[str, float] | None = None
) -> Champion:
    """The latest champion, an earlier generation's, or the elite nearest to some measures."""
    if elite is not None:
        if generation is not None:
            raise InputError("a run keeps only its latest elites; give --elite or --generation")
        found = run.elite(**elite)
        return Champion(run.experiment, found.weights, run.latest().generation, found)
    if generation is not None and not 1 <= generation <= (last := run.latest().generation):
        raise InputError(f"{run.path} has generations 1 to {last}, not {generation}")
    if generation is None or generation in run.kept_generations():
        return _kept_champion(run, generation)
    experiment, why = run.experiment, "without your own code or robot"
    if run.is_repeatable:
        evolution, simulation = evolution_of(experiment), experiment.simulation()
        evolution.evolve_offline(simulation, until=Stop(generations=generation))
        champion = Champion(evolution.champions_experiment, evolution.champion, generation)
        why = "on this machine"
        # A run from a study has a thinned history, so the check may come some generations later.
        if evolution.repeat(simulation, next(run.history(after=generation - 1))):
            return champion
    nearest = min(run.kept_generations(), key=lambda kept: abs(kept - generation))
    raise InputError(
        f"{run.path} did not keep generation {generation}'s champion, and it cannot be worked out "
        f"again {why}; the nearest that was kept is generation {nearest}"
    )


def _kept_champion(run: Run, generation: int | None) -> Champion:
    kept, weights = run.kept_champion(generation)
    if not run.experiment.coevolves:
        return Champion(run.experiment, weights, kept)
    with RUN.read_errors(run.path):  # both teams from one reading, since the run may be going on
        hall = HallOfFame.from_state(run.state())
        row = hall.row_at(generation) if generation else -1
        experiment = facing(run.experiment, hall.rivals[row])
        return Champion(experiment, hall.first_team[row], int(hall.generations[row]))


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
    try:
        row = file.genes if isinstance(network, PolicyNetwork) else _row(file, experiment)
        return Champion(experiment, network.checked_weights([row])[0], file.generation)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _row(file: ControllerFile, experiment: Experiment) -> tuple[float, ...]:
    if file.genes or not (file.left and file.right):
        raise ValueError('a network is given by its neurons "left" and "right", and not by "genes"')
    neurons, sources = [*file.hidden, file.left, file.right], experiment.network.sources
    given, needed = [len(neuron.weights) for neuron in neurons], [len(each) for each in sources]
    if given != needed:
        raise ValueError(
            f"a {experiment.controller.name} controller's neurons (hidden, left, right) "
            f"take {needed} weights, but these have {given}"
        )
    return tuple(weight for neuron in neurons for weight in (neuron.bias, *neuron.weights))
