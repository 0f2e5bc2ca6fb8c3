"""A robot in an arena, in simulation: a generation's trials, and what happens between them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ....fastcore import TrialRules, derive_key
from ....sim import Arena, DrivingBatch, Trace, Trials, World
from ....sim.layouts import Layout, Turn, as_arrays, turns_of
from ....sim.trace import Floats
from ...base.errors import InputError
from ...base.streams import RETEST_GENERATION, Stream
from ...controllers import Weights
from ...controllers.policy import PolicyNetwork
from ..measures import Outcome
from ..scene import Scene
from ..simulation import Order, Simulation, TrialGroup, in_runs
from ..task import Setup
from ..user_fitness import UserFitness
from .feeling import Felt, feel_in_simulation
from .measuring import THOROUGH, UNSETTLED, Tallied, Values
from .policy import PolicyBatch
from .scenes import arena_scene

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
        self._world_of = {
            turn: world
            for world in self.worlds
            for turn in turns_of(world.arena, self.robot.radius_mm)
        }
        self.turns, self._can_give = list(self._world_of), task.measure_names(setup)
        self._rules: dict[tuple[bool, int], TrialRules] = {}

    @cached_property
    def measure_names(self) -> tuple[str, ...]:
        return "fitness", *(name for name in self._can_give if name not in self.task.idle_measures)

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

    def turn(self, generation: int, trials: int, trial: int) -> Turn:
        """Trials take turns, across generations if they are few."""
        return self.turns[(generation * trials + trial) % len(self.turns)]

    def layout(self, generation: int, trials: int, trial: int) -> Layout:
        key = derive_key(self.setup.seed, Stream.START, generation, trial)
        try:
            return self.turn(generation, trials, trial).draw(key)
        except ValueError as error:
            raise InputError(str(error)) from None

    def batch(self, world: World, rules: TrialRules) -> DrivingBatch:
        if isinstance(self.setup.network, PolicyNetwork):
            return PolicyBatch(world, self.setup.network, rules, self.channels)
        return DrivingBatch(world, self.setup.network, rules, self.channels)

    def trial_groups(self, generation: int, trials: int) -> list[TrialGroup]:
        seed, rules = self.setup.seed, self.rules(generation)
        by_world: dict[World, list[int]] = {}
        for trial in range(trials):
            world = self._world_of[self.turn(generation, trials, trial)]
            if self.robot.spread and generation != RETEST_GENERATION:
                key = derive_key(seed, Stream.ROBOT, generation, trial)
                sibling = self.robot.sibling(key, self.robot.spread)
                world = World(world.arena, sibling, self.task.top_speed, self.task.period_ms)
            by_world.setdefault(world, []).append(trial)
        return [
            self._group(
                self.batch(world, rules),
                generation,
                {trial: self.layout(generation, trials, trial) for trial in numbers},
            )
            for world, all_numbers in by_world.items()
            for numbers in in_runs(all_numbers, rules.steps)
        ]

    def _group(
        self,
        batch: DrivingBatch,
        generation: int,
        layouts: Mapping[int, Layout],
        end_poses: Floats | None = None,
    ) -> TrialGroup:
        arena, task = batch.world.arena, self.task
        starts = np.array([layout.row(arena) for layout in layouts.values()], np.float32)
        keys = np.array([noise_key(self.setup.seed, generation, n) for n in layouts], np.uint64)

        def run(order: Order) -> Trials:
            needed = task.needs(order.measures)
            tallies, steps, trace = batch.run(
                order.weights,
                starts,
                keys,
                order.first_individual,
                record=order.record,
                thorough=not THOROUGH.isdisjoint(needed),
                settles=self._freezes_for_good
                and not order.record
                and UNSETTLED.isdisjoint(needed),
                end_poses=end_poses,
            )
            measures = self.tallied(tallies, steps, starts, arena).measures(needed)
            if trace is not None:
                drawn = as_arrays(list(layouts.values()), arena).items()
                each = {name: np.concatenate([rows] * len(steps)) for name, rows in drawn}
                trace = replace(trace, drawn=each)
            return self.trials_from(measures, order, steps, trace)

        return TrialGroup(list(layouts), batch.rules.steps, run)

    def trials_from(
        self,
        measures: dict[str, Values],
        order: Order,
        steps: NDArray[np.int32],
        trace: Trace | None,
    ) -> Trials:
        measures = self.with_success(measures, self.task.needs(order.measures))
        given = {name: measures[name] for name in order.measures if name in self._can_give}
        return Trials({"fitness": self.task.score(measures)} | given, steps, trace)

    def with_success(
        self, measures: dict[str, Values], needed: Collection[str]
    ) -> dict[str, Values]:
        if not self.task.success or "success" not in needed:
            return measures
        reached = [measures[name] >= least for name, least in self.task.success.items()]
        return measures | {"success": np.all(reached, axis=0)}

    def tallied(
        self, tallies: Floats, steps: NDArray[np.int32], starts: Floats, arena: Arena
    ) -> Tallied:
        task = self.task
        terms = task.period_ms / 1000, self.robot.step_mm(task.period_ms), task.end_on_contact
        return Tallied(tallies, steps, starts, arena, *terms)

    @cached_property
    def _freezes_for_good(self) -> bool:
        """Whether a frozen robot's every further step is the same."""
        robot, task = self.robot, self.task
        is_noisy = robot.infrared_count or robot.whole_speeds or any(s.noise for s in robot.sensors)
        has_timers = task.battery_steps or task.cue_steps or task.stall_steps
        return robot.contact == "freeze" and not (
            is_noisy or has_timers or self.setup.network.has_memory
        )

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
        arena = self.turn(RETEST_GENERATION, 1, trial).arena
        scene = arena_scene(arena, self.robot, self.layout(RETEST_GENERATION, 1, trial))
        if len(self.worlds) > 1:
            scene = replace(scene, variant=f"{arena.name} {scene.variant}".strip())
        return replace(scene, period_s=self.task.period_ms / 1000).with_poses(trace.pose[0], trace)
