"""Offline evaluation: cut a generation's trials into pieces, and share them among threads."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...sim import Trace, Trials
from ..algorithms import Fitness, State
from ..base.streams import RETEST_GENERATION
from ..controllers import Weights
from ..experiments import Experiment
from .retest import Retest, summarise
from .user_fitness import UserFitness

PIECE_STEPS = 8_000_000  # a fraction of a second, so that a stop is prompt
RECORDED_PIECE_STEPS = 64_000  # 6 MB of trace
LEAST_STEPS_FOR_A_THREAD = 20_000  # less would not repay the hand-over
PIECE_MULTIPLE = 64  # fills the kernels' lanes


class Outcome(NamedTuple):
    """What a generation's trials gave, and what they cost."""

    fitness: Fitness
    steps: int
    robot_seconds: float


class Course(NamedTuple):
    """Trials that one call of a kernel can run, for any candidates."""

    trials: Sequence[int]
    steps: int
    run: Callable[[Weights, int, bool], Trials]  # weights, first individual, whether to record
    lap_centre: tuple[float, float] | None = None


class Stopped(Exception):
    """The evaluation was abandoned on request."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="trials")


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_helpers.cache_clear)


def in_runs(trials: Sequence[int], steps: int) -> Iterator[Sequence[int]]:
    """Split trials so that one candidate's share fits in a recorded piece."""
    size = max(1, RECORDED_PIECE_STEPS // steps)
    return (trials[first : first + size] for first in range(0, len(trials), size))


class Simulation(ABC):
    """Turns weights into fitness, offline. Results do not depend on `threads`."""

    def __init__(self, experiment: Experiment, fitness: UserFitness | None, threads: int) -> None:
        self.experiment, self.user_fitness, self.threads = experiment, fitness, threads
        self.network = experiment.network
        self.stop_requested = False

    @abstractmethod
    def courses(self, generation: int, trials: int) -> list[Course]:
        """A generation's trials; with RETEST_GENERATION, fresh and full-length ones."""

    @abstractmethod
    def robot_seconds(self, steps: int, trials: int) -> float: ...

    def request_stop(self) -> None:
        """Make `evaluate` raise Stopped soon. Safe from a signal handler."""
        self.stop_requested = True

    def state(self) -> State:
        """Whatever one generation leaves to the next."""
        return {}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:  # noqa: B027 (most have none)
        pass

    def evaluate(self, weights: Weights, generation: int) -> Outcome:
        trials = self.experiment.task.trials
        fitness = np.empty((len(weights), trials))
        steps: list[int] = []

        def run(course: Course, rows: slice) -> None:
            if self.stop_requested:
                raise Stopped
            result = self.run_scored(course, weights[rows], rows.start)
            fitness[rows, slice(None) if len(course.trials) == trials else course.trials] = (
                result.fitness
            )
            steps.append(int(result.steps.sum()))

        self._share_out(run, self.courses(generation, trials), len(weights))
        mean = fitness[:, 0] if trials == 1 else fitness.mean(axis=1)
        return Outcome(mean, sum(steps), self.robot_seconds(sum(steps), fitness.size))

    def run_scored(
        self, course: Course, weights: Weights, first_individual: int, record: bool = False
    ) -> Trials:
        result = course.run(weights, first_individual, record or self.user_fitness is not None)
        if self.user_fitness is None or result.trace is None:
            return result
        return result._replace(fitness=self.user_fitness(result.trace).reshape(len(weights), -1))

    def retest(self, weights: Weights, trials: int) -> Retest:
        """Try one controller on trials that evolution never saw."""
        fitness, success, laps = [], [], []
        for course in self.courses(RETEST_GENERATION, trials):
            result = self.run_scored(course, weights[None], 0, record=bool(course.lap_centre))
            fitness.append(result.fitness[0])
            if result.success is not None:
                success.append(result.success[0])
            if result.trace is not None and course.lap_centre:
                laps.append(result.trace.laps(course.lap_centre))
        return summarise(np.concatenate(fitness), success=_mean(success), laps=_mean(laps))

    def trace(self, weights: Weights, trial: int = 0) -> Trace | None:
        """One of the re-test's trials, step by step. It calls no code of the user's."""
        course = next(c for c in self.courses(RETEST_GENERATION, trial + 1) if trial in c.trials)
        trace = course.run(weights[None], 0, True).trace
        return None if trace is None else trace.only(list(course.trials).index(trial))

    def _share_out(
        self, run: Callable[[Course, slice], None], courses: list[Course], individuals: int
    ) -> None:
        total_steps = individuals * sum(len(course.trials) * course.steps for course in courses)
        threads = max(1, min(self.threads, total_steps // LEAST_STEPS_FOR_A_THREAD))
        pieces = []
        for course in courses:
            each = len(course.trials) * course.steps
            if self.user_fitness:  # NumPy may round by shape, so the pieces ignore the threads
                size = RECORDED_PIECE_STEPS // each
                size = size // PIECE_MULTIPLE * PIECE_MULTIPLE or size
            else:
                size = min(PIECE_STEPS // each, -(-individuals // threads))
            size = max(1, size)
            pieces += [(course, slice(row, row + size)) for row in range(0, individuals, size)]
        queue, failed = iter(pieces), threading.Event() if threads > 1 else None
        if failed is None:
            for piece in pieces:
                run(*piece)
            return

        def work() -> None:
            try:
                for piece in queue:
                    if not failed.is_set():
                        run(*piece)
            except BaseException:
                failed.set()
                raise

        helpers = [_helpers(self.threads - 1).submit(work) for _ in range(threads - 1)]
        work()
        for helper in helpers:
            helper.result()


def _mean(parts: Sequence[NDArray[Any]]) -> float | None:
    return float(np.concatenate(parts).mean()) if parts else None
