"""What an experiment holds, once its files are merged."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated

import numpy as np
from msgspec.structs import replace

from ...fastcore import Activation, Network, Wiring, derive_key
from ...sim import Arena
from ...sim.kernels import check_request
from ..algorithms import AlgorithmSettings, EsSettings, GrowingEsSettings
from ..base.errors import InputError
from ..base.settings import Settings, about
from ..base.streams import MAX_SEED, Stream
from ..controllers import (
    BraitenbergSettings,
    Controller,
    ControllerSettings,
    GrowingSettings,
    Terminals,
)
from ..controllers.policy import PolicyNetwork
from ..tasks import DrivingTask, Robot, Setup, Simulation, Task, UserFitness
from ..tasks.driving.crowds import RIVALS, CrowdSimulation
from ..tasks.driving.rivals import Rivals
from ..tasks.driving.task import SEVERAL_BODIES
from ..tasks.task import MAX_TRIALS
from . import teams
from .objections import objections

MAX_ARENAS = 64
MAX_GENES = 100_000
MAX_GENES_IN_A_MATRIX = 2_000  # CMA-ES and rotation hold a square of them
MAX_POPULATION_GENES = 20_000_000
MAX_POPULATION_TRIALS = 20_000_000


class Stop(Settings, frozen=True):
    """The run ends with the first generation that reaches any of these."""

    generations: Annotated[int, about("the first, random one included", ge=1)] | None = None
    evaluations: Annotated[int, about("candidates really tried", ge=1)] | None = None
    nominal_evaluations: (
        Annotated[int, about("population x generations, rounded down", ge=1)] | None
    ) = None
    robot_minutes: Annotated[float, about("trials and the time between", gt=0)] | None = None

    def __post_init__(self) -> None:
        if all(getattr(self, rule) is None for rule in self.__struct_fields__):
            raise ValueError(f"give one of {', '.join(self.__struct_fields__)}")


class Ancestor(Settings, frozen=True):
    """Another run's champion, copied in so that this run stands alone."""

    source: str
    wiring: Wiring
    inputs: int
    hidden: int
    sweeps: int
    weights: tuple[float, ...]
    layer_sizes: tuple[int, ...] = ()
    activations: tuple[Activation, ...] = ()
    genes: int = 0  # of a policy, which has this name
    code: str = ""

    @property
    def network(self) -> Network:
        if self.genes:
            return PolicyNetwork(self.wiring, self.inputs, genes=self.genes, code=self.code)
        shape = self.inputs, self.hidden, self.sweeps, self.layer_sizes, self.activations
        return Network(self.wiring, *shape)


@lru_cache(maxsize=64)
def _network(controller: ControllerSettings, terminals: Terminals) -> Network:
    return controller.build(terminals).network


