"""A robot in an arena, a step at a time."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ....fastcore import derive_key
from ....sim import Trace, World, kernels
from ....sim.layouts import Layout, as_arrays
from ....sim.trace import Floats, channel_count
from ...base.errors import InputError
from ...base.streams import RETEST_GENERATION
from ..measures import Measures
from ..scene import Scene
from ..stepper import Flags, Robots, Stepper
from .scenes import arena_scene
from .simulation import DrivingSimulation

SPEED_HEADROOM = 2  # a wheel's gain and its rounding can take it past the top speed
# Further steps for the kernel, so that it senses after the last move and is still not out of time.
OBSERVED_LAST_MOVE = 2


def only_world(simulation: DrivingSimulation) -> World:
    if len(simulation.worlds) > 1:
        raise InputError('an environment has one arena; add changes={"more_arenas": []}')
    return simulation.worlds[0]


def observation_bounds(simulation: DrivingSimulation) -> Floats:
    """The lowest and the highest of one robot's inputs and speeds."""
    ends = [
        sorted(group.offset + limit / group.divisor for limit in group.limits)
        for group in simulation.task.input_groups(simulation.robot)
        for _ in group.readings
    ]
    return np.array(ends + [[-SPEED_HEADROOM, SPEED_HEADROOM]] * 2, np.float32).T


class DrivingStepper(Stepper):
    """Observations are the network's inputs, then the measured speeds.

    A step's reward is what it adds to the trial's fitness.
    """

    IDLE_KEYS = ("task.trials",)

    def __init__(self, simulation: DrivingSimulation, count: int) -> None:
        task, world = simulation.task, only_world(simulation)
        self._simulation, self._arena = simulation, world.arena
        self.state_size = channel_count(simulation.channels)
        self.channels, self.most_steps = simulation.channels, task.steps
        rules = replace(simulation.rules(RETEST_GENERATION), steps=task.steps + OBSERVED_LAST_MOVE)
        self._fleet: kernels.driving.Fleet = kernels.driving_for(count, 0).Fleet(
            world, rules.pack(), count
        )
        self._layouts: dict[int, Layout] = {}
        width = len(simulation.layout(RETEST_GENERATION, 1, 0).row(world.arena))
        self._starts = np.zeros((count, width), np.float32)
        self._steps, self._paid = np.zeros(count, np.int32), np.zeros(count)
        self._is_salomons = task.reward in ({}, {"salomon": 1}) or (
            task.reward.keys() == {"salomon", "braked"} and task.reward["salomon"] == 1
        )
        self.low, self.high = observation_bounds(simulation)
        # NumPy is quickest on arrays that are alike, and these are used at every step.
        self._lows, self._highs = (np.tile(end[:, None], count) for end in (self.low, self.high))
        self._speeds, self._top_speed = (
            self._fleet.state[self.channels["speed"]],
            np.float32(task.top_speed),
        )
        self._step_fitness = self._fleet.state[self.channels["step_fitness"]][0]

    def place(self, robots: Robots, rng: np.random.Generator) -> None:
        turns, keys = self._simulation.turns, rng.integers(2**63, size=len(robots))
        layouts = [turns[key % len(turns)].draw(derive_key(key, 0)) for key in keys.tolist()]
        self._layouts.update(zip(robots.tolist(), layouts, strict=True))
        starts = np.array([layout.row(self._arena) for layout in layouts], np.float32)
        self._fleet.place(robots, starts, keys.astype(np.uint64))
        self._starts[robots] = starts
        self._steps[robots] = self._paid[robots] = 0

    def advance(self, drive: Floats) -> Floats:
        self._fleet.steer(drive)
        self._steps += 1
        return self._fleet.state

    def observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        fleet, task, moved = self._fleet, self._simulation.task, self._steps > 0
        fleet.sense()
        seen = np.empty(self._lows.shape, np.float32)
        seen[:-2] = fleet.inputs
        np.divide(self._speeds, self._top_speed, out=seen[-2:])
        np.minimum(np.maximum(seen, self._lows, out=seen), self._highs, out=seen)
        is_over = moved & ~fleet.running
        if self._is_salomons:  # the kernel has that at hand
            rewards = self._step_fitness * (moved & (fleet.steps > self._steps))
        else:
            fitness = task.score(self._measures(())) * moved
            rewards, self._paid = (fitness - self._paid).astype(np.float32), fitness
        return seen.T, rewards, is_over, (self._steps >= task.steps) & fleet.running

    def measures(self) -> Measures:
        measures = self._measures(names := self._simulation.measure_names)
        return {name: measures[name].astype(float) for name in names if name in measures}

    def scene(self, robot: int) -> Scene:
        scene = arena_scene(self._arena, self._simulation.robot, self._layouts[robot])
        return scene.with_poses(self._fleet.state[self.channels["pose"], robot][None])

    def trace(self, data: Floats, steps: NDArray[np.int32], robots: Robots) -> Trace:
        drawn = as_arrays([self._layouts[robot] for robot in robots], self._arena)
        return Trace(data, steps, self.channels, drawn)

    def _measures(self, wanted: tuple[str, ...]) -> Measures:
        simulation = self._simulation
        tallied = simulation.tallied(self._fleet.tallies(), self._steps, self._starts, self._arena)
        needed = simulation.task.needs(wanted)
        return simulation.with_success(tallied.measures(needed), needed)
