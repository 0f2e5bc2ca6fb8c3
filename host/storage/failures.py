"""From SQLite's errors to their true causes, each with its cure."""

import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from ..base.errors import InputError, KhevoError

SIGNS_OF_DAMAGE = sqlite3.Error, msgspec.MsgspecError, zlib.error, ValueError, KeyError, EOFError
UNKNOWN_SETTING = re.compile(r"Object contains unknown field|Invalid (enum )?value")

LOCKS = sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED
REFUSALS = sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM
UNLOCK = "Close that program, or end its query"


class Unwritable(KhevoError):
    """A write failed for a cause that may pass."""

    def __init__(self, path: Path, cause: str, cure: str, *, locked: bool = False) -> None:
        self.trouble, self.locked = f"cannot write {path}: {cause}. {cure}", locked
        super().__init__(f"{self.trouble}, then go on. What was recorded before is intact.")


def journal_of(path: Path) -> Path:
    return path.with_name(path.name + "-journal")


def _primary_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise _write_failure(path, error) from None


def _write_failure(path: Path, error: sqlite3.Error) -> KhevoError:
    code = _primary_code(error)
    if code in LOCKS:
        return Unwritable(path, "another program has it locked", UNLOCK, locked=True)
    if code == sqlite3.SQLITE_FULL:
        return Unwritable(path, "the disk is full", "Make room")
    if code == sqlite3.SQLITE_IOERR:  # SQLite does not pass on the system's reason
        cause = "the disk or share has failed, or a quota or size limit is reached"
        return Unwritable(path, cause, "Check it, or make room")
    if code == sqlite3.SQLITE_CANTOPEN:
        cause = "no journal can be made beside it"
        return Unwritable(path, cause, "Make room in its folder, or allow writing there")
    if code in REFUSALS:
        return Unwritable(path, "it or its folder is read-only", "Allow writing to both")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such table" in str(error):
        return KhevoError(
            f"cannot write {path}: it has been overwritten or damaged ({error}); restore it from "
            "a copy"
        )
    return KhevoError(f"cannot write {path}: {error}")


def read_failure(path: Path, noun: str, error: Exception) -> KhevoError:
    code = _primary_code(error)
    if code in LOCKS:
        return KhevoError(f"{path} is locked by another program. {UNLOCK}, then try again.")
    if code in (*REFUSALS, sqlite3.SQLITE_IOERR) and journal_of(path).exists():
        return InputError(
            f"the last write to {path} was cut off. Undoing it needs leave to write to the file, "
            f"to {journal_of(path).name} and to their folder. Allow that, or copy both files to a "
            "folder of your own."
        )
    if code in (*REFUSALS, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL):
        return KhevoError(f"cannot read {path}: {error}. Check its disk or share, and try again.")
    if isinstance(error, sqlite3.ProgrammingError) and "closed" in str(error):
        return InputError(f"{path} has been closed; open it again to read it")
    if isinstance(error, msgspec.ValidationError) and UNKNOWN_SETTING.match(str(error)):
        return InputError(
            f"{path} has a setting that this khevo does not know ({error}), so a newer khevo "
            "must have written it. Upgrade khevo to open it."
        )
    return InputError(
        f"the {noun} {path} is damaged or cut short ({error}); restore it from a copy"
    )
