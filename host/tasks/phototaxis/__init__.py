"""Zhevzhyk and Elmenreich's search for a light, on a kernel that copies their tool FREVO."""

from typing import Annotated, Literal

from ....fastcore import Input
from ....protocol.timing import PERIOD_MS
from ...base.settings import Choice, about
from ...controllers import Terminals
from ..task import FitnessReference, Robot, Setup, Steps, Task, TrialCount
from ..user_fitness import UserFitness
from .simulation import PhototaxisSimulation
from .stepper import PhototaxisStepper

INPUTS = tuple(Input(name, n, 1, 0, 1 - n, "light", n) for n, name in enumerate(("uL", "uR")))


class PhototaxisTask(Choice, Task, frozen=True, tag="phototaxis"):
    steps: Steps = 300
    trials: TrialCount = 20
    fitness: FitnessReference | None = None
    lights: Annotated[
        Literal["fixed", "random"], about("FREVO's, or reachable ones drawn each generation")
    ] = "fixed"
    top_speed_cm_s: Annotated[float, about("of each wheel", gt=0, le=100)] = 30.0
    axle_cm: Annotated[float, about("sets the turning rate", gt=0, le=100)] = 5.0

    def terminals(self, robot: Robot | None) -> Terminals:
        readings = "the left and the right light input"
        return Terminals(INPUTS, readings, False, self.top_speed_cm_s, "cm/s", False, PERIOD_MS)

    def simulation(
        self, setup: Setup, fitness: UserFitness | None, threads: int
    ) -> PhototaxisSimulation:
        return PhototaxisSimulation(self, setup, fitness, threads)

    def stepper(self, setup: Setup, count: int) -> PhototaxisStepper:
        return PhototaxisStepper(self.simulation(setup, None, 1), count)
