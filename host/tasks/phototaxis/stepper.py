"""The search for a light, a step at a time."""

import numpy as np
from numpy.typing import NDArray

from ....sim import Trace, kernels
from ....sim.phototaxis import CHANNELS, frevo_lights, make_starts, random_lights
from ....sim.trace import Floats, channel_count
from ..measures import Measures
from ..scene import Scene
from ..stepper import Flags, Robots, Stepper
from .simulation import PhototaxisSimulation, phototaxis_scene


class PhototaxisStepper(Stepper):
    """Observations are the two light inputs. The reward is the trial's fitness, at its end."""

    low, high = np.zeros(2, np.float32), np.ones(2, np.float32)
    state_size = channel_count(CHANNELS)

    def __init__(self, simulation: PhototaxisSimulation, count: int) -> None:
        self._task, self.most_steps = simulation.task, simulation.task.steps + 1
        self._kernel = kernels.phototaxis.Fleet(simulation.batch.physics, count)
        self._lights = np.zeros((count, 2))

    def place(self, robots: Robots, rng: np.random.Generator) -> None:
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

    def advance(self, drive: Floats) -> Floats:
        self._kernel.advance(drive)
        return self._kernel.state

    def observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        kernel = self._kernel
        kernel.sense()
        seen = np.maximum(kernel.state[CHANNELS["light"]].T, 0)  # at full range it rounds below
        at_goal = kernel.ended & kernel.arrived
        return seen, kernel.scores.copy(), at_goal, kernel.ended & ~at_goal

    def measures(self) -> Measures:
        return {"success": (self._kernel.ended & self._kernel.arrived).astype(float)}

    def trace(self, data: Floats, steps: NDArray[np.int32], robots: Robots) -> Trace:
        return Trace(data, steps, CHANNELS)

    def scene(self, robot: int) -> Scene:
        poses = self._kernel.state[CHANNELS["pose"], robot][None]
        return phototaxis_scene(self._lights[robot], poses)
