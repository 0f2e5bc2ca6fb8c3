"""Simulated robots that an outside learner steps, on the same kernels as the batch."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from ...sim.trace import Floats
from .scene import Scene

Flags = NDArray[np.bool_]


class Stepper(ABC):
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
