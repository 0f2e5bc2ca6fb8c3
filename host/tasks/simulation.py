"""Offline evaluation: cut a generation's trials into pieces, and share them among threads."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...sim import Trace, Trials
from ..algorithms import State
from ..base.errors import InputError
from ..base.streams import RETEST_GENERATION
from ..base.text import suggestion
from ..controllers import Weights
from ..controllers.policy import can_run
from .measures import Measures, Outcome
from .retest import Retest, summarise
from .scene import Scene
from .task import Setup, Task
from .user_fitness import UserFitness

PIECE_STEPS = 8_000_000  # a fraction of a second, so that a stop is prompt
PIECE_FLOATS = 16_000_000
RECORDED_PIECE_STEPS = 64_000  # 6 MB of trace
LEAST_STEPS_FOR_A_THREAD = 20_000  # less would not repay the hand-over
PIECE_MULTIPLE = 64  # fills the kernels' lanes


class Order(NamedTuple):
    """What is asked of some trials."""

    weights: Weights  # a row for each candidate
    first_individual: int  # that row's number in its generation, which picks its noise
    measures: Collection[str]  # more may be given
    record: bool


class TrialGroup(NamedTuple):
    """Trials that one call of a kernel can run, for any candidates."""

    trials: Sequence[int]
    steps: int
    run: Callable[[Order], Trials]
    floats: int = 1  # of memory, for each trial of each candidate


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
    """Turns weights into measures, offline. Results do not depend on `threads`."""

    TOTALS: ClassVar[tuple[str, ...]] = ()  # measures that a run adds up as a cost

    def __init__(self, task: Task, setup: Setup, fitness: UserFitness | None, threads: int) -> None:
        self.task, self.setup, self.user_fitness, self.threads = task, setup, fitness, threads
        self.stop_requested = False
        self.observer: Callable[[TrialGroup, Order, Trials], None] | None = None  # gets traces

    @property
    def measure_names(self) -> tuple[str, ...]:
        """All that its trials can give. A user's function may add to them."""
        return ("fitness",)

    @abstractmethod
    def trial_groups(self, generation: int, trials: int) -> list[TrialGroup]:
        """A generation's trials; with RETEST_GENERATION, fresh and full-length ones."""

    def scene_of(self, trace: Trace, trial: int) -> Scene | None:
        """The picture of one of the re-test's trials."""
        return None

    @abstractmethod
    def robot_seconds(self, steps: int, trials: int) -> float: ...

    def request_stop(self) -> None:
        """Make the work in hand raise Stopped soon. Safe from a signal handler."""
        self.stop_requested = True

    def state(self) -> State:
        """Whatever one generation leaves to the next."""
        return {}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:  # noqa: B027 (most have none)
        pass

    def evaluate(
        self, weights: Weights, generation: int, wanted: Collection[str] | None = ()
    ) -> Outcome:
        """Each row's mean fitness, and the `wanted` measures; with None, all of them."""
        trials, steps = self.task.trials, []
        names = self.measure_names if wanted is None else (*self.TOTALS, *wanted)
        tables = {name: np.zeros((len(weights), trials)) for name in ("fitness", *names)}

        def run(group: TrialGroup, rows: slice) -> None:
            result = self.run_scored(group, Order(weights[rows], rows.start, names, False))
            columns = slice(None) if len(group.trials) == trials else group.trials
            for name in self.kept(result, wanted):
                if name not in tables:  # a user's. Another thread may be here too
                    tables.setdefault(name, np.zeros((len(weights), trials)))
                tables[name][rows, columns] = result.measures[name]
            steps.append(int(result.steps.sum()))

        self._share_out(run, self.trial_groups(generation, trials), len(weights))
        return self.outcome(
            tables, sum(steps), self.robot_seconds(sum(steps), len(weights) * trials)
        )

    def kept(self, result: Trials, wanted: Collection[str] | None) -> Collection[str]:
        """Which of the result's measures to keep."""
        if wanted is None:
            return result.measures.keys()
        for name in wanted:
            if name not in result.measures:
                known = {*self.measure_names, *result.measures}
                raise InputError(f"there is no measure {name!r}. {suggestion(name, sorted(known))}")
        return "fitness", *self.TOTALS, *wanted

    def outcome(self, tables: Measures, steps: int, robot_seconds: float) -> Outcome:
        """From tables of (candidates, trials)."""
        means = {
            name: table[:, 0] if table.shape[1] == 1 else table.mean(axis=1)
            for name, table in tables.items()
        }
        totals = {name: float(tables[name].sum()) for name in self.TOTALS}
        return Outcome(means, steps, robot_seconds, totals)

    def run_scored(self, group: TrialGroup, order: Order) -> Trials:
        if self.stop_requested:
            raise Stopped
        if self.user_fitness is None and self.observer is None:
            return group.run(order)
        result = group.run(order._replace(record=True))
        if self.user_fitness and result.trace:
            for name, values in self.user_fitness(result.trace).items():
                result.measures[name] = values.reshape(result.steps.shape)
        if self.observer:
            self.observer(group, order, result)
        return result

    def retest(self, weights: Weights, trials: int) -> Retest:
        """Try one controller on trials that evolution never saw."""
        order = Order(weights[None], 0, self.measure_names, False)
        groups = self.trial_groups(RETEST_GENERATION, trials)
        parts = [self.run_scored(group, order).measures for group in groups]
        return summarise({name: np.concatenate([p[name][0] for p in parts]) for name in parts[0]})

    def trace(self, weights: Weights, trial: int = 0) -> Trace | None:
        """One of the re-test's trials, step by step. It calls no code of the user's."""
        groups = self.trial_groups(RETEST_GENERATION, trial + 1)
        group = next(group for group in groups if trial in group.trials)
        trace = group.run(Order(weights[None], 0, (), True)).trace
        return None if trace is None else trace.only(list(group.trials).index(trial))

    def scene(self, weights: Weights, trial: int = 0) -> Scene | None:
        """The same trial as a picture; None without a robot, or without a policy's code."""
        trace = self.trace(weights, trial) if can_run(self.setup.network) else None
        return None if trace is None else self.scene_of(trace, trial)

    def _share_out(
        self, run: Callable[[TrialGroup, slice], None], groups: list[TrialGroup], individuals: int
    ) -> None:
        total_steps = individuals * sum(len(group.trials) * group.steps for group in groups)
        threads = max(1, min(self.threads, total_steps // LEAST_STEPS_FOR_A_THREAD))
        pieces = []
        for group in groups:
            each = len(group.trials) * group.steps
            if self.user_fitness:  # NumPy may round by shape, so the pieces ignore the threads
                size = RECORDED_PIECE_STEPS // each
                size = size // PIECE_MULTIPLE * PIECE_MULTIPLE or size
            else:
                size = min(PIECE_STEPS // each, -(-individuals // threads))
            size = max(1, min(size, PIECE_FLOATS // (len(group.trials) * group.floats)))
            pieces += [(group, slice(row, row + size)) for row in range(0, individuals, size)]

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
