"""A run as it travels to a worker, which does it only with the same khevo and the same fitness."""

import hashlib
import pickle
import platform
from functools import cache
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from ... import __version__, fastcore, host, protocol, sim
from ..algorithms.cma_es import import_quickly
from ..base.errors import InputError, KhevoError
from ..tasks import UserFitness
from .plan import Condition
from .results import RunRecord
from .store import Digests
from .work import Functions, run_condition


def _identify_khevo() -> str:
    """Its version and its Python source, since two checkouts may bear one version."""
    source = hashlib.sha256()
    for package in (fastcore, host, protocol, sim):
        folder = Path(package.__path__[0])
        for name in sorted(path.relative_to(folder).parts for path in folder.rglob("*.py")):
            source.update(folder.joinpath(*name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{__version__} ({source.hexdigest()[:8]})"


THIS_KHEVO = _identify_khevo()  # at import: a later upgrade does not change what this process runs


class UnfitWorker(InputError):
    """It would give the results of other code, so the whole study stops."""


class Job(NamedTuple):
    condition: Condition
    seed: int
    digests: Digests


def do_job(khevo: str, pickled_job: bytes) -> RunRecord:
    """Any version of khevo may call this, so its name and its arguments must stay as they are."""
    worker = f"a worker on {platform.node()}"
    if khevo != THIS_KHEVO:
        raise UnfitWorker(
            f"{worker} has khevo {THIS_KHEVO}, and this study has {khevo}; "
            "install the same one everywhere, and start the workers again"
        )
    _prepare_process()
    try:
        job: Job = pickle.loads(pickled_job)
        return run_condition(job.condition, job.seed, _checked_functions(job, worker))
    except KhevoError:
        raise
    except Exception as error:  # the coordinator may be unable to unpickle it
        raise KhevoError(repr(error)) from None


@cache
def _prepare_process() -> None:
    import_quickly()
    threadpool_limits(1, "blas")  # it rounds differently with each number of threads


def _checked_functions(job: Job, worker: str) -> Functions:
    functions: Functions = {}
    for reference in filter(None, {stage.task.fitness for stage in job.condition.stages.values()}):
        try:
            functions[reference] = UserFitness(reference)
        except InputError as error:
            raise UnfitWorker(f"{worker} cannot load {reference}: {error}") from None
        if functions[reference].digest != job.digests[reference]:
            raise UnfitWorker(
                f"{worker} finds other code in {reference}, or in a module beside it, than this "
                "study began with; put that code back, on every machine"
            )
    return functions
