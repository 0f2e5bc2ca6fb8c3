"""Hand a study's runs to workers, and record what comes back."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

from ..base.errors import KhevoError
from ..base.shutdown import Shutdown
from .jobs import THIS_KHEVO, Job, UnfitWorker
from .results import RunRecord
from .store import Study, StudyRecorder
from .workers import Workers

QUEUED_FOR_EACH_WORKER = 3
POLL_SECONDS = 0.2


def coordinate(study: Study, recorder: StudyRecorder, workers: Workers, shutdown: Shutdown) -> None:
    """Do the runs that the study lacks."""
    conditions, digests, pending = study.plan.conditions, study.code_digests, study.pending()
    in_flight: dict[Future[RunRecord], tuple[int, int]] = {}  # each one's condition and seed
    while True:
        if count := workers.count:
            recorder.set_phase("running")
        else:
            recorder.set_phase("paused", "the cluster has no workers yet")
        room = QUEUED_FOR_EACH_WORKER * max(count, 1) - len(in_flight)
        for number, seed in islice(pending, max(room, 0)):
            in_flight[workers.submit(Job(conditions[number], seed, digests))] = number, seed
        if not in_flight:
            break
        done, _ = wait(in_flight, POLL_SECONDS, FIRST_COMPLETED)
        shutdown.check()  # first: the signal may have ended workers too
        recorder.check()
        for future in done:
            _record(future, *in_flight.pop(future), recorder)
    recorder.set_phase("finished")


def _record(future: Future[RunRecord], condition: int, seed: int, recorder: StudyRecorder) -> None:
    if future.cancelled():
        raise KhevoError("lost the Dask scheduler, or it dropped the study's runs; start it again")
    match future.exception():
        case None:
            recorder.add_run(condition, seed, future.result())
        case UnfitWorker() as error:
            raise error
        case ImportError() as error:
            raise UnfitWorker(f"{error}; install khevo {THIS_KHEVO} there, and start it again")
        case KhevoError() as error:
            recorder.add_failure(condition, seed, str(error))
        case error:
            recorder.add_failure(condition, seed, repr(error))
