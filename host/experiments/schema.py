"""What an experiment holds, once its files are merged."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np

from ...fastcore import MIRRORED_SENSORS, SENSORS, Network, TrialRules, Wiring, derive_key
from ...sim import Arena, Profile
from ..algorithms import AlgorithmSettings, EsSettings, GrowingEsSettings
from ..base.settings import Choice, Settings, about
from ..base.streams import MAX_SEED, RETEST_GENERATION, Stream
from ..controllers import (
    BraitenbergSettings,
    Controller,
    ControllerSettings,
    GrowingSettings,
    Senses,
)

MAX_STEPS = 100_000
MAX_TRIALS = 10_000
MAX_ARENAS = 64
MAX_SPREAD = 5
MAX_GENES = 100_000
MAX_GENES_IN_A_MATRIX = 2_000  # CMA-ES and rotation hold a square of them
MAX_POPULATION_GENES = 20_000_000
MAX_POPULATION_TRIALS = 20_000_000

Steps = Annotated[int, about("control steps in a trial, 100 ms each", ge=1, le=MAX_STEPS)]
TrialCount = Annotated[int, about("a candidate scores the mean of this many", ge=1, le=MAX_TRIALS)]
UserFitness = Annotated[str, about('your own, as "file.py:function"', min_length=1)]


class KheperaTask(Choice, frozen=True, tag="khepera"):
    steps: Steps = 240
    trials: TrialCount = 1
    reset: (
        Annotated[
            Literal["teleport", "recover", "prompt"],
            about("between trials; unset, teleport offline and recover on a port"),
        ]
        | None
    ) = None
    fitness: UserFitness | None = None
    ambient: Annotated[bool, about("read the light sensors too, as eight more inputs")] = False
    top_speed: Annotated[int, about("in units of 8 mm/s", ge=1, le=127)] = 40
    first_steps: (
        Annotated[int, about("shorter trials to begin with", ge=1, le=MAX_STEPS)] | None
    ) = None
    added_steps: Annotated[float, about("which lengthen by this each generation", ge=0)] = 0.0
    stall_steps: Annotated[
        int, about("end a trial after this many poor steps in a row; 0: never", ge=0, le=MAX_STEPS)
    ] = 0
    stall_fitness: Annotated[float, about("a step is poor below this (Eq. 3)", ge=-1, le=1)] = 0.02
    teleport_seconds: Annotated[float, about("robot time charged for a teleport", ge=0)] = 1.5
    prompt_seconds: Annotated[float, about("charged offline for a person's help", ge=0)] = 10.0
    pause_seconds: Annotated[float, about("a further wait before each trial", ge=0, le=3600)] = 0.0
    cable_turns: Annotated[float, about("unwind the cable past this; 0: never", ge=0)] = 5.0

    @property
    def senses(self) -> Senses:
        lights = tuple(SENSORS + sensor for sensor in MIRRORED_SENSORS) if self.ambient else ()
        return Senses(MIRRORED_SENSORS + lights)

    def rules(self, generation: int = RETEST_GENERATION) -> TrialRules:
        """The terms of a generation's trials. A re-test's are full length, and never cut short."""
        if generation == RETEST_GENERATION:
            return TrialRules(self.steps, self.top_speed, ambient_inputs=self.ambient)
        steps = self.steps
        if self.first_steps is not None:
            steps = int(min(steps, self.first_steps + self.added_steps * (generation - 1)))
        return TrialRules(steps, self.top_speed, self.stall_steps, self.stall_fitness, self.ambient)


class PhototaxisTask(Choice, frozen=True, tag="phototaxis"):
    steps: Steps = 300
    trials: TrialCount = 20
    fitness: UserFitness | None = None
    lights: Annotated[
        Literal["fixed", "random"], about("FREVO's, or reachable ones drawn each generation")
    ] = "fixed"
    top_speed_cm_s: Annotated[float, about("of each wheel", gt=0, le=100)] = 30.0
    axle_cm: Annotated[float, about("sets the turning rate", gt=0, le=100)] = 5.0

    @property
    def senses(self) -> Senses:
        return Senses((1, 0))


class FunctionTask(Choice, frozen=True, tag="function"):
    """No robot: a test function of the controller's weights."""

    function: Annotated[Literal["ellipsoid", "rastrigin"], about("its best is 0")] = "ellipsoid"

    @property
    def trials(self) -> int:
        return 1

    @property
    def senses(self) -> Senses:
        return Senses(MIRRORED_SENSORS)


