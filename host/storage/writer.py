"""Write a file from a thread, so that a slow disk never delays the work."""

import platform
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from ... import __version__
from ...sim.kernels import INSTRUCTION_SET
from ..base.errors import InputError, Interrupted, KhevoError
from .database import FileKind, to_json, write_errors, write_facts
from .status import Phase, Status

FLUSH_SECONDS = 0.5
GATHER_SECONDS = 0.05  # the least time between commits, which leaves readers their turn

Change = Callable[[sqlite3.Connection], object]


def current_versions() -> dict[str, str]:
    """What the bits of a whole run depend on."""
    versions = {
        "khevo": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "machine": platform.machine(),
        "instruction_set": INSTRUCTION_SET,
    }
    return versions | ({"cma": sys.modules["cma"].__version__} if "cma" in sys.modules else {})


class Writer:
    """The one writer of a file. Changes are queued, and committed together twice a second."""

    def __init__(self, kind: FileKind, path: Path, facts: dict[str, Any], new: bool, share: float):
        self.path, self.status = path, Status(share_at_start=share)
        if new:
            facts = facts | {"versions": [current_versions()]}
            self._connection = kind.create(path, facts, self.status)
        else:
            self._connection = kind.open(path)
            self._take_over(kind, facts)
        self._changes: list[Change] = []
        self._queue_lock, self._file_lock = threading.Lock(), threading.Lock()
        self._closing, self._urgent = threading.Event(), threading.Event()
        self._failure: KhevoError | None = None
        self._thread = threading.Thread(target=self._keep_flushing, name="writer", daemon=True)
        self._thread.start()

    def _take_over(self, kind: FileKind, facts: dict[str, Any]) -> None:
        try:
            with write_errors(self.path), self._connection as connection:
                if (other := self._lock_status().as_seen_now()).active:
                    raise InputError(
                        f"{self.path} is being written by process {other.process} on "
                        f"{other.host}; follow it with `khevo watch`"
                    )
                kind.upgrade(connection)
                self.status = replace(self.status, telemetry=other.telemetry)
                [(text,)] = connection.execute("SELECT json FROM facts WHERE name = 'versions'")
                versions = msgspec.json.decode(text)
                versions += [current_versions()] * (versions[-1] != current_versions())
                write_facts(connection, facts | {"versions": versions})
                connection.execute("UPDATE status SET json = ?", [to_json(self.status)])
        except BaseException:
            self._connection.close()
            raise

    def _lock_status(self) -> Status:
        self._connection.execute("BEGIN IMMEDIATE")
        [(text,)] = self._connection.execute("SELECT json FROM status")
        return msgspec.json.decode(text, type=Status)

    def set_phase(self, phase: Phase, message: str = "") -> None:
        self.status = replace(self.status, phase=phase, message=message)

    def check(self) -> None:
        """Raise the error that stopped the writing, if one did."""
        if self._failure:
            raise self._failure

    def queue(self, sql: str, *parameters: object) -> None:
        self.queue_change(lambda connection: connection.execute(sql, parameters))

    def queue_change(self, change: Change) -> None:
        self.check()
        with self._queue_lock:
            self._changes.append(change)

    def flush_soon(self) -> None:
        self._urgent.set()

    def _take_changes(self) -> list[Change]:
        """Called with the queue locked."""
        changes, self._changes = self._changes, []
        return changes

    def flush(self) -> None:
        """Return once everything queued is on disk."""
        with self._file_lock:
            self.check()
            with self._queue_lock:
                changes, status = self._take_changes(), replace(self.status, heartbeat=time.time())
            try:
                with write_errors(self.path), self._connection as connection:
                    if not self._lock_status().same_writer(status):
                        raise KhevoError(f"another process took over {self.path}; this one stops")
                    for change in changes:
                        change(connection)
                    connection.execute("UPDATE status SET json = ?", [to_json(status)])
            except KhevoError as error:
                self._failure = error
                raise

    def _keep_flushing(self) -> None:
        while True:
            self._urgent.wait(FLUSH_SECONDS - GATHER_SECONDS)
            if self._closing.wait(GATHER_SECONDS):
                return
            self._urgent.clear()
            try:
                self.flush()
            except KhevoError:
                return  # the next `check` raises it in the working thread

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None and not isinstance(error, Interrupted | KeyboardInterrupt):
            self.set_phase("failed", str(error))
        elif self.status.active:
            self.set_phase("stopped")
        self._closing.set()
        self._urgent.set()
        self._thread.join()
        try:
            self.flush()
        finally:
            self._connection.close()
