"""SQLite files with a kind and a format version: what runs and studies have in common."""

import io
import os
import sqlite3
import stat
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, Self, TypeVar
from urllib.parse import quote

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from ..base.files import RUN_ID as RUN_ID
from ..base.files import STUDY_ID as STUDY_ID
from ..base.files import appearing_whole, file_errors
from ..base.settings import from_stored
from . import migrations
from .failures import SIGNS_OF_DAMAGE, journal_of, read_failure
from .failures import write_errors as write_errors
from .status import Status

T = TypeVar("T")

BUSY_SECONDS = 30.0
FOR_EVER_SECONDS = 2e6  # about the most that SQLite takes

Change = Callable[[sqlite3.Connection], object]
Identity = tuple[int, int]  # a file's device and inode

# The files that this process is writing, and what each one's writer could not yet record there.
being_written: dict[Identity | None, Callable[[], Status | None]] = {}

# The rollback journal is kept on purpose: a write-ahead log fails on network shares.
COMMON_SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE status (json TEXT NOT NULL);
"""


@dataclass(frozen=True)
class FileKind:
    noun: str
    application_id: bytes
    version: int
    tables: migrations.Tables
    earlier: Mapping[int, migrations.Selections] = field(default_factory=dict)  # by version

    def create(
        self, path: Path, facts: dict[str, Any], status: object, fill: Change = lambda _: None
    ) -> sqlite3.Connection:
        """Make a new file, with any rows that `fill` adds, whole or not at all."""
        schema = "".join(f"CREATE TABLE {name} ({each});" for name, each in self.tables.items())
        with new_database(path) as connection, connection:
            connection.executescript(
                f"BEGIN; PRAGMA application_id = {int.from_bytes(self.application_id)};"
                f"PRAGMA user_version = {self.version}; {COMMON_SCHEMA} {schema}"
            )
            write_facts(connection, facts)
            connection.execute("INSERT INTO status VALUES (?)", [to_json(status)])
            fill(connection)
        with write_errors(path):
            return connect(path)

    def open(self, path: Path) -> sqlite3.Connection:
        """Open an existing file of this kind. One that is refused is left untouched."""
        if not self.holds(path):
            from_a_study = _application_id(path) == STUDY_ID
            hint = "; `khevo extract` takes a run out of a study" if from_a_study else ""
            raise InputError(f"{path} is not a khevo {self.noun}{hint}")
        with self.read_errors(path):
            connection = connect(path)
        try:
            with self.read_errors(path):
                version = format_version(connection)
                if version > self.version:
                    raise InputError(
                        f"{path} was written by a newer khevo (format {version}; this one reads "
                        f"up to {self.version}). Upgrade khevo to open it."
                    )
                [(page_bytes,)] = connection.execute("PRAGMA page_size")
                connection.execute("SELECT * FROM status")
                if path.stat().st_size % page_bytes:  # SQLite would read the missing end as zeros
                    raise sqlite3.DatabaseError("its last page is incomplete")
        except BaseException:
            connection.close()
            raise
        return connection

    def upgrade(self, connection: sqlite3.Connection) -> None:
        """Convert a file of an earlier format, inside its new writer's first transaction."""
        if (version := format_version(connection)) < self.version:
            migrations.convert(connection, self.tables, self.earlier[version])
            connection.execute(f"PRAGMA user_version = {self.version}")

    def holds(self, path: Path) -> bool:
        return _application_id(path) == self.application_id

    @contextmanager
    def read_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except SIGNS_OF_DAMAGE as error:
            raise read_failure(path, self.noun, error) from None


def format_version(connection: sqlite3.Connection) -> int:
    [(version,)] = connection.execute("PRAGMA user_version")
    return int(version)


def _application_id(path: Path) -> bytes | None:
    """None for what is no database. Nothing is locked or changed.

    SQLite must do the reading: closing a file that we had opened ourselves would drop every lock
    that this process has on it (sqlite.org/howtocorrupt.html, section 2.2).
    """
    with file_errors(path, "open"):
        found = path.stat()
        if stat.S_ISDIR(found.st_mode):
            raise InputError(f"cannot open {path}: it is a folder")
        if not (stat.S_ISREG(found.st_mode) and found.st_size):
            return None
        try:
            uri = f"{file_uri(path.absolute())}?mode=ro&immutable=1"
            with closing(sqlite3.connect(uri, uri=True)) as connection:
                connection.execute("PRAGMA writable_schema = ON")  # or a cut file would be refused
                [(number,)] = connection.execute("PRAGMA application_id")
        except sqlite3.Error as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                return None
            path.open("rb").close()  # for the system's own reason
            raise read_failure(path, "file", error) from None
    return int(number).to_bytes(4, signed=True)


