"""Join the pieces in which a generation's trials were recorded into one trace."""

import threading
from typing import Any

import numpy as np

from ...sim import Trace, Trials
from ...sim.trace import Floats
from ..base.errors import InputError
from ..base.limits import MAX_RECORDED_STEPS
from ..tasks import Order, TrialGroup


class Recording:
    """A simulation's observer. The trace runs through each candidate's trials in turn."""

    def __init__(self, candidates: int, trials: int) -> None:
        self._candidates, self._trials = candidates, trials
        self._pieces: list[tuple[list[int], Trace]] = []
        self._lock = threading.Lock()

    def __call__(self, group: TrialGroup, order: Order, result: Trials) -> None:
        if self._candidates * self._trials * group.steps > MAX_RECORDED_STEPS:
            raise InputError(
                f"one call may trace at most {MAX_RECORDED_STEPS:,} steps; give it fewer genomes"
            )
        if result.trace is not None:
            rows = order.first_individual + np.arange(len(order.weights))
            places = np.add.outer(rows * self._trials, group.trials).ravel().tolist()
            with self._lock:
                self._pieces.append((places, result.trace))

    def trace(self) -> Trace | None:
        if not self._pieces:
            return None
        count, traces = self._candidates * self._trials, [trace for _, trace in self._pieces]
        data = np.zeros((*traces[0].data.shape[:2], count), np.float32)
        steps = np.zeros(count, np.int32)
        drawn: dict[str, Floats] = {}
        for name in {name: None for trace in traces for name in trace.drawn}:  # arenas may differ
            shapes = [trace.drawn[name].shape[1:] for trace in traces if name in trace.drawn]
            drawn[name] = np.zeros((count, *max(shapes)), np.float32)
        for places, trace in self._pieces:
            data[..., places], steps[places] = trace.data, trace.steps
            for name, rows in trace.drawn.items():
                if rows.size:
                    index: tuple[Any, ...] = places, *map(slice, rows.shape[1:])
                    drawn[name][index] = rows
        return Trace(data, steps, traces[0].channels, drawn, bodies=traces[0].bodies)
