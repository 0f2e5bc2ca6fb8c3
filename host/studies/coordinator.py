"""Hand a study's runs to workers, and record what comes back."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from pathlib import Path

from ..base.errors import InputError, KhevoError
from ..base.shutdown import Shutdown
from .plan import Plan
from .results import RunRecord
from .store import Study, StudyRecorder
from .workers import Workers

QUEUED_FOR_EACH_WORKER = 3
POLL_SECONDS = 0.2

Job = tuple[int, int]  # condition, seed


def open_recorder(path: Path, plan: Plan, port: str | None) -> StudyRecorder:
    """Begin a study file, or go on with one. Failed runs are tried again."""
    if not path.exists():
        return StudyRecorder(path, plan, port, 0, new=True)
    with Study(path) as study:
        if bool(port) != bool(study.port):
            where = f"on a port; add --port {study.port}" if study.port else "offline"
            raise InputError(f"{path} holds a study that runs {where}")
        recorder = StudyRecorder(
            path, study.plan.joined(plan, path), port, study.done_count(), new=False
        )
    recorder.forget_failures()
    return recorder


class Coordinator:
    def __init__(self, study: Study, recorder: StudyRecorder, workers: Workers) -> None:
        self._conditions, self._recorder, self._workers = study.plan.conditions, recorder, workers
        self._pending: Iterator[Job] = study.pending()
        self._in_flight: dict[Future[RunRecord], Job] = {}
        self._suspects: deque[Job] = deque()  # were in flight when a worker died

    def run(self, shutdown: Shutdown) -> None:
        while self._fill():
            done, _ = wait(self._in_flight, POLL_SECONDS, FIRST_COMPLETED)
            shutdown.check()  # first: the signal may have ended workers too
            self._recorder.check()
            alone = len(self._in_flight) == 1
            if any(not f.cancelled() and isinstance(f.exception(), BrokenExecutor) for f in done):
                done, _ = wait(self._in_flight)
                self._workers.restart()
            for future in done:
                self._take(future, alone)
        self._recorder.set_phase("finished")

    def _fill(self) -> bool:
        """Suspects run alone, so that a second death names its cause."""
        count = self._workers.count
        if count:
            self._recorder.set_phase("running")
        else:
            self._recorder.set_phase("paused", "the cluster has no workers yet")
        if self._suspects:
            jobs = [] if self._in_flight else [self._suspects[0]]
        else:
            room = QUEUED_FOR_EACH_WORKER * max(count, 1) - len(self._in_flight)
            jobs = list(islice(self._pending, max(room, 0)))
        for condition, seed in jobs:
            try:
                future = self._workers.submit(self._conditions[condition], seed)
            except BrokenExecutor as error:
                future = Future()
                future.set_exception(error)
            self._in_flight[future] = condition, seed
        return bool(self._in_flight)

    def _take(self, future: Future[RunRecord], alone: bool) -> None:
        job = self._in_flight.pop(future)
        if future.cancelled():
            raise KhevoError("the cluster dropped the study's runs")
        error, retried = future.exception(), alone and job in self._suspects
        if retried:
            self._suspects.remove(job)
        if error is None:
            self._recorder.add_run(*job, future.result())
        elif not isinstance(error, BrokenExecutor):
            plain = isinstance(error, KhevoError)
            self._recorder.add_failure(*job, str(error) if plain else repr(error))
        elif retried:
            self._recorder.add_failure(*job, "its process died twice")
        else:
            self._suspects.append(job)
