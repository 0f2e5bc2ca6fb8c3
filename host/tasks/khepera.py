"""The Khepera's tasks in simulation: where trials start, and what happens between them."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...fastcore import PERIOD_S, derive_key, uniforms
from ...sim import Arena, KheperaBatch, Pose, Trials, World, pose_from_degrees
from ..algorithms import State
from ..base.streams import RETEST_GENERATION, Stream
from ..controllers import Weights
from ..experiments import Experiment, KheperaTask
from .base import Course, Outcome, Simulation, Stopped, in_runs
from .user_fitness import UserFitness


class Start(NamedTuple):
    arena_number: int
    x_mm: float
    y_mm: float
    heading_deg: float
    spread_mm: float  # cut down, where need be, to stay clear of the walls
    spread_deg: float

    def draw(self, key: int) -> Pose:
        distance, bearing, turn = uniforms(key, 3)
        distance_mm, bearing = self.spread_mm * math.sqrt(distance), bearing * math.tau
        return pose_from_degrees(
            self.x_mm + distance_mm * math.cos(bearing),
            self.y_mm + distance_mm * math.sin(bearing),
            self.heading_deg + self.spread_deg * (2 * turn - 1),
        )


def list_starts(arenas: Sequence[Arena], radius_mm: float) -> list[Start]:
    starts = []
    for number, arena in enumerate(arenas):
        for x_mm, y_mm, heading_deg in arena.starts:
            spread_mm = min(arena.start_spread_mm, arena.distance_mm(x_mm, y_mm) - radius_mm)
            starts.append(Start(number, x_mm, y_mm, heading_deg, spread_mm, arena.start_spread_deg))
    return starts


def noise_key(seed: int, generation: int, trial: int, *individual: int) -> int:
    return derive_key(seed, Stream.NOISE, generation, trial, *individual)


class KheperaSimulation(Simulation):
    """Each trial begins at a start pose, as if someone had put the robot there."""

    def __init__(self, experiment: Experiment, fitness: UserFitness | None, threads: int) -> None:
        super().__init__(experiment, fitness, threads)
        assert isinstance(experiment.task, KheperaTask) and experiment.robot
        self.task, self.robot = experiment.task, experiment.robot
        self.worlds = [World(arena, self.robot, self.task.top_speed) for arena in experiment.arenas]
        self.starts = list_starts(experiment.arenas, self.robot.radius_mm)

    def start(self, generation: int, trials: int, trial: int) -> tuple[int, Pose]:
        """A trial's arena and pose. Starts take turns, across generations if trials are few."""
        start = self.starts[(generation * trials + trial) % len(self.starts)]
        key = derive_key(self.experiment.seed, Stream.START, generation, trial)
        return start.arena_number, start.draw(key)

    def courses(self, generation: int, trials: int) -> list[Course]:
        seed, rules = self.experiment.seed, self.task.rules(generation)
        poses: list[Pose] = []
        by_world: dict[World, list[int]] = {}
        for trial in range(trials):
            arena_number, pose = self.start(generation, trials, trial)
            world = self.worlds[arena_number]
            if self.robot.spread and generation != RETEST_GENERATION:
                key = derive_key(seed, Stream.ROBOT, generation, trial)
                sibling = self.robot.sibling(key, self.robot.spread)
                world = World(world.arena, sibling, self.task.top_speed)
            poses.append(pose)
            by_world.setdefault(world, []).append(trial)
        return [
            Course(
                numbers,
                rules.steps,
                partial(
                    _run,
                    KheperaBatch(world, self.network, rules),
                    np.array([poses[trial] for trial in numbers], np.float32),
                    np.array([noise_key(seed, generation, trial) for trial in numbers], np.uint64),
                    None,
                ),
                world.arena.lap_centre,
            )
            for world, all_numbers in by_world.items()
            for numbers in in_runs(all_numbers, rules.steps)
        ]

    def robot_seconds(self, steps: int, trials: int) -> float:
        task = self.task
        reset_seconds = task.prompt_seconds if task.reset == "prompt" else task.teleport_seconds
        return steps * PERIOD_S + trials * (reset_seconds + task.pause_seconds)


def _run(
    batch: KheperaBatch,
    starts: NDArray[np.float32],
    keys: NDArray[np.uint64],
    end_poses: NDArray[np.float32] | None,
    weights: Weights,
    first_individual: int,
    record: bool,
) -> Trials:
    return batch.run(weights, starts, keys, first_individual, record=record, end_poses=end_poses)


class RecoveringSimulation(KheperaSimulation):
    """One robot carries its pose from trial to trial, as on a cable. Re-tests still teleport."""

    def __init__(self, experiment: Experiment, fitness: UserFitness | None, threads: int) -> None:
        super().__init__(experiment, fitness, threads)
        self._pose = np.array([self.start(1, 1, 0)[1]], np.float32)

    def evaluate(self, weights: Weights, generation: int) -> Outcome:
        seed, task, pose = self.experiment.seed, self.task, self._pose.copy()
        batch = KheperaBatch(self.worlds[0], self.network, self.task.rules(generation))
        fitness = np.empty((len(weights), task.trials))
        steps, between_seconds = 0, fitness.size * task.pause_seconds
        for individual, trial in np.ndindex(fitness.shape):
            if self.stop_requested:
                raise Stopped
            key = derive_key(seed, Stream.RECOVERY, generation, trial, individual)
            recovery_steps, freed = batch.recover(pose[0], key)
            between_seconds += recovery_steps * PERIOD_S
            if not freed:  # a tethered run would wait here for a person
                pose[0] = self.start(generation, task.trials, trial)[1]
                between_seconds += task.prompt_seconds
            keys = np.array([noise_key(seed, generation, trial)], np.uint64)
            course = Course([trial], batch.rules.steps, partial(_run, batch, pose, keys, pose))
            result = self.run_scored(course, weights[individual : individual + 1], individual)
            fitness[individual, trial] = result.fitness.item()
            steps += result.steps.item()
        self._pose = pose
        return Outcome(fitness.mean(axis=1), steps, steps * PERIOD_S + between_seconds)

    def state(self) -> State:
        return {"robot.pose": self._pose}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._pose = state.get("robot.pose", self._pose).astype(np.float32)
