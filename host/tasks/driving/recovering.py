"""One simulated robot that carries its pose from trial to trial, as on a cable."""

from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....fastcore import RecoveryPlan, derive_key
from ...algorithms import State
from ...base.streams import Stream
from ...controllers import Weights
from ..measures import Measures, Outcome
from ..simulation import Order
from ..task import Setup
from ..user_fitness import UserFitness
from .feeling import recovery_plan
from .simulation import DrivingSimulation

if TYPE_CHECKING:
    from .task import DrivingTask


class RecoveringSimulation(DrivingSimulation):
    """Nobody enters the arena, so what the first trial drew stays. Re-tests still teleport."""

    def __init__(
        self, task: "DrivingTask", setup: Setup, fitness: UserFitness | None, threads: int
    ) -> None:
        super().__init__(task, setup, fitness, threads)
        self._layout = self.layout(1, 1, 0)
        self._pose = np.array([self._layout.pose], np.float32)

    @cached_property
    def _plan(self) -> RecoveryPlan:
        return recovery_plan(self.robot, self.felt.readings)

    def _evaluate(
        self, weights: Weights, generation: int, wanted: Collection[str] | None
    ) -> Outcome:
        task, period_s = self.task, self.task.period_ms / 1000
        shape = len(weights), task.trials
        batch = self.batch(self.worlds[0], self.rules(generation))
        start = np.array([self._layout.row(batch.world.arena)], np.float32)
        start[:, :4] = self._pose
        names = self.measure_names if wanted is None else (*self.TOTALS, *wanted)
        tables: Measures = {name: np.zeros(shape) for name in ("fitness", *names)}
        steps, contacts, between_seconds = 0, 0, len(weights) * task.trials * task.pause_seconds
        for individual, trial in product(*map(range, shape)):
            key = derive_key(self.setup.seed, Stream.RECOVERY, generation, trial, individual)
            recovery_steps, freed, touches = batch.recover(self._plan, start[0], key)
            between_seconds += recovery_steps * period_s
            contacts += touches
            if not freed:  # a tethered run would wait here for a person
                start[0, :4] = self.layout(generation, task.trials, trial).pose
                between_seconds += task.prompt_seconds

            layout = self._layout._replace(pose=tuple(start[0, :4].tolist()))
            group = self._group(batch, generation, {trial: layout}, end_poses=start)
            order = Order(weights[individual, None], individual, names, False)
            result = self.run_scored(group, order)
            for name in self.kept(result, wanted):
                if name not in tables:  # a user's
                    tables[name] = np.zeros(shape)
                tables[name][individual, trial] = result.measures[name].item()
            steps += result.steps.item()
        self._pose = start[:, :4].copy()
        outcome = self.outcome(tables, steps, steps * period_s + between_seconds)
        return outcome._replace(totals={"contacts": outcome.totals["contacts"] + contacts})

    def state(self) -> State:
        return {"robot.pose": self._pose}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        self._pose = state.get("robot.pose", self._pose).astype(np.float32)
