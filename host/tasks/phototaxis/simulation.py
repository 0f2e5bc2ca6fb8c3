"""Each generation's headings and lights."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....fastcore import derive_key
from ....protocol.timing import PERIOD_S
from ....sim import PhototaxisBatch, Trace, Trials
from ....sim.phototaxis import (
    HALF_SIDE_CM,
    REACH_CM,
    frevo_lights,
    make_starts,
    random_headings_deg,
    random_lights,
)
from ....sim.trace import Floats
from ...base.streams import RETEST_GENERATION, Stream
from ...controllers.policy import PolicyNetwork
from ..scene import UNIT_CIRCLE, Scene
from ..simulation import Order, Simulation, TrialGroup, in_runs
from ..task import Setup
from ..user_fitness import UserFitness
from .policy import PhototaxisPolicyBatch

if TYPE_CHECKING:
    from . import PhototaxisTask

ROBOT_RADIUS_CM = 5


class PhototaxisSimulation(Simulation):
    task: "PhototaxisTask"

    def __init__(
        self, task: "PhototaxisTask", setup: Setup, fitness: UserFitness | None, threads: int
    ) -> None:
        super().__init__(task, setup, fitness, threads)
        network, physics = setup.network, (task.steps, task.top_speed_cm_s, task.axle_cm)
        self.batch = (
            PhototaxisPolicyBatch(network, *physics)
            if isinstance(network, PolicyNetwork)
            else PhototaxisBatch(network, *physics)
        )

    @property
    def measure_names(self) -> tuple[str, ...]:
        return "fitness", "success"

    def starts(self, generation: int, trials: int) -> Floats:
        """A re-test always has new lights."""
        seed = self.setup.seed
        headings_deg = random_headings_deg(derive_key(seed, Stream.START, generation), trials)
        if self.task.lights == "fixed" and generation != RETEST_GENERATION:
            return make_starts(headings_deg, frevo_lights(trials))
        lights = random_lights(derive_key(seed, Stream.LIGHTS, generation), trials)
        return make_starts(headings_deg, lights)

    def trial_groups(self, generation: int, trials: int) -> list[TrialGroup]:
        starts, steps = self.starts(generation, trials), self.task.steps
        return [
            TrialGroup(numbers, steps, partial(self._run, starts[numbers[0] : numbers[-1] + 1]))
            for numbers in in_runs(range(trials), steps)
        ]

    def _run(self, starts: Floats, order: Order) -> Trials:
        return self.batch.run(order.weights, starts, record=order.record)

    def robot_seconds(self, steps: int, trials: int) -> float:
        return steps * PERIOD_S

    def scene_of(self, trace: Trace, trial: int) -> Scene:
        light_cm = self.starts(RETEST_GENERATION, trial + 1)[trial, 2:]
        return phototaxis_scene(light_cm, trace.pose[0], trace)


def phototaxis_scene(light_cm: NDArray[Any], poses: Floats, trace: Trace | None = None) -> Scene:
    """FREVO's y points down, and its headings run clockwise from straight up."""
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)], float) * HALF_SIDE_CM
    edge = HALF_SIDE_CM + REACH_CM
    light = UNIT_CIRCLE * REACH_CM + light_cm * (1, -1)
    scene = Scene(((-edge, -edge), (edge, edge)), [square], [light], ROBOT_RADIUS_CM, unit="cm")
    return scene.with_poses(poses[:, [0, 1, 3, 2]] * (1, -1, 1, 1), trace)
