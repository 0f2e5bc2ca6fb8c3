"""A robot in an arena, in simulation: a generation's trials, and what happens between them."""

from collections.abc import Collection, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....fastcore import TrialRules, derive_key
from ....sim import DrivingBatch, Pose, Trace, Trials, World
from ....sim.trace import Floats
from ...algorithms import State
from ...base.streams import RETEST_GENERATION, Stream
from ...controllers import Weights
from ..measures import Measures, Outcome
from ..scene import Scene
from ..simulation import Order, Simulation, TrialGroup, in_runs
from ..task import Setup
from ..user_fitness import UserFitness
from .feeling import Felt, feel_in_simulation, recovery_plan
from .measuring import measure_names, measures_from
from .scenes import arena_scene
from .starts import list_starts

if TYPE_CHECKING:
    from .task import DrivingTask


def noise_key(seed: int, generation: int, trial: int, *individual: int) -> int:
    return derive_key(seed, Stream.NOISE, generation, trial, *individual)


class DrivingSimulation(Simulation):
    """Each trial begins at a start pose, as if someone had put the robot there."""

    TOTALS = ("contacts",)
    task: "DrivingTask"

    def __init__(
        self, task: "DrivingTask", setup: Setup, fitness: UserFitness | None, threads: int
    ) -> None:
        super().__init__(task, setup, fitness, threads)
        assert setup.robot
        self.robot, self.channels = setup.robot, task.channels(setup.robot)
        self.worlds = [World(a, self.robot, task.top_speed, task.period_ms) for a in setup.arenas]
        self.starts = list_starts(setup.arenas, self.robot.radius_mm)
        self._rules: dict[tuple[bool, int], TrialRules] = {}

    @cached_property
    def measure_names(self) -> tuple[str, ...]:
        names = measure_names(self.task, self.setup.arenas)
        return "fitness", *(name for name in names if name not in self.task.idle_measures)

    @cached_property
    def felt(self) -> Felt:
        """What the robot learns of its sensors before a guarded evolution, and at what cost."""
        if not self.task.guard_mm:
            return Felt(None, 0, 0)
        key = derive_key(self.setup.seed, Stream.FEELING)
        return feel_in_simulation(self.setup.arenas[0], self.robot, self.task.guard_mm, key)

    def rules(self, generation: int) -> TrialRules:
        evolving = generation != RETEST_GENERATION
        if (kind := (evolving, self.task.steps_in(generation))) not in self._rules:
            felt = self.felt.readings if evolving else None
            self._rules = {kind: self.task.rules(self.robot, generation, felt)}
        return self._rules[kind]

    def start(self, generation: int, trials: int, trial: int) -> tuple[int, Pose]:
        """A trial's arena and pose. Starts take turns, across generations if trials are few."""
        start = self.starts[(generation * trials + trial) % len(self.starts)]
        key = derive_key(self.setup.seed, Stream.START, generation, trial)
        return start.arena_number, start.draw(key)

    def trial_groups(self, generation: int, trials: int) -> list[TrialGroup]:
        seed, rules = self.setup.seed, self.rules(generation)
        poses: list[Pose] = []
        by_world: dict[World, list[int]] = {}
        for trial in range(trials):
            arena_number, pose = self.start(generation, trials, trial)
            world = self.worlds[arena_number]
            if self.robot.spread and generation != RETEST_GENERATION:
                key = derive_key(seed, Stream.ROBOT, generation, trial)
                sibling = self.robot.sibling(key, self.robot.spread)
                world = World(world.arena, sibling, self.task.top_speed, self.task.period_ms)
            poses.append(pose)
            by_world.setdefault(world, []).append(trial)
        return [
            TrialGroup(
                numbers,
                rules.steps,
                partial(
                    self._run,
                    DrivingBatch(world, self.setup.network, rules, self.channels),
                    np.array([poses[trial] for trial in numbers], np.float32),
                    np.array([noise_key(seed, generation, trial) for trial in numbers], np.uint64),
                    None,
                ),
            )
            for world, all_numbers in by_world.items()
            for numbers in in_runs(all_numbers, rules.steps)
        ]

    def _run(
        self,
        batch: DrivingBatch,
        starts: Floats,
        keys: NDArray[np.uint64],
        end_poses: Floats | None,
        order: Order,
    ) -> Trials:
        needed = (*order.measures, *self.task.reward)
        result = batch.run(
            order.weights,
            starts,
            keys,
            order.first_individual,
            record=order.record,
            count_laps="laps" in needed,
            end_poses=end_poses,
        )
        measures = measures_from(result.measures, needed, batch.world.arena, starts)
        given = {name: measures[name] for name in order.measures if name in measures}
        return Trials({"fitness": self.task.score(measures)} | given, result.steps, result.trace)

    def evaluate(
        self, weights: Weights, generation: int, wanted: Collection[str] | None = ()
    ) -> Outcome:
        outcome = self._evaluate(weights, generation, wanted)
        if generation != 1 or not self.task.guard_mm:
            return outcome
        return outcome._replace(
            robot_seconds=outcome.robot_seconds + self.felt.seconds,
            totals={"contacts": outcome.totals["contacts"] + self.felt.contacts},
        )

    def _evaluate(
        self, weights: Weights, generation: int, wanted: Collection[str] | None
    ) -> Outcome:
        return super().evaluate(weights, generation, wanted)

    def robot_seconds(self, steps: int, trials: int) -> float:
        task = self.task
        reset_seconds = task.prompt_seconds if task.reset == "prompt" else task.teleport_seconds
        return steps * (task.period_ms / 1000) + trials * (reset_seconds + task.pause_seconds)

    def scene_of(self, trace: Trace, trial: int) -> Scene:
        arena = self.setup.arenas[self.start(RETEST_GENERATION, 1, trial)[0]]
        return arena_scene(arena, self.robot).with_poses(trace.pose[0], trace)


