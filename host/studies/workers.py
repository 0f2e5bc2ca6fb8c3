"""Where a study's runs are carried out: this machine's cores, or a Dask cluster."""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Protocol

from ..base.errors import InputError, KhevoError, needing_extra
from .jobs import THIS_KHEVO, Job
from .results import RunRecord

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 5.0  # workers of a batch queue join as they are granted
# The cores are all in use, so BLAS need not even start its threads.
ONE_BLAS_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def submit(self, job: Job) -> Future[RunRecord]: ...

    def close(self) -> None:
        """At once, whatever is running."""


class Processes:
    """A process for each core, and a thread to wait for each.

    multiprocessing's pool would run the user's script again in every worker, take at most 61 of
    them on Windows, and lose all its runs when one of them dies.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._threads = ThreadPoolExecutor(count, thread_name_prefix="worker")
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by their threads
        self._lock, self._closed = threading.Lock(), False

    def submit(self, job: Job) -> Future[RunRecord]:
        return self._threads.submit(self._do, pickle.dumps((THIS_KHEVO, pickle.dumps(job))))

    def _do(self, request: bytes) -> RunRecord:
        for _ in range(2):  # the first death may be no fault of this run
            process = self._own_process()
            assert process.stdin and process.stdout
            try:
                process.stdin.write(request)
                process.stdin.flush()
                answer: RunRecord | KhevoError = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                with self._lock:
                    _end(self._processes.pop(threading.get_ident()))
                continue
            if isinstance(answer, KhevoError):
                raise answer
            return answer
        raise KhevoError("its process died twice")

    def _own_process(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._closed:
                raise KhevoError("the study has stopped")
            if (thread := threading.get_ident()) not in self._processes:
                # Apart from the terminal, so that Ctrl-C reaches only this process.
                self._processes[thread] = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}.worker_process"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | ONE_BLAS_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            return self._processes[thread]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            _end(process)


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), process:  # which closes its pipes, and waits for it
        process.kill()


def _remote_entry() -> Callable[[str, bytes], RunRecord]:
    """Dask sends a nested function whole, so this one runs even where khevo is missing."""

    def study_run(khevo: str, pickled_job: bytes) -> "RunRecord":  # a class would travel with it
        try:
            from khevo.host.studies.jobs import do_job
        except Exception as error:
            import platform

            raise ImportError(f"a worker on {platform.node()} says {error!r}") from None
        return do_job(khevo, pickled_job)

    return study_run


class Cluster:
    """Dask itself runs again what a dead worker held."""

    def __init__(self, address: str) -> None:
        with needing_extra("cluster", "--scheduler"):
            from distributed import Client
        self._tidying = ExitStack()
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            self._tidying.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)  # its failures come as errors
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            self._tidying.close()
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._executor, self._entry = self._client.get_executor(pure=False), _remote_entry()
        self._address, self._count, self._counted = address, 0, -RECOUNT_SECONDS

    @contextmanager
    def _connected(self) -> Iterator[None]:
        lost = KhevoError(f"lost the Dask scheduler at {self._address}; start it again")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except Exception as error:  # Dask has several kinds for this, and Exception itself
            if isinstance(error, OSError) or self._client.status != "running":
                raise lost from error
            raise

    @property
    def count(self) -> int:
        with self._connected():
            if time.monotonic() - self._counted > RECOUNT_SECONDS or not self._count:
                self._count = sum(self._client.nthreads().values())
                self._counted = time.monotonic()
        return self._count

    def submit(self, job: Job) -> Future[RunRecord]:
        with self._connected():
            future: Future[RunRecord] = self._executor.submit(
                self._entry, THIS_KHEVO, pickle.dumps(job)
            )
        return future

    def close(self) -> None:
        with suppress(KhevoError), self._connected():
            self._executor.shutdown(wait=False)
        self._client.close()
        self._tidying.close()