def is_database(path: Path) -> bool:
    return _application_id(path) is not None


def identity(path: Path) -> Identity | None:
    """It changes when the file is deleted, moved or replaced."""
    with suppress(OSError):
        found = path.stat()
        return found.st_dev, found.st_ino
    return None


def file_uri(path: PurePath) -> str:
    r"""SQLite takes no host in a URI, so the server of \\server\share goes into the path."""
    parts = quote(os.fsencode(path.as_posix()), safe="/:")
    return "file://" + (parts if parts.startswith("/") else f"/{parts}")


def connect(path: Path) -> sqlite3.Connection:
    """Within a run, reading outwaits any lock, just as writing does."""
    seconds = FOR_EVER_SECONDS if identity(path) in being_written else BUSY_SECONDS
    # Even a reader asks for write access, so that SQLite can roll back a crashed write.
    uri = f"{file_uri(path.absolute())}?mode=rw"
    return sqlite3.connect(uri, timeout=seconds, uri=True, check_same_thread=False)


@contextmanager
def new_database(path: Path) -> Iterator[sqlite3.Connection]:
    """An empty database, which gets its name when the block ends well."""
    with appearing_whole(path) as draft, write_errors(path):
        draft.touch()
        with closing(connect(draft)) as connection:
            connection.execute("PRAGMA journal_mode = MEMORY")
            connection.execute("PRAGMA synchronous = OFF")
            yield connection
        if os.path.lexists(journal := journal_of(path)) and not path.exists():
            journal.unlink()  # of a deleted file: SQLite would play it back into this one


def read_status(connection: sqlite3.Connection) -> Status:
    [(text,)] = connection.execute("SELECT json FROM status")
    return msgspec.json.decode(text, type=Status)


def write_facts(connection: sqlite3.Connection, facts: dict[str, Any]) -> None:
    rows = [(name, to_json(value)) for name, value in facts.items()]
    connection.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def array_to_blob(array: NDArray[Any]) -> bytes:
    with closing(io.BytesIO()) as buffer:
        np.save(buffer, array, allow_pickle=False)
        return buffer.getvalue()


def blob_to_array(blob: bytes) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(blob), allow_pickle=False)
    return array


class Reader:
    """A view of a file that its writer may still be adding to. It changes nothing."""

    KIND: FileKind

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._open(self.path)
        self._place = self.path.absolute()

    def _open(self, path: Path) -> None:
        kind, self._identity = self.KIND, identity(path)
        self._connection = connection = kind.open(path)
        with kind.read_errors(self.path):
            self._version, self._last_status = format_version(connection), read_status(connection)
            if self._version < kind.version:
                migrations.view_as_current(connection, kind.tables, kind.earlier[self._version])
        connection.execute("PRAGMA query_only = ON")
        weakref.finalize(self, self._connection.close)

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        """Fetch at once: an open cursor would hold a lock against the writer."""
        with self.KIND.read_errors(self.path):
            if self._was_put_back() or (  # or a writer has converted the file meanwhile
                self._version < self.KIND.version == format_version(self._connection)
            ):
                self._connection.close()
                self._open(self._place)
            return self._connection.execute(sql, parameters).fetchall()

    def _was_put_back(self) -> bool:
        """By its writer, after it was deleted or moved. Any other file of that name is not ours."""
        if identity(self._place) in (None, self._identity) or not self.KIND.holds(self._place):
            return False
        with closing(connect(self._place)) as other:
            return read_status(other).same_writer(self._last_status)

    def _fact(self, name: str, kind: type[T]) -> T:
        with self.KIND.read_errors(self.path):
            [(text,)] = self._query("SELECT json FROM facts WHERE name = ?", name)
            return from_stored(text, kind)

    def status(self) -> Status:
        if unrecorded := being_written.get(self._identity, lambda: None)():
            return unrecorded
        with self.KIND.read_errors(self.path):
            [(text,)] = self._query("SELECT json FROM status")
            self._last_status = msgspec.json.decode(text, type=Status)
        return self._last_status.as_seen_now()

    @property
    def versions(self) -> list[dict[str, str]]:
        """Of khevo, its libraries and the processor: one entry for each setup that wrote here."""
        return self._fact("versions", list[dict[str, str]])

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