class RecoveringSimulation(DrivingSimulation):
    """One robot carries its pose from trial to trial, as on a cable. Re-tests still teleport."""

    def __init__(
        self, task: "DrivingTask", setup: Setup, fitness: UserFitness | None, threads: int
    ) -> None:
        super().__init__(task, setup, fitness, threads)
        self._pose = np.array([self.start(1, 1, 0)[1]], np.float32)

    def _evaluate(
        self, weights: Weights, generation: int, wanted: Collection[str] | None
    ) -> Outcome:
        seed, task, pose = self.setup.seed, self.task, self._pose.copy()
        rules, period_s = self.rules(generation), task.period_ms / 1000
        batch = DrivingBatch(self.worlds[0], self.setup.network, rules, self.channels)
        plan, shape = recovery_plan(self.robot, self.felt.readings), (len(weights), task.trials)
        names = self.measure_names if wanted is None else (*self.TOTALS, *wanted)
        tables: Measures = {}
        steps, contacts, between_seconds = 0, 0, len(weights) * task.trials * task.pause_seconds
        for individual, trial in np.ndindex(shape):
            key = derive_key(seed, Stream.RECOVERY, generation, trial, individual)
            recovery_steps, freed, touches = batch.recover(plan, pose[0], key)
            between_seconds, contacts = (
                between_seconds + recovery_steps * period_s,
                contacts + touches,
            )
            if not freed:  # a tethered run would wait here for a person
                pose[0] = self.start(generation, task.trials, trial)[1]
                between_seconds += task.prompt_seconds

            keys = np.array([noise_key(seed, generation, trial)], np.uint64)
            group = TrialGroup(
                [trial], rules.steps, partial(self._run, batch, pose.copy(), keys, pose)
            )
            result = self.run_scored(
                group, Order(weights[individual, None], individual, names, False)
            )
            for name in self.kept(result, wanted):
                if name not in tables:
                    tables[name] = np.zeros(shape)
                tables[name][individual, trial] = result.measures[name].item()
            steps += result.steps.item()
        self._pose = pose
        outcome = self.outcome(tables, steps, steps * period_s + between_seconds)
        return outcome._replace(totals={"contacts": outcome.totals["contacts"] + contacts})

    def state(self) -> State:
        return {"robot.pose": self._pose}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._pose = state.get("robot.pose", self._pose).astype(np.float32)
