"""Test functions of a controller's weights, for the rotation experiment (Salomon 2.3)."""

import numpy as np

from ...sim import Trials
from ..controllers import Weights
from ..experiments import FunctionTask
from .base import Course, Simulation

OPTIMUM = 1.0  # every weight's best value, well outside the first generation's range
RASTRIGIN_SCALE = 4.0  # basins a quarter wide: both algorithms' first mutations span several


class FunctionSimulation(Simulation):
    def courses(self, generation: int, trials: int) -> list[Course]:
        return [Course([trial], 1, self._run) for trial in range(trials)]

    def _run(self, weights: Weights, _first_individual: int, _record: bool) -> Trials:
        assert isinstance(self.experiment.task, FunctionTask)
        x = weights.astype(np.float64) - OPTIMUM
        if self.experiment.task.function == "ellipsoid":
            terms = np.arange(1, x.shape[1] + 1) ** 2 * x * x
        else:
            x *= RASTRIGIN_SCALE
            terms = x * x + 10 * (1 - np.cos(2 * np.pi * x))
        fitness = -terms.sum(axis=1, keepdims=True).clip(max=1e30).astype(np.float32)
        return Trials(fitness, np.zeros(fitness.shape, np.int32))

    def robot_seconds(self, steps: int, trials: int) -> float:
        return 0.0
