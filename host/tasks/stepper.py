"""Simulated robots that an outside learner steps, on the same kernels as the batch."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...sim import Trace
from ...sim.trace import Floats
from ..base.errors import InputError
from ..base.limits import MAX_RECORDED_STEPS
from .measures import Measures
from .scene import Scene
from .user_fitness import UserFitness

Flags = NDArray[np.bool_]
Robots = NDArray[np.intp]  # some of them, by number


class Stepper(ABC):
    """A trial's rewards add up to its fitness by the task's own formula."""

    IDLE_KEYS: ClassVar[tuple[str, ...]] = ()  # of its experiment, which it does not follow

    low: Floats  # the bounds of one robot's observation
    high: Floats
    action_shape: tuple[int, ...] = (2,)
    state_size: int  # the rows of a trace
    most_steps: int  # in a trial

    @abstractmethod
    def place(self, robots: Robots, rng: np.random.Generator) -> None:
        """Begin new trials."""

    @abstractmethod
    def advance(self, drive: Floats) -> Floats:
        """One step, by an action for each robot. Returns the step for `trace` to take.

        That is (state_size, robots), and good until the next call of any method.
        """

    @abstractmethod
    def observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        """Call it once a step: observations, rewards, whose trial is over, who is out of time."""

    @abstractmethod
    def measures(self) -> Measures:
        """Of each robot's trial so far."""

    @abstractmethod
    def scene(self, robot: int) -> Scene:
        """Where it was last observed."""

    @abstractmethod
    def trace(self, data: Floats, steps: NDArray[np.int32], robots: Robots) -> Trace:
        """Of these robots' trials, from their steps as (state_size, steps, robots)."""


class Judge:
    """Records a stepper's trials, so that a user's function can score each at its end."""

    def __init__(self, stepper: Stepper, fitness: UserFitness, count: int) -> None:
        if count * stepper.most_steps * math.prod(stepper.action_shape[:-1]) > MAX_RECORDED_STEPS:
            raise InputError(
                f"a fitness function needs its trials recorded, and the limit is "
                f"{MAX_RECORDED_STEPS:,} steps; ask for fewer robots or shorter trials"
            )
        self._stepper, self._fitness, self._everyone = stepper, fitness, np.arange(count)
        shape = stepper.state_size, stepper.most_steps, count
        self._data = np.zeros(shape, np.float32)

    def record(self, state: Floats, steps: NDArray[np.int32]) -> None:
        """`steps` counts those before this one."""
        self._data[:, np.minimum(steps, self._stepper.most_steps - 1), self._everyone] = state

    def scores(self, robots: Robots, steps: NDArray[np.int32]) -> dict[str, Floats]:
        trace = self._stepper.trace(self._data.take(robots, axis=2), steps[robots], robots)
        trace.data[:, ~trace.running.T] = 0
        return self._fitness(trace)
