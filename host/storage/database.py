"""SQLite files with a kind and a format version: what runs and studies have in common."""

import io
import sqlite3
import weakref
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError, KhevoError
from ..base.files import file_errors, write_new
from ..base.settings import from_stored
from . import migrations
from .status import Status

T = TypeVar("T")

SQLITE_MAGIC = b"SQLite format 3\0"
RUN_ID, STUDY_ID = b"KHVR", b"KHVS"  # SQLite's application_id
BUSY_SECONDS = 30.0
SIGNS_OF_DAMAGE = sqlite3.Error, msgspec.MsgspecError, zlib.error, ValueError, KeyError, EOFError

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

    def create(self, path: Path, facts: dict[str, Any], status: object) -> sqlite3.Connection:
        """Make a new file, whole or not at all."""
        write_new(path, b"")
        schema = "".join(f"CREATE TABLE {name} ({each});" for name, each in self.tables.items())
        connection = _connect(path)
        try:
            with write_errors(path), connection:
                connection.executescript(
                    f"BEGIN; PRAGMA application_id = {int.from_bytes(self.application_id)};"
                    f"PRAGMA user_version = {self.version}; {COMMON_SCHEMA} {schema}"
                )
                write_facts(connection, facts)
                connection.execute("INSERT INTO status VALUES (?)", [to_json(status)])
        except BaseException:
            connection.close()
            path.unlink()
            raise
        return connection

    def open(self, path: Path) -> sqlite3.Connection:
        """Open an existing file of this kind. One that is refused is left untouched."""
        if not self.holds(path):
            from_a_study = _header(path)[68:] == STUDY_ID
            hint = "; `khevo extract` takes a run out of a study" * from_a_study
            raise InputError(f"{path} is not a khevo {self.noun}{hint}")
        connection = _connect(path)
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
        return is_database(path) and _header(path)[68:] == self.application_id

    @contextmanager
    def read_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except SIGNS_OF_DAMAGE as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise KhevoError(f"{path} is locked by another program; try again") from None
            raise InputError(
                f"the {self.noun} {path} is damaged or cut short ({error}); restore it from a copy"
            ) from None


def format_version(connection: sqlite3.Connection) -> int:
    [(version,)] = connection.execute("PRAGMA user_version")
    return int(version)


def _header(path: Path) -> bytes:
    with file_errors(path, "open"), path.open("rb") as file:
        return file.read(72)


def is_database(path: Path) -> bool:
    return _header(path).startswith(SQLITE_MAGIC)


def _connect(path: Path) -> sqlite3.Connection:
    # Even a reader asks for write access, so that SQLite can roll back a crashed write.
    uri = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(uri, timeout=BUSY_SECONDS, uri=True, check_same_thread=False)


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise KhevoError(
            f"cannot write {path}: {error}. What was recorded before is intact; make room or "
            "allow writing, then go on."
        ) from None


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
        self._open()

    def _open(self) -> None:
        kind = self.KIND
        self._connection = connection = kind.open(self.path)
        with kind.read_errors(self.path):
            self._version = format_version(connection)
            if self._version < kind.version:
                migrations.view_as_current(connection, kind.tables, kind.earlier[self._version])
        connection.execute("PRAGMA query_only = ON")
        weakref.finalize(self, self._connection.close)

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        """Fetch at once: an open cursor would hold a lock against the writer."""
        with self.KIND.read_errors(self.path):
            if self._version < self.KIND.version == format_version(self._connection):
                self._connection.close()  # a writer has converted the file meanwhile
                self._open()
            return self._connection.execute(sql, parameters).fetchall()

    def _fact(self, name: str, kind: type[T]) -> T:
        with self.KIND.read_errors(self.path):
            [(text,)] = self._query("SELECT json FROM facts WHERE name = ?", name)
            return from_stored(text, kind)

    def status(self) -> Status:
        with self.KIND.read_errors(self.path):
            [(text,)] = self._query("SELECT json FROM status")
            return msgspec.json.decode(text, type=Status).as_seen_now()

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
