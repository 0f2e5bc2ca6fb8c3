"""Simulated robots that an outside learner steps, on the same kernels as the batch."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ...sim import Trace
from ...sim.trace import Channels, Floats, channel_count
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
    channels: Channels
    most_steps: int  # in a trial

    @abstractmethod
    def place(self, robots: Robots, rng: np.random.Generator) -> None:
        """Begin new trials."""

    @abstractmethod
    def advance(self, drive: Floats) -> Floats:
        """One step, at (robots, 2) shares of the top speed. Returns it as a trace would hold it.

        That is (channels, robots), and good until the next call of any method.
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

    def drawn(self, robots: Robots) -> dict[str, Floats]:
        """What their trials drew, for a trace."""
        return {}


class Judge:
    """Records a stepper's trials, so that a user's function can score each at its end."""

    def __init__(self, stepper: Stepper, fitness: UserFitness, count: int) -> None:
        if count * stepper.most_steps > MAX_RECORDED_STEPS:
            raise InputError(
                f"a fitness function needs its trials recorded, and the limit is "
                f"{MAX_RECORDED_STEPS:,} steps; ask for fewer robots or shorter trials"
            )
        self._stepper, self._fitness, self._everyone = stepper, fitness, np.arange(count)
        shape = channel_count(stepper.channels), stepper.most_steps, count
        self._data = np.zeros(shape, np.float32)

    def record(self, state: Floats, steps: NDArray[np.int32]) -> None:
        """`steps` counts those before this one."""
        self._data[:, np.minimum(steps, self._stepper.most_steps - 1), self._everyone] = state

    def scores(self, robots: Robots, steps: NDArray[np.int32]) -> dict[str, Floats]:
        data, stepper = self._data.take(robots, axis=2), self._stepper
        trace = Trace(data, steps[robots], stepper.channels, stepper.drawn(robots))
        data[:, ~trace.running.T] = 0
        return self._fitness(trace)
