"""An experiment's trials as a reinforcement learner has them. `khevo.gym` is a skin on this."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...sim.trace import Floats
from ..tasks import Measures
from ..tasks.stepper import Flags, Judge, Robots
from ..tasks.task import MAX_STEPS
from . import idle
from .arguments import Changes, Function, counted, overlays
from .opening import Source, experiment_with

IDLE = (*idle.SEARCH, *idle.EVOLVING, *idle.BETWEEN_TRIALS, "controller")


class Episodes:
    def __init__(
        self,
        source: Source,
        changes: Changes,
        fitness: Function | None,
        count: int,
        most_steps: int | None = None,
    ) -> None:
        found = overlays(changes, fitness=fitness)
        idle.refuse(found, ["seed"], "on an environment, which takes it as reset(seed=...)")
        experiment = experiment_with(source, found, seed=0, opposed=True)
        experiment.simulation()  # for its checks
        self.stepper = experiment.task.stepper(experiment.setup, count)
        idle.refuse(found, IDLE + self.stepper.IDLE_KEYS, "on an environment")
        if most_steps is not None:
            most_steps = counted("max_episode_steps", most_steps, MAX_STEPS)
            if most_steps > self.stepper.most_steps:
                experiment = experiment_with(experiment, {"task.steps": most_steps})
                self.stepper = experiment.task.stepper(experiment.setup, count)
        self.steps_per_second = 1000 / experiment.terminals.period_ms
        self.have_begun, self._most_steps = False, most_steps
        function = experiment.load_fitness()
        self._judge = Judge(self.stepper, function, count) if function else None
        self._steps, self._ended = np.zeros(count, np.int32), np.arange(count)

    def reset(self, rng: np.random.Generator) -> Floats:
        self.have_begun = True
        self._place(np.arange(len(self._steps)), rng)
        return self.stepper.observe()[0]

    def step(
        self, actions: ArrayLike, count: tuple[int, ...], rng: np.random.Generator | None
    ) -> tuple[Floats, Floats, Flags, Flags, Measures]:
        """With `rng`, robots whose trials ended in the last step begin anew instead.

        There are measures only in a step in which some trial ends.
        """
        drive, each = np.ascontiguousarray(actions, np.float32), self.stepper.action_shape
        shape = *count, *each
        if drive.shape != shape or np.count_nonzero(np.isfinite(drive)) < drive.size:
            raise ValueError(f"actions must be finite numbers of shape {shape}; got {drive.shape}")
        state = self.stepper.advance(drive.reshape(-1, *each))
        if self._judge:
            self._judge.record(state, self._steps)
        if self._judge or self._most_steps:
            self._steps += 1
        if rng is not None and len(self._ended):
            self._place(self._ended, rng)
        seen, rewards, is_over, out_of_time = self.stepper.observe()
        if self._most_steps:
            out_of_time = out_of_time | (self._steps >= self._most_steps) & ~is_over
        self._ended = ended = (is_over | out_of_time).nonzero()[0]
        measures = self.stepper.measures() if len(ended) else {}
        if self._judge:
            rewards = np.zeros_like(rewards)
            scores = self._judge.scores(ended, self._steps) if len(ended) else {}
            for name, values in scores.items():
                into: NDArray[Any] = rewards
                if name != "fitness":
                    into = measures[name] = np.zeros(len(rewards))
                into[ended] = values
        return seen, rewards, is_over, out_of_time, measures

    def picture(self, robot: int) -> NDArray[np.uint8]:
        from ..export.pictures import frames

        return np.asarray(next(frames(self.stepper.scene(robot))).convert("RGB"))

    def _place(self, robots: Robots, rng: np.random.Generator) -> None:
        self.stepper.place(robots, rng)
        self._steps[robots], self._ended = 0, robots[:0]
