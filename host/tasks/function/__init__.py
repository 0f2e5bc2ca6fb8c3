"""Test functions of a controller's weights, for the rotation experiment (Salomon 2.3)."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from ....fastcore import Input
from ....protocol.timing import PERIOD_MS
from ....sim import Trials
from ...base.settings import Choice, about
from ...controllers import Terminals
from ..simulation import Order, Simulation, TrialGroup
from ..task import Robot, Setup, Task
from ..user_fitness import UserFitness

OPTIMUM = 1.0  # every weight's best value, well outside the first generation's range
RASTRIGIN_SCALE = 4.0  # basins a quarter wide: both algorithms' first mutations span several
# As many weights as Salomon's controller has, and tied as his are: (14 - i) mod 8 + 1, from 1.
INPUTS = tuple(Input(f"x{n}", n, 1, 0, (13 - n) % 8) for n in range(8))


class FunctionTask(Choice, Task, frozen=True, tag="function"):
    """No robot: a test function of the controller's weights."""

    HAS_ROBOT: ClassVar[bool] = False

    function: Annotated[Literal["ellipsoid", "rastrigin"], about("its best is 0")] = "ellipsoid"

    def terminals(self, robot: Robot | None) -> Terminals:
        return Terminals(INPUTS, "eight numbers", False, 1, "shares of the top", False, PERIOD_MS)

    def simulation(self, setup: Setup, fitness: UserFitness | None, threads: int) -> Simulation:
        return FunctionSimulation(self, setup, fitness, threads)


class FunctionSimulation(Simulation):
    task: FunctionTask

    def trial_groups(self, generation: int, trials: int) -> list[TrialGroup]:
        return [TrialGroup([trial], 1, self._run) for trial in range(trials)]

    def _run(self, order: Order) -> Trials:
        x = order.weights.astype(np.float64) - OPTIMUM
        if self.task.function == "ellipsoid":
            terms = np.arange(1, x.shape[1] + 1) ** 2 * x * x
        else:
            x *= RASTRIGIN_SCALE
            terms = x * x + 10 * (1 - np.cos(2 * np.pi * x))
        fitness = -terms.sum(axis=1, keepdims=True).clip(max=1e30).astype(np.float32)
        return Trials({"fitness": fitness}, np.zeros(fitness.shape, np.int32))

    def robot_seconds(self, steps: int, trials: int) -> float:
        return 0.0
