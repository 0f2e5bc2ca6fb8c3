"""A robot in an arena, a step at a time."""

import numpy as np
from numpy.typing import NDArray

from ....fastcore import derive_key
from ....sim import kernels
from ....sim.trace import Floats
from ...base.errors import InputError
from ...base.streams import RETEST_GENERATION
from ..scene import Scene
from ..stepper import Flags, Stepper
from .scenes import arena_scene
from .simulation import DrivingSimulation

SPEED_HEADROOM = 2  # a wheel's gain and its rounding can take it past the top speed


class DrivingStepper(Stepper):
    """Observations are the network's inputs, then the measured speeds. The reward is Eq. 3."""

    def __init__(self, simulation: DrivingSimulation, count: int) -> None:
        if len(simulation.worlds) > 1:
            raise InputError("an environment has one arena; remove more_arenas")
        self._simulation, rules = simulation, simulation.rules(RETEST_GENERATION)
        self._fleet = kernels.driving.Fleet(simulation.worlds[0], rules.pack(), count)
        self._steps = np.zeros(count, np.int32)
        highest = simulation.robot.full_scale
        ends = [sorted((i.offset, i.offset + highest / i.divisor)) for i in rules.inputs]
        ends += [[-SPEED_HEADROOM, SPEED_HEADROOM]] * 2
        self.low, self.high = np.array(ends, np.float32).T

    def place(self, robots: NDArray[np.intp], rng: np.random.Generator) -> None:
        turns, keys = self._simulation.turns, rng.integers(2**63, size=len(robots))
        layouts = [turns[key % len(turns)].draw(derive_key(key, 0)) for key in keys.tolist()]
        starts = np.array([layout.row(turns[0].arena) for layout in layouts], np.float32)
        self._fleet.place(robots, starts, keys.astype(np.uint64))
        self._steps[robots] = 0

    def advance(self, drive: Floats) -> None:
        self._fleet.steer(drive)
        self._steps += 1

    def observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        fleet, task, channels = self._fleet, self._simulation.task, self._simulation.channels
        fleet.sense()
        out_of_time = self._steps >= task.steps
        speeds = fleet.state[channels["speed"]] / np.float32(task.top_speed)
        seen = np.concatenate([fleet.inputs, speeds]).T.clip(self.low, self.high)
        rewards = fleet.state[channels["step_fitness"]][0] * (self._steps > 0)
        return seen, rewards, np.zeros_like(out_of_time), out_of_time

    def scene(self) -> Scene:
        simulation = self._simulation
        scene = arena_scene(simulation.worlds[0].arena, simulation.robot)
        return scene.with_poses(self._fleet.state[simulation.channels["pose"], :1].T)
