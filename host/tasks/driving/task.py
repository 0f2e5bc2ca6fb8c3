"""The [task] table of a robot in an arena."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ....fastcore import Input, TrialRules
from ....protocol.timing import PERIOD_MS
from ....sim import Profile
from ....sim.batch import TALLIES, channels_of
from ....sim.crowd import MAX_ROBOTS
from ....sim.sensors import SensorGroup
from ....sim.trace import Channels
from ...algorithms import Fitness
from ...base.errors import InputError
from ...base.limits import MAX_RECORDED_STEPS
from ...base.settings import Choice, about
from ...base.streams import RETEST_GENERATION
from ...controllers import Terminals
from ..task import MAX_STEPS, FitnessReference, Robot, Setup, Steps, Task, TrialCount
from ..user_fitness import UserFitness
from .crowd_stepper import CrowdStepper
from .crowds import CrowdSimulation, crowd_measure_names
from .feeling import WallReadings
from .keys import GroupNames
from .measuring import ON_A_PORT, Tallied, measure_names
from .objections import objections
from .recovering import RecoveringSimulation
from .rivals import Rivals
from .simulation import DrivingSimulation
from .stepper import DrivingStepper

SEVERAL_BODIES = "a port leads to one robot, and nobody puts the others back"
ON_A_CABLE = "proximity", "ambient", "floor"


class DrivingTask(Choice, Task, frozen=True, tag="khepera"):
    """The defaults are Salomon's. Stored runs rely on them, so they never change."""

    TAKES_ARENA: ClassVar[bool] = True

    steps: Steps = 240
    trials: TrialCount = 1
    robots: Annotated[int, about("in the arena, all with one controller", ge=1, le=MAX_ROBOTS)] = 1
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
    success: Annotated[
        dict[str, float], about("the least of each measure for a success; empty: the goal decides")
    ] = msgspec.field(default_factory=dict)
    inputs: GroupNames = ()
    ambient: Annotated[bool, about("read the light sensors too, as more inputs")] = False
    top_speed: Annotated[int, about("in the robot's unit: 8 mm/s on a Khepera", ge=1)] = 40
    period_ms: Annotated[int, about("of a control step", ge=20, le=1000, multiple_of=20)] = (
        PERIOD_MS
    )
    guard_mm: Annotated[
        float, about("in evolution, brake and end a trial this near a wall; 0: never", ge=0, le=100)
    ] = 0.0
    end_on_contact: Annotated[bool, about("a touch ends the trial; offline only")] = False
    end_at_goal: Annotated[bool, about("reaching the arena's goal ends the trial")] = False
    end_on_catch: Annotated[bool, about("a touch between the teams ends the trial")] = False
    battery_steps: Annotated[
        int, about("a charge lasts this long; 0: for ever", ge=0, le=MAX_STEPS)
    ] = 0
    cue_steps: Annotated[
        int,
        about("hold the robot this long, then put the lights out; 0: never", ge=0, le=MAX_STEPS),
    ] = 0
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

    @classmethod
    def defaults_for(cls, robot: Profile) -> dict[str, object]:
        return {"top_speed": robot.usual_top_speed}

    def input_groups(self, robot: Profile) -> list[SensorGroup]:
        """Raises ValueError if the robot lacks one."""
        usual = ["proximity"] if robot.infrared_count else list(robot.sensor_groups)
        names = list(
            dict.fromkeys([*(self.inputs or usual), *(["ambient"] if self.ambient else [])])
        )
        for name in names:
            if name not in robot.sensor_groups:
                has = ", ".join(robot.sensor_groups) or "none"
                raise ValueError(f"this robot has no {name} sensors; it has {has}")
        return [robot.sensor_groups[name] for name in names]

    def groups_read(self, robot: Profile) -> list[SensorGroup]:
        """In the robot's order. Proximity is always read, for the guard and for recovery."""
        names = ["proximity", *(group.name for group in self.input_groups(robot))]
        return [group for group in robot.sensor_groups.values() if group.name in names]

    def measure_names(self, setup: Setup) -> list[str]:
        """All that its trials give, and so all that `reward` may name."""
        assert setup.robot
        groups = [group.name for group in self.groups_read(setup.robot)]
        names = measure_names(setup.arenas, groups, bool(self.battery_steps))
        first = ["success"] if self.success else []
        return list(dict.fromkeys([*first, *crowd_measure_names(self, setup), *names]))

    def needs(self, wanted: Iterable[str]) -> set[str]:
        """The measures that trials must give, for their fitness and for those that are wanted."""
        needed = {*wanted, *(self.reward or ["salomon"])}
        return needed | self.success.keys() if "success" in needed else needed

    def is_crowded(self, setup: Setup) -> bool:
        return self.robots > 1 or bool(setup.rivals) or any(arena.discs for arena in setup.arenas)

    def of_rivals(self, rivals: Rivals) -> "DrivingTask":
        """The same task, as the second team has it."""
        own = {"robots": rivals.robots, "top_speed": rivals.top_speed or self.top_speed}
        return replace(self, inputs=rivals.inputs, ambient=False, **own)

    def channels(self, robot: Profile, *, on_a_port: bool = False) -> Channels:
        return channels_of(self.groups_read(robot), on_a_port=on_a_port)

    def terminals(self, robot: Profile | None) -> Terminals:
        if robot is None:
            raise ValueError(f"the {self.name} task needs a [robot] and an [arena]")
        inputs: list[Input] = []
        groups = self.input_groups(robot)
        for name, letter, readings, divisor, offset, mirror, *_ in groups:
            inputs += [
                Input(f"{letter}{n}", at, divisor, offset, len(inputs) + mirror[n], name, n)
                for n, at in enumerate(readings)
            ]
        return Terminals(
            tuple(inputs),
            ", then ".join(f"the {len(g.readings)} raw {g.name} readings" for g in groups),
            all(group.whole for group in groups),
            self.top_speed,
            f"units of {robot.speed_unit_mm_s:g} mm/s",
            robot.whole_speeds,
            self.period_ms,
            tuple(max(map(abs, group.limits)) for group in groups for _ in group.readings),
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
        read = {group.name: group for group in self.groups_read(robot)}
        floor, battery = read.get("floor"), read.get("battery")
        return TrialRules(
            self.steps_in(generation),
            self.top_speed,
            self.terminals(robot).inputs,
            tuple(reading for group in read.values() for reading in group.readings),
            robot.infrared_count,
            robot.full_scale,
            robot.whole_speeds,
            self.stall_steps if evolving else 0,
            self.stall_fitness,
            felt.guard(robot, self.period_ms) if felt and evolving else None,
            floor.readings if floor else range(0),
            floor.limits[1] if floor else 1,
            battery.readings[0] if battery else -1,
            self.end_on_contact,
            self.end_at_goal,
            self.battery_steps,
            self.cue_steps,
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
        if self.is_crowded(setup):
            return CrowdSimulation(self, setup, fitness, threads)
        kind = RecoveringSimulation if self.reset == "recover" else DrivingSimulation
        return kind(self, setup, fitness, threads)

    def stepper(self, setup: Setup, count: int) -> DrivingStepper | CrowdStepper:
        if self.is_crowded(setup):
            return CrowdStepper(CrowdSimulation(self, setup, None, 1), count)
        return DrivingStepper(self.simulation(setup, None, 1), count)

    def in_an_arena(self) -> "DrivingTask":
        return self

    def on_a_port(self) -> "DrivingTask":
        if self.robots > 1:
            raise InputError(f"{SEVERAL_BODIES}, so task.robots = {self.robots} runs only offline")
        reasons = [
            *(f"task.success needs {name}" for name in self.success),
            *(f"task.reward needs {name}" for name in self.reward if name not in ON_A_PORT),
            *(
                f"task.inputs needs {name} sensors"
                for name in self.inputs
                if name not in ON_A_CABLE
            ),
            *(["task.end_on_contact needs a sense of touch"] if self.end_on_contact else []),
            *(["task.end_at_goal needs the robot's pose"] if self.end_at_goal else []),
            *(["task.battery_steps needs a simulated battery"] if self.battery_steps else []),
            *(["task.cue_steps needs a switch for the lights"] if self.cue_steps else []),
        ]
        if reasons:
            raise InputError(f"{reasons[0]}, which no cable gives, so this task runs only offline")
        if self.period_ms != PERIOD_MS:
            raise InputError(f"task.period_ms: a robot on a port is driven every {PERIOD_MS} ms")
        return replace(self, reset="prompt" if self.reset == "prompt" else "recover")

    def measures_on_a_port(
        self, robot: Profile, tallies: Mapping[str, float], steps: int
    ) -> dict[str, float]:
        """From a `Pilot`'s tallies and an estimate of the contacts."""
        row = np.array([[tallies.get(name, 0)] for name in TALLIES], np.float32)
        terms = self.period_ms / 1000, robot.step_mm(self.period_ms), False
        tallied = Tallied(row, np.array([steps]), np.zeros((1, 4), np.float32), None, *terms)
        has_floor = any(group.name == "floor" for group in self.groups_read(robot))
        names = [name for name in ON_A_PORT if name != "line" or has_floor]
        return {name: float(value[0]) for name, value in tallied.measures(names).items()}

    def check(self, setup: Setup) -> None:
        robot = setup.robot
        if robot is None or not setup.arenas:
            raise ValueError(f"the {self.name} task needs a [robot] and an [arena]")
        if self.top_speed > robot.speed_limit:
            raise ValueError(f"task.top_speed must be at most this robot's {robot.speed_limit}")
        if (self.reset == "recover" or self.guard_mm) and not robot.infrared_count:
            raise ValueError("the guard and recovery go by infrared sensors; this robot has none")
        if self.reset == "recover" and len(setup.arenas) > 1:
            raise ValueError('with reset = "recover" one robot stays in one arena')
        if self.is_crowded(setup):
            self._check_crowd(setup, robot)
        for arena in setup.arenas:
            for x_mm, y_mm, _ in arena.starts:
                if (distance_mm := arena.distance_mm(x_mm, y_mm)) < robot.radius_mm:
                    raise ValueError(
                        f"arena.start ({x_mm:g}, {y_mm:g}) is inside a wall or cylinder: the "
                        f"robot's centre needs {robot.radius_mm:g} mm of room, and has "
                        f"{max(distance_mm, 0):.1f} mm"
                    )

    def _check_crowd(self, setup: Setup, robot: Robot) -> None:
        rivals = setup.rivals
        for each in (robot, *([rivals.robot] if rivals else [])):
            if each.outline_mm or each.contact != "slide" or each.spread:
                raise ValueError(
                    "among other bodies a robot is a disc that slides, and has no spread; remove "
                    "robot.outline_mm, robot.contact and robot.spread"
                )
        discs = max(arena.discs.count if arena.discs else 0 for arena in setup.arenas)
        bodies = self.robots + (rivals.robots if rivals else 0) + discs
        if bodies * self.steps > MAX_RECORDED_STEPS:  # a run's picture records a trial
            raise ValueError(
                f"task.steps: with {bodies:,} bodies, a trial may have at most "
                f"{MAX_RECORDED_STEPS // bodies:,} steps"
            )
        if self.reset == "recover":
            raise ValueError('task.reset = "recover" is for one robot alone; use "teleport"')
        if not rivals:
            return
        theirs = self.of_rivals(rivals)
        if theirs.top_speed > rivals.robot.speed_limit:
            raise ValueError(f"rivals.top_speed must be at most {rivals.robot.speed_limit}")
        count = rivals.controller.build(theirs.terminals(rivals.robot)).network.weight_count
        if len(rivals.weights) not in (0, count):
            raise ValueError(
                f"rivals.weights: their controller has {count}, not {len(rivals.weights)}"
            )
        for arena in setup.arenas if rivals.start else ():
            if arena.distance_mm(*(rivals.start or ())[:2]) < rivals.robot.radius_mm:
                raise ValueError("rivals.start is inside a wall or cylinder")

    def objections(self, setup: Setup) -> Iterator[str]:
        return objections(self, setup)
