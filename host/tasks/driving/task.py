"""The [task] table of a robot in an arena."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ....fastcore import Input, TrialRules
from ....protocol.timing import PERIOD_MS
from ....sim import Profile
from ....sim.batch import channels_of
from ....sim.profile import SensorGroup
from ....sim.trace import Channels
from ...algorithms import Fitness
from ...base.errors import InputError
from ...base.settings import Choice, about
from ...base.streams import RETEST_GENERATION
from ...base.text import suggestion
from ...controllers import Terminals
from ..task import MAX_STEPS, FitnessReference, Setup, Steps, Task, TrialCount
from ..user_fitness import UserFitness
from .feeling import WallReadings
from .objections import objections
from .simulation import DrivingSimulation, RecoveringSimulation
from .stepper import DrivingStepper

PORT_MEASURES = "salomon", "braked", "contacts", "clean"  # all that a cable can tell


class DrivingTask(Choice, Task, frozen=True, tag="khepera"):
    """The defaults are Salomon's. Stored runs rely on them, so they never change."""

    TAKES_ARENA: ClassVar[bool] = True

    steps: Steps = 240
    trials: TrialCount = 1
    reset: (
        Annotated[
            Literal["teleport", "recover", "prompt"],
            about("between trials; unset, teleport offline and recover on a port"),
        ]
        | None
    ) = None
    fitness: FitnessReference | None = None
    reward: Annotated[
        dict[str, float], about("the fitness, as a weighted sum of measures; empty: Salomon's")
    ] = msgspec.field(default_factory=dict)
    ambient: Annotated[bool, about("read the light sensors too, as more inputs")] = False
    top_speed: Annotated[int, about("in the robot's unit: 8 mm/s on a Khepera", ge=1)] = 40
    guard_mm: Annotated[
        float, about("in evolution, brake and end a trial this near a wall; 0: never", ge=0, le=100)
    ] = 0.0
    end_on_contact: Annotated[bool, about("a touch ends the trial; offline only")] = False
    first_steps: (
        Annotated[int, about("shorter trials to begin with", ge=1, le=MAX_STEPS)] | None
    ) = None
    added_steps: Annotated[float, about("which lengthen by this each generation", ge=0)] = 0.0
    stall_steps: Annotated[
        int, about("end a trial after this many poor steps in a row; 0: never", ge=0, le=MAX_STEPS)
    ] = 0
    stall_fitness: Annotated[
        float, about("a step is poor below this, by Salomon's formula", ge=-1, le=1)
    ] = 0.02
    teleport_seconds: Annotated[float, about("robot time charged for a teleport", ge=0)] = 1.5
    prompt_seconds: Annotated[float, about("charged offline for a person's help", ge=0)] = 10.0
    pause_seconds: Annotated[float, about("a further wait before each trial", ge=0, le=3600)] = 0.0
    cable_turns: Annotated[float, about("unwind the cable past this; 0: never", ge=0)] = 5.0

    @property
    def period_ms(self) -> int:
        return PERIOD_MS

    def groups_read(self, robot: Profile) -> list[SensorGroup]:
        """In the robot's order."""
        wanted = ["proximity", "ambient"] if self.ambient else ["proximity"]
        for name in wanted:
            if name not in robot.sensor_groups:
                hint = suggestion(name, robot.sensor_groups)
                raise ValueError(f"this robot has no {name} sensors. {hint}")
        return [group for group in robot.sensor_groups.values() if group.name in wanted]

    def channels(self, robot: Profile, *, on_a_port: bool = False) -> Channels:
        return channels_of(self.groups_read(robot), on_a_port=on_a_port)

    def terminals(self, robot: Profile | None) -> Terminals:
        if robot is None:
            raise ValueError(f"the {self.name} task needs a [robot] and an [arena]")
        inputs: list[Input] = []
        groups = self.groups_read(robot)
        for group in groups:
            inputs += [
                Input(f"{group.letter}{n}", at, group.divisor, group.offset, len(inputs) + mirror)
                for n, (at, mirror) in enumerate(zip(group.readings, group.mirror, strict=True))
            ]
        return Terminals(
            tuple(inputs),
            ", then ".join(f"the {len(g.readings)} raw {g.name} readings" for g in groups),
            True,
            self.top_speed,
            f"units of {robot.speed_unit_mm_s:g} mm/s",
            robot.whole_speeds,
            self.period_ms,
        )

    def steps_in(self, generation: int) -> int:
        if self.first_steps is None or generation == RETEST_GENERATION:
            return self.steps
        return int(min(self.steps, self.first_steps + self.added_steps * (generation - 1)))

    def rules(
        self, robot: Profile, generation: int = RETEST_GENERATION, felt: WallReadings | None = None
    ) -> TrialRules:
        """The terms of a generation's trials. A re-test's are full length, and unguarded."""
        evolving = generation != RETEST_GENERATION
        return TrialRules(
            self.steps_in(generation),
            self.top_speed,
            self.terminals(robot).inputs,
            tuple(reading for group in self.groups_read(robot) for reading in group.readings),
            robot.infrared_count,
            robot.full_scale,
            robot.whole_speeds,
            self.stall_steps if evolving else 0,
            self.stall_fitness,
            felt.guard(robot, self.period_ms) if felt and evolving else None,
            self.end_on_contact,
        )

    @property
    def idle_measures(self) -> set[str]:
        """Those that say nothing in a re-test, where there is no guard."""
        is_salomons = not self.fitness and self.reward.keys() <= {"salomon", "braked"}
        return {"braked", "salomon"} if is_salomons else {"braked"}

    def score(self, measures: Mapping[str, Any]) -> NDArray[Any]:
        """Trials' fitness, from the measures that `reward` names."""
        if not self.reward:
            return np.asarray(measures["salomon"])
        terms = (weight * np.asarray(measures[name], float) for name, weight in self.reward.items())
        return sum(terms, np.zeros(()))

    def for_selection(self, fitness: Fitness, generation: int) -> Fitness:
        """Short trials are scaled to full length. A user's function is left as it is."""
        if self.first_steps and not self.fitness:
            return fitness * (self.steps / self.steps_in(generation))
        return fitness

    def simulation(
        self, setup: Setup, fitness: UserFitness | None, threads: int
    ) -> DrivingSimulation:
        kind = RecoveringSimulation if self.reset == "recover" else DrivingSimulation
        return kind(self, setup, fitness, threads)

    def stepper(self, setup: Setup, count: int) -> DrivingStepper:
        return DrivingStepper(self.simulation(setup, None, 1), count)

    def on_a_port(self) -> "DrivingTask":
        unknown = [name for name in self.reward if name not in PORT_MEASURES]
        if unknown or self.end_on_contact:
            what = (
                f"task.reward needs {unknown[0]}"
                if unknown
                else "task.end_on_contact needs contact"
            )
            raise InputError(f"{what}, which no robot reports, so this task runs only offline")
        return replace(self, reset="prompt" if self.reset == "prompt" else "recover")

    def check(self, setup: Setup) -> None:
        robot = setup.robot
        if robot is None or not setup.arenas:
            raise ValueError(f"the {self.name} task needs a [robot] and an [arena]")
        if self.top_speed > robot.speed_limit:
            raise ValueError(f"task.top_speed must be at most this robot's {robot.speed_limit}")
        if self.reset == "recover" and len(setup.arenas) > 1:
            raise ValueError('with reset = "recover" one robot stays in one arena')
        for arena in setup.arenas:
            for x_mm, y_mm, _ in arena.starts:
                if (distance_mm := arena.distance_mm(x_mm, y_mm)) < robot.radius_mm:
                    raise ValueError(
                        f"arena.start ({x_mm:g}, {y_mm:g}) is inside a wall or cylinder: the "
                        f"robot's centre needs {robot.radius_mm:g} mm of room, and has "
                        f"{max(distance_mm, 0):.1f} mm"
                    )

    def objections(self, setup: Setup) -> Iterator[str]:
        return objections(self, setup)
