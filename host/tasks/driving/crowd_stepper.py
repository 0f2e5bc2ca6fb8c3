"""Arenas of several bodies, a step at a time. The learner steers the whole first team."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ....sim import Trace
from ....sim.layouts import as_arrays
from ....sim.trace import Floats, channel_count
from ...base.errors import InputError
from ...base.limits import MAX_STEPPED_BODIES
from ...base.streams import RETEST_GENERATION
from ..measures import Measures
from ..scene import Scene
from ..stepper import Flags, Robots, Stepper
from .crowds import CrowdSimulation
from .scenes import arena_scene
from .stepper import OBSERVED_LAST_MOVE, observation_bounds, only_world


class CrowdStepper(Stepper):
    """As a `DrivingStepper`, with an axis for the robots if the team has more than one."""

    IDLE_KEYS = ("task.trials",)

    def __init__(self, simulation: CrowdSimulation, count: int) -> None:
        task, world = simulation.task, only_world(simulation)
        if simulation.setup.rivals and simulation.setup.rivals.swapped:
            raise InputError("an environment steers an experiment's first team, and not its rivals")
        self._simulation, self._arena = simulation, world.arena
        batch = simulation.crowd_batch(world, RETEST_GENERATION)
        if count > (most := MAX_STEPPED_BODIES // batch.body_count):
            raise InputError(
                f"with {batch.body_count} bodies each, num_envs may be at most {most:,}"
            )
        longer = task.steps + OBSERVED_LAST_MOVE
        teams = [team._replace(rules=replace(team.rules, steps=longer)) for team in batch.teams]
        self._batch = replace(batch, teams=tuple(teams))
        self._fleet = self._batch.fleet(simulation.opponents[[0] * count])
        self._layouts = [simulation.layout(RETEST_GENERATION, 1, 0)] * count
        width = len(self._layouts[0].row(world.arena))
        self._starts = np.zeros((count, batch.body_count, width), np.float32)
        self._steps, self._paid = np.zeros(count, np.int32), np.zeros(count)
        team = (task.robots,) if task.robots > 1 else ()
        self.low, self.high = (np.tile(end, (*team, 1)) for end in observation_bounds(simulation))
        self.action_shape, self.most_steps = (*team, 2), task.steps
        self.state_size = len(self._fleet.state)

    def place(self, robots: Robots, rng: np.random.Generator) -> None:
        simulation, keys = self._simulation, rng.integers(2**63, size=len(robots))
        for arena, key in zip(robots.tolist(), keys.tolist(), strict=True):
            # Each is drawn as a generation of its own.
            layout = self._layouts[arena] = simulation.layout(key, 1, 0)
            self._starts[arena] = layout.row(self._arena)
            self._starts[arena, :, :4] = simulation.poses(key, 1, 0, layout)
        self._fleet.place(robots, self._starts[robots], keys.astype(np.uint64))
        self._steps[robots] = self._paid[robots] = 0

    def advance(self, drive: Floats) -> Floats:
        self._fleet.steer(drive.reshape(len(drive), -1, 2))
        self._steps += 1
        return self._fleet.state

    def observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        fleet, task, moved = self._fleet, self._simulation.task, self._steps > 0
        fleet.sense()
        channels = self._simulation.channels
        own = fleet.state[: task.robots * channel_count(channels)]
        speeds = own.reshape(task.robots, -1, len(moved))[:, channels["speed"]]
        seen = np.concatenate([fleet.inputs, speeds / np.float32(task.top_speed)], axis=1)
        seen = np.moveaxis(seen, 2, 0).reshape(-1, *self.low.shape).clip(self.low, self.high)
        fitness = task.score(self._measures(())) * moved
        rewards, self._paid = (fitness - self._paid).astype(np.float32), fitness
        is_over = ~fleet.running & moved
        return seen, rewards, is_over, (self._steps >= task.steps) & ~is_over

    def measures(self) -> Measures:
        names = self._simulation.measure_names
        measures = self._measures(names)
        return {name: measures[name].astype(float) for name in names if name in measures}

    def scene(self, robot: int) -> Scene:
        now = self._batch.trace(self._fleet.state[:, None, [robot]], np.ones(1, np.int32))
        crowd = self._simulation.scene_of(now, 0)
        scene = arena_scene(self._arena, self._simulation.robot, self._layouts[robot])
        return replace(scene, poses=crowd.poses, bodies=crowd.bodies)

    def trace(self, data: Floats, steps: NDArray[np.int32], robots: Robots) -> Trace:
        drawn = as_arrays([self._layouts[robot] for robot in robots], self._arena)
        return replace(self._batch.trace(data, steps), drawn=drawn)

    def _measures(self, wanted: tuple[str, ...]) -> Measures:
        simulation, tallies = self._simulation, self._fleet.tallies()
        needed = simulation.task.needs(wanted)
        measures = simulation.crowd_measures(needed, self._batch, *tallies, self._starts)
        return simulation.with_success(measures, needed)
