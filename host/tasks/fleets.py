"""Simulated robots that an outside learner steps, on the same kernels as the batch."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from ...fastcore import DARK_READING, FULL_SCALE, PERIOD_MS, SENSORS, derive_key
from ...sim import kernels
from ...sim.phototaxis import frevo_lights, make_starts, random_lights
from ...sim.trace import KHEPERA_CHANNELS, PHOTOTAXIS_CHANNELS, Floats
from ..base.errors import InputError
from ..experiments import Experiment
from . import KheperaSimulation, PhototaxisSimulation, fitness_reference, simulate
from .scene import Scene, arena_scene, phototaxis_scene

Flags = NDArray[np.bool_]

SPEED_HEADROOM = 2  # a wheel's gain and its rounding can take it past the top speed


class Fleet(ABC):
    low: Floats  # the bounds of one robot's observation
    high: Floats

    @abstractmethod
    def place(self, robots: NDArray[np.intp], rng: np.random.Generator) -> None:
        """Begin new trials."""

    @abstractmethod
    def advance(self, drive: Floats) -> None:
        """One step, at (robots, 2) shares of the top speed."""

    @abstractmethod
    def observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        """Call it once a step: observations, rewards, and who is at the goal or out of time."""

    @abstractmethod
    def scene(self) -> Scene:
        """The first robot, where it was last observed."""


def make_fleet(experiment: Experiment, count: int) -> Fleet:
    if fitness_reference(experiment) or experiment.more_arenas:
        raise InputError("an environment has one arena, and the task's own reward")
    simulation = simulate(experiment)
    if isinstance(simulation, KheperaSimulation):
        return KheperaFleet(simulation, count)
    if isinstance(simulation, PhototaxisSimulation):
        return PhototaxisFleet(simulation, count)
    raise InputError("a test function has no robot to step")


class KheperaFleet(Fleet):
    """Observations are the network's inputs, then the measured speeds. The reward is Eq. 3."""

    def __init__(self, simulation: KheperaSimulation, count: int) -> None:
        self._simulation, task = simulation, simulation.task
        self._kernel = kernels.khepera.Fleet(simulation.worlds[0], count)
        self._rules = task.rules().as_struct(simulation.network)
        self._steps = np.zeros(count, np.int32)
        lights = SENSORS * task.ambient
        self._channels = np.r_[: SENSORS + lights, KHEPERA_CHANNELS["speed"]]

        def each(proximity: float, ambient: float, speed: float) -> Floats:
            return np.repeat(
                np.array([proximity, ambient, speed], np.float32), (SENSORS, lights, 2)
            )

        self._divisors = each(FULL_SCALE, -DARK_READING, task.top_speed)[:, None]
        self._offsets = each(0, 1, 0)[:, None]
        self.low, self.high = each(0, -1.1, -SPEED_HEADROOM), each(1, 1, SPEED_HEADROOM)

    def place(self, robots: NDArray[np.intp], rng: np.random.Generator) -> None:
        starts = self._simulation.starts
        for robot, key in zip(
            robots.tolist(), rng.integers(2**63, size=len(robots)).tolist(), strict=True
        ):
            self._kernel.place(robot, starts[key % len(starts)].draw(derive_key(key, 0)), key)
        self._steps[robots] = 0

    def advance(self, drive: Floats) -> None:
        self._kernel.advance(drive, PERIOD_MS, self._simulation.robot.delay_ms, dither=True)
        self._steps += 1

    def observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        self._kernel.sense(self._rules)
        state, out_of_time = self._kernel.state, self._steps >= self._simulation.task.steps
        seen = (state[self._channels] / self._divisors + self._offsets).T
        rewards = state[KHEPERA_CHANNELS["step_fitness"]][0] * (self._steps > 0)
        return seen, rewards, np.zeros_like(out_of_time), out_of_time

    def scene(self) -> Scene:
        scene = arena_scene(self._simulation.worlds[0].arena, self._simulation.robot)
        return scene.with_poses(self._kernel.state[KHEPERA_CHANNELS["pose"], :1].T)


class PhototaxisFleet(Fleet):
    """Observations are the two light inputs. The reward is the trial's fitness, at its end."""

    low, high = np.zeros(2, np.float32), np.ones(2, np.float32)

    def __init__(self, simulation: PhototaxisSimulation, count: int) -> None:
        self._task = simulation.task
        self._kernel = kernels.phototaxis.Fleet(simulation.batch.physics, count)
        self._lights = np.zeros((count, 2))

    def place(self, robots: NDArray[np.intp], rng: np.random.Generator) -> None:
        if self._task.lights == "fixed":
            lights = frevo_lights(self._task.trials)[
                rng.integers(self._task.trials, size=len(robots))
            ]
        else:
            lights = random_lights(int(rng.integers(2**63)), len(robots))
        starts = make_starts(rng.integers(360, size=len(robots)), lights)
        for robot, start in zip(robots.tolist(), starts.tolist(), strict=True):
            self._kernel.place(robot, start)
        self._lights[robots] = lights
        self._kernel.scores[robots], self._kernel.ended[robots] = 0, False

    def advance(self, drive: Floats) -> None:
        self._kernel.advance(drive)

    def observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        kernel = self._kernel
        kernel.sense()
        seen = kernel.state[PHOTOTAXIS_CHANNELS["light"]].T.clip(0, 1)
        at_goal = kernel.ended & kernel.arrived
        return seen, kernel.scores.copy(), at_goal, kernel.ended & ~at_goal

    def scene(self) -> Scene:
        poses = self._kernel.state[PHOTOTAXIS_CHANNELS["pose"], :1].T
        return phototaxis_scene(self._lights[0], poses)
