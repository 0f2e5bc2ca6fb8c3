"""The phototaxis task: each generation's headings and lights."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...fastcore import PERIOD_S, derive_key
from ...sim import PhototaxisBatch, Trials
from ...sim.phototaxis import frevo_lights, make_starts, random_headings_deg, random_lights
from ..base.streams import RETEST_GENERATION, Stream
from ..controllers import Weights
from ..experiments import Experiment, PhototaxisTask
from .base import Course, Simulation, in_runs
from .user_fitness import UserFitness


class PhototaxisSimulation(Simulation):
    def __init__(self, experiment: Experiment, fitness: UserFitness | None, threads: int) -> None:
        super().__init__(experiment, fitness, threads)
        assert isinstance(experiment.task, PhototaxisTask)
        self.task = task = experiment.task
        self.batch = PhototaxisBatch(self.network, task.steps, task.top_speed_cm_s, task.axle_cm)

    def starts(self, generation: int, trials: int) -> NDArray[np.float32]:
        """A re-test always has new lights."""
        seed = self.experiment.seed
        headings_deg = random_headings_deg(derive_key(seed, Stream.START, generation), trials)
        if self.task.lights == "fixed" and generation != RETEST_GENERATION:
            return make_starts(headings_deg, frevo_lights(trials))
        lights = random_lights(derive_key(seed, Stream.LIGHTS, generation), trials)
        return make_starts(headings_deg, lights)

    def courses(self, generation: int, trials: int) -> list[Course]:
        starts = self.starts(generation, trials)
        return [
            Course(
                numbers, self.task.steps, partial(self._run, starts[numbers[0] : numbers[-1] + 1])
            )
            for numbers in in_runs(range(trials), self.task.steps)
        ]

    def _run(self, starts: NDArray[np.float32], weights: Weights, _: int, record: bool) -> Trials:
        return self.batch.run(weights, starts, record=record)

    def robot_seconds(self, steps: int, trials: int) -> float:
        return steps * PERIOD_S
