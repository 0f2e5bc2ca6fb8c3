"""Write a file from a thread, so that a slow disk never delays the work.

A lock is waited out, and on a port so is a full or failing disk, since robot time cannot be had
again. A file that is deleted or moved is written afresh. Anything else ends the work.
"""

import platform
import sqlite3
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from ... import __version__
from ...sim.kernels import INSTRUCTION_SET
from ..base.errors import InputError, Interrupted, KhevoError
from ..base.files import unused_path
from ..base.shutdown import before_cut_off, check_signals
from ..base.text import say
from .database import Change as Change
from .database import (
    FileKind,
    being_written,
    connect,
    identity,
    new_database,
    read_status,
    to_json,
    write_facts,
)
from .failures import Unwritable, write_errors
from .status import Phase, Status

FLUSH_SECONDS = 0.5
GATHER_SECONDS = 0.05  # the least time between commits, which leaves readers their turn
LOCK_SECONDS = 1.0  # one try's wait. It keeps new readers out, so it must be short
QUIET_SECONDS = 2.0  # trouble that passes sooner is not worth a word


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
    """The one writer of a file. Changes are queued, and committed together twice a second.

    A change whose commit failed is run again, so it must alter nothing but the file.
    """

    def __init__(self, kind: FileKind, path: Path, facts: dict[str, Any], new: bool, share: float):
        self.path, self.status = path, Status(share_at_start=share)
        self.saved = False  # once it is closed: whether all that it was given is at `path`
        if new:
            facts = facts | {"versions": [current_versions()]}
            connection = kind.create(path, facts, self.status)
        else:
            connection = self._connection = kind.open(path)
            self._take_over(kind, facts)
        self._on_a_port, self._committed = facts.get("port") is not None, self.status
        self._changes: list[Change] = []
        self._uncommitted: list[Change] = []
        self._tried_heartbeat = self.status.heartbeat  # of the last commit, which may have failed
        self._queue_lock, self._file_lock = threading.Lock(), threading.Lock()
        self._closing, self._urgent = threading.Event(), threading.Event()
        self._failure: KhevoError | None = None
        self._trouble: Unwritable | None = None  # that is being waited out
        self._troubled_since, self._waiting = 0.0, False
        self._displaced_from: Path | None = None
        self._use(connection, path.absolute())
        self._hooks = ExitStack()
        self._hooks.enter_context(before_cut_off(self._save_in_haste))
        self._thread = threading.Thread(target=self._keep_flushing, name="writer", daemon=True)
        self._thread.start()

    def _use(self, connection: sqlite3.Connection, place: Path) -> None:
        connection.execute(f"PRAGMA busy_timeout = {1000 * LOCK_SECONDS:.0f}")
        self._connection, self._place, self._identity = connection, place, identity(place)
        being_written[self._identity] = self._unrecorded_status

    def _take_over(self, kind: FileKind, facts: dict[str, Any]) -> None:
        try:
            with (
                kind.read_errors(self.path),
                write_errors(self.path),
                self._connection as connection,
            ):
                if (other := self._lock_status().as_seen_now()).active:
                    raise InputError(
                        f"{self.path} is being written by process {other.process} on "
                        f"{other.host}; follow it with `khevo watch`"
                    )
                kind.upgrade(connection)
                self.status = replace(self.status, telemetry=other.telemetry)
                [(text,)] = connection.execute("SELECT json FROM facts WHERE name = 'versions'")
                versions = msgspec.json.decode(text)
                if versions[-1] != current_versions():
                    versions.append(current_versions())
                write_facts(connection, facts | {"versions": versions})
                connection.execute("UPDATE status SET json = ?", [to_json(self.status)])
        except BaseException:
            self._connection.close()
            raise

    def _lock_status(self) -> Status:
        self._connection.execute("BEGIN EXCLUSIVE")  # so that no reader can hold up the commit
        return read_status(self._connection)

    def set_phase(self, phase: Phase, message: str = "") -> None:
        self.status = replace(self.status, phase=phase, message=message)

    def check(self) -> None:
        """Raise the error that stopped the writing, if one did.

        While the file cannot be written, it holds up offline work, which would fill the memory.
        A robot's work waits in `flush`, between trials.
        """
        while self._waiting and not self._on_a_port and not self._failure:
            _pause()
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
        """Return once everything queued is on disk. A signal breaks off the wait."""
        while not self._try_to_flush():
            if self._failure:
                raise self._failure
            for _ in range(round(FLUSH_SECONDS / GATHER_SECONDS)):
                _pause()

    def _try_to_flush(self) -> bool:
        with self._file_lock:
            if self._failure:
                return False
            try:
                self._keep_in_place()
                self._commit()
            except KhevoError as error:
                just_moved = identity(self._place) != self._identity and not self._trouble
                if isinstance(error, Unwritable) and (
                    error.locked or self._on_a_port or just_moved
                ):
                    self._wait_out(error)
                else:
                    self._failure = error
                return False
            except Exception as error:  # from a change; the work must not go on unrecorded
                self._failure = KhevoError(f"cannot record in {self.path}: {error!r}")
                self._failure.__cause__ = error
                return False
            if self._waiting:
                say(f"{self.path} is being written again, and nothing was lost.")
            self._trouble, self._waiting = None, False
            return True

    def _commit(self, with_changes: bool = True) -> None:
        with write_errors(self.path), self._connection as connection:
            if not (stored := self._lock_status()).same_writer(self.status):
                raise KhevoError(f"another process took over {self.path}; this one stops")
            if stored.heartbeat == self._tried_heartbeat:  # so it is in, whatever was reported
                self._uncommitted, self._committed = [], stored
            elif stored.heartbeat != self._committed.heartbeat:
                raise KhevoError(f"{self.path} was overwritten by an older copy of itself")
            heartbeat = time.time()
            if heartbeat == stored.heartbeat:  # a coarse clock; each commit needs its own
                heartbeat += 1e-6
            with self._queue_lock:  # the status first: it must never be ahead of the changes
                status = replace(self.status, heartbeat=heartbeat)
                self._uncommitted += self._take_changes()
            self._tried_heartbeat = heartbeat
            for change in self._uncommitted if with_changes else ():
                change(connection)
            connection.execute("UPDATE status SET json = ?", [to_json(status)])
        self._uncommitted, self._committed = [], status

    def _wait_out(self, trouble: Unwritable) -> None:
        if not self._trouble:
            self._troubled_since = time.monotonic()
        self._trouble = trouble
        if not self._waiting and time.monotonic() - self._troubled_since >= QUIET_SECONDS:
            say(f"waiting: {trouble.trouble}, and the work goes on by itself.")
            self._waiting = True

    def _unrecorded_status(self) -> Status | None:
        """For this process's own displays, since the file cannot tell them."""
        if self._waiting and (trouble := self._trouble):
            return replace(
                self.status, phase="paused", message=trouble.trouble, heartbeat=time.time()
            )
        return None

    def _keep_in_place(self) -> None:
        """A file that has lost its name can still be read, and so copied."""
        place, found = self._place, identity(self._place)
        if found == self._identity:
            return
        if not (found and self._is_true_copy(place)):  # as when its disk is plugged in again
            if found or not place.parent.is_dir():
                folder = place.parent if found else Path()
                place = unused_path(f"{place.stem}-rescued", place.suffix, folder).absolute()
            try:
                with new_database(place) as copy:
                    self._connection.backup(copy)
            except InputError as error:
                cause = f"it has lost its place, and {error}"
                raise Unwritable(self.path, cause, "Put it or its folder back") from None
            say(f"{self.path} was deleted, moved or replaced. It is written afresh as {place}.")
            if place != self._place:
                self._displaced_from, self.path = self._displaced_from or self.path, place
        with write_errors(self.path):
            connection = connect(place)
        self._let_go()
        self._use(connection, place)

    def _is_true_copy(self, path: Path) -> bool:
        with suppress(sqlite3.Error, ValueError), closing(connect(path)) as other:
            status = read_status(other)
            return status.same_writer(self.status) and status.heartbeat == self._committed.heartbeat
        return False

    def _let_go(self) -> None:
        being_written.pop(self._identity, None)
        self._connection.close()

    def _keep_flushing(self) -> None:
        while not self._failure:  # the next `check` raises that in the working thread
            self._urgent.wait(FLUSH_SECONDS - GATHER_SECONDS)
            if self._closing.wait(GATHER_SECONDS):
                return
            self._urgent.clear()
            self._try_to_flush()

    def _save_in_haste(self) -> None:
        self.set_phase("stopped")
        self._try_to_flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, Interrupted):
            self.set_phase("failed", str(error))
        elif self.status.active:
            self.set_phase("stopped")
        self._closing.set()
        self._urgent.set()
        try:
            self._thread.join()
            self.flush()
            self.saved = True
        except Interrupted as interruption:
            raise self._trouble or interruption from None
        except KhevoError as failure:
            self.set_phase("failed", str(failure))
            with self._file_lock, suppress(KhevoError, ValueError):
                self._commit(with_changes=False)
            raise
        finally:
            self._hooks.close()
            with self._file_lock:
                self._failure = self._failure or KhevoError(f"{self.path} has been closed")
                self._let_go()
        if self._displaced_from and error is None:  # callers must not read the old name
            raise KhevoError(f"{self._displaced_from} lost its place, and is saved as {self.path}")


def _pause() -> None:
    check_signals()
    time.sleep(GATHER_SECONDS)
