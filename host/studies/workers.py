"""Where a study's runs are carried out: this machine's cores, or a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Protocol

from ..algorithms.cma_es import import_quickly
from ..base.errors import InputError, KhevoError, needing_extra
from .plan import Condition
from .results import RunRecord
from .work import run_condition

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 5.0  # workers of a batch queue join as they are granted


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def submit(self, condition: Condition, seed: int) -> Future[RunRecord]: ...

    def restart(self) -> None:
        """After a worker's death has broken the rest."""

    def close(self) -> None:
        """At once, whatever is running."""


def _hold_lifeline(lifeline: Connection) -> None:
    """End this worker when the coordinator closes its end of the pipe, or dies."""

    def hold() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_quickly()
    os.dup2(2, 1)  # what a user's function prints stays out of the JSON
    threading.Thread(target=hold, daemon=True).start()


class Processes:
    def __init__(self, count: int) -> None:
        self.count = count
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy the writer's locks
        theirs, self._lifeline = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(self.count, context, _hold_lifeline, (theirs,))

    def submit(self, condition: Condition, seed: int) -> Future[RunRecord]:
        return self._pool.submit(run_condition, condition, seed)

    def restart(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        self._lifeline.close()
        self._pool.shutdown()


class Cluster:
    """Dask itself runs again what a dead worker held."""

    def __init__(self, address: str) -> None:
        with needing_extra("cluster", "--scheduler"):
            from distributed import Client
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures come as errors
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        self._address, self._count, self._counted = address, 0, -RECOUNT_SECONDS

    @property
    def count(self) -> int:
        if self._client.status != "running":
            raise KhevoError(f"lost the Dask scheduler at {self._address}")
        if time.monotonic() - self._counted > RECOUNT_SECONDS or not self._count:
            with suppress(OSError):
                self._count = sum(self._client.nthreads().values())
            self._counted = time.monotonic()
        return self._count

    def submit(self, condition: Condition, seed: int) -> Future[RunRecord]:
        future: Future[RunRecord] = self._executor.submit(run_condition, condition, seed)
        return future

    def restart(self) -> None:
        pass

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()