class Experiment(Settings, frozen=True):
    """What a stored run lacks takes the default here, so no default may ever change."""

    name: str = "custom"
    description: str = ""
    seed: Annotated[int, about("unset, one is drawn", ge=0, le=MAX_SEED)] = 0
    start_from: Ancestor | None = None
    rotate: Annotated[bool, about("search along randomly rotated axes")] = False
    retest_trials: Annotated[
        int, about("for the champion at the end, offline", ge=0, le=MAX_TRIALS)
    ] = 100
    robot_retest_trials: Annotated[int, about("the same, on a port", ge=0, le=MAX_TRIALS)] = 5
    spent_seconds: Annotated[float, about("robot time before the run, as on calibration", ge=0)] = (
        0.0
    )
    task: Task = DrivingTask()
    robot: Robot | None = None
    arena: Arena | None = None
    more_arenas: Annotated[tuple[Arena, ...], about("", max_length=MAX_ARENAS - 1)] = ()
    rivals: Rivals | None = None
    controller: ControllerSettings = BraitenbergSettings()
    algorithm: AlgorithmSettings = EsSettings()
    stop: Stop = Stop(generations=30)

    def __post_init__(self) -> None:
        growing = isinstance(self.controller, GrowingSettings)
        if growing != isinstance(self.algorithm, GrowingEsSettings):
            raise ValueError(
                'controller.name = "growing" and algorithm.name = "growing-es" go only together'
            )
        if growing and self.rotate:
            raise ValueError("a growing controller's switches cannot be rotated")
        if not self.task.TAKES_ARENA and (self.robot or self.arenas or self.rivals):
            raise ValueError(f"the {self.task.name} task takes no [robot] or [arena]")
        if self.rivals and self.rivals.swapped:
            teams.swapped(self)  # which is checked, as the experiment that was written
        else:
            self.task.check(self.setup)
        self._check_sizes()

    def objections(self) -> Iterator[str]:
        """Settings that would not do what they say. A stored run may have them; new input not."""
        yield from teams.objections(self)
        if not (self.rivals and self.rivals.swapped):
            yield from objections(self)

    @property
    def coevolves(self) -> bool:
        return self.rivals is not None and not self.rivals.weights

    def _check_sizes(self) -> None:
        genes = self.controller.build(self.terminals).layout.size
        population = getattr(self.algorithm, "population", None) or 1
        squared = self.rotate or self.algorithm.name == "cma"
        opponents, loci = self.task.trials if self.coevolves else 0, genes
        if getattr(self.algorithm, "coding", "real") != "real":
            loci *= getattr(self.algorithm, "bits", 1)
        for what, count, limit in (
            ("genes", genes, MAX_GENES_IN_A_MATRIX if squared else MAX_GENES),
            ("genes in the whole population", population * loci, MAX_POPULATION_GENES),
            ("trials in a generation", population * self.task.trials, MAX_POPULATION_TRIALS),
            ("genes in the opponents of all trials", opponents * genes, MAX_POPULATION_GENES),
        ):
            if count > limit:
                raise ValueError(f"that makes {count:,} {what}, and the limit is {limit:,}")
        self.build_controller()  # refuses an ancestor that does not fit

    @property
    def arenas(self) -> tuple[Arena, ...]:
        return (self.arena, *self.more_arenas) if self.arena else self.more_arenas

    @property
    def terminals(self) -> Terminals:
        return self.task.terminals(self.robot)

    @property
    def setup(self) -> Setup:
        return Setup(self.seed, self.network, self.robot, self.arenas, self.rivals)

    @property
    def network(self) -> Network:
        return _network(self.controller, self.terminals)

    def build_controller(self) -> Controller:
        controller = self.controller.build(self.terminals)
        if self.rotate:
            key = derive_key(self.seed, Stream.ROTATION)
            controller = controller.rotated(np.random.default_rng(key))
        if ancestor := self.start_from:
            network = ancestor.network
            weights = network.checked_weights([ancestor.weights])[0].astype(np.float64)
            controller = controller.starting_from(network, weights)
        return controller

    def load_fitness(self, on_a_port: bool = False) -> UserFitness | None:
        """The experiment's own fitness function, if it has one. This runs the user's file."""
        fitness = (
            UserFitness(self.task.fitness).for_robot(self.robot) if self.task.fitness else None
        )
        if fitness and on_a_port and self.robot:
            task = self.task.on_a_port()
            fitness.check_on_the_wire(task.steps, task.channels(self.robot, on_a_port=True))
        return fitness

    def simulation(self, fitness: UserFitness | None = None, threads: int = 1) -> Simulation:
        """Without `fitness` it scores by the task's own formula."""
        try:
            check_request()
            if self.rivals and self.rivals.swapped:
                written = teams.swapped(self)
                simulation = written.simulation(fitness, threads)
                assert isinstance(simulation, CrowdSimulation)
                simulation.meet(written.network.checked_weights([self.rivals.weights]), RIVALS)
                return simulation
            fitness = fitness and fitness.for_robot(self.robot)
            return self.task.simulation(self.setup, fitness, threads)
        except ValueError as error:
            raise InputError(f"{self.name}: {error}") from None

    def for_a_port(self, evolving: bool = True) -> "Experiment":
        """Refuse what a real robot cannot do, and fill in what it must.

        A champion that was evolved with teleports or in several arenas can still be tried on one.
        """
        task = self.task.on_a_port()
        if self.robot and (self.robot.protocol == "none" or not self.robot.infrared_count):
            raise InputError(
                f"the robot {self.robot.profile} is not one that a port can lead to, so it runs "
                "only offline"
            )
        if task.is_crowded(self.setup):
            raise InputError(f"{SEVERAL_BODIES}, so rivals and discs run only offline")
        if evolving and getattr(self.task, "reset", None) == "teleport":
            raise InputError(
                'a robot on a port cannot teleport; set task.reset to "recover" or "prompt"'
            )
        if evolving and self.more_arenas:
            raise InputError("a robot on a port stays in one arena; remove more_arenas")
        return replace(self, task=task, more_arenas=())