@dataclass(frozen=True)
class Robot(Profile):
    profile: str = "custom"  # where the numbers came from
    spread: float = 0.0  # offline, each trial draws a sibling with this much tolerance

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.spread <= MAX_SPREAD:
            raise ValueError(f"spread must be from 0 to {MAX_SPREAD}, not {self.spread:g}")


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


@lru_cache(maxsize=64)
def _network(controller: ControllerSettings, senses: Senses) -> Network:
    return controller.build(senses).network


class Experiment(Settings, frozen=True):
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
    task: KheperaTask | PhototaxisTask | FunctionTask = KheperaTask()
    robot: Robot | None = None
    arena: Arena | None = None
    more_arenas: Annotated[tuple[Arena, ...], about("", max_length=MAX_ARENAS - 1)] = ()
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
        if isinstance(self.task, KheperaTask):
            self._check_starts()
            if self.task.reset == "recover" and self.more_arenas:
                raise ValueError('with reset = "recover" one robot stays in one arena')
        elif self.robot or self.arenas:
            raise ValueError(f"the {self.task.name} task takes no [robot] or [arena]")
        self._check_sizes()

    def _check_starts(self) -> None:
        if self.robot is None or self.arena is None:
            raise ValueError("the khepera task needs a [robot] and an [arena]")
        for arena in self.arenas:
            for x_mm, y_mm, _ in arena.starts:
                if (distance_mm := arena.distance_mm(x_mm, y_mm)) < self.robot.radius_mm:
                    raise ValueError(
                        f"arena.start ({x_mm:g}, {y_mm:g}) is inside a wall or cylinder: the "
                        f"robot's centre needs {self.robot.radius_mm:g} mm of room, and has "
                        f"{max(distance_mm, 0):.1f} mm"
                    )

    def _check_sizes(self) -> None:
        genes = self.controller.build(self.task.senses).layout.size
        population = getattr(self.algorithm, "population", None) or 1
        squared = self.rotate or self.algorithm.name == "cma"
        loci = genes
        if getattr(self.algorithm, "coding", "real") != "real":
            loci *= getattr(self.algorithm, "bits", 1)
        for what, count, limit in (
            ("genes", genes, MAX_GENES_IN_A_MATRIX if squared else MAX_GENES),
            ("genes in the whole population", population * loci, MAX_POPULATION_GENES),
            ("trials in a generation", population * self.task.trials, MAX_POPULATION_TRIALS),
        ):
            if count > limit:
                raise ValueError(f"that makes {count:,} {what}, and the limit is {limit:,}")
        self.build_controller()  # refuses an ancestor that does not fit

    @property
    def arenas(self) -> tuple[Arena, ...]:
        return (self.arena, *self.more_arenas) if self.arena else self.more_arenas

    @property
    def network(self) -> Network:
        return _network(self.controller, self.task.senses)

    def build_controller(self) -> Controller:
        controller = self.controller.build(self.task.senses)
        if self.rotate:
            key = derive_key(self.seed, Stream.ROTATION)
            controller = controller.rotated(np.random.default_rng(key))
        if ancestor := self.start_from:
            network = Network(ancestor.wiring, ancestor.inputs, ancestor.hidden, ancestor.sweeps)
            weights = network.checked_weights([ancestor.weights])[0].astype(np.float64)
            controller = controller.starting_from(network, weights)
        return controller
