"""Reading what users wrote, and making files without overwriting any."""

import codecs
import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from .errors import InputError

MAX_FILE_BYTES = 8 * 2**20

SQLITE_MAGIC = b"SQLite format 3\0"
RUN_ID, STUDY_ID = b"KHVR", b"KHVS"  # SQLite's application_id, at byte 68
BINARY_KINDS = {
    SQLITE_MAGIC: "an SQLite database",
    b"PK\3\4": "a zip archive, such as a spreadsheet's or a word processor's own format",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"GIF8": "a picture",
    b"%PDF": "a PDF document",
    b"\x93NUMPY": "a NumPy array",
}

Table = dict[str, Any]


@contextmanager
def file_errors(path: Path, action: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise InputError(
            f"{path} already exists, and is left as it is; choose another name"
        ) from None
    except OSError as error:
        raise InputError(f"cannot {action} {path}: {error.strerror or error}") from None


def read_text(path: Path) -> str:
    with file_errors(path, "read"), path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as from PowerShell's `>`
        raise InputError(f"{path} is UTF-16 text; save it as UTF-8")
    if kind := _binary_kind(content):
        raise InputError(f"{path} is {kind}, and a text file is wanted here")
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; save it as UTF-8") from None


def _binary_kind(content: bytes) -> str | None:
    if content.startswith(SQLITE_MAGIC) and content[68:72] == RUN_ID:
        return "a khevo run file (`khevo show` reads it, and `khevo resume` goes on with it)"
    if content.startswith(SQLITE_MAGIC) and content[68:72] == STUDY_ID:
        return "a khevo study file (`khevo show` reads it, and `khevo study` goes on with it)"
    for magic, kind in BINARY_KINDS.items():
        if content.startswith(magic):
            return kind
    return "binary, or text in a wider encoding than UTF-8" if b"\0" in content else None


def read_toml(path: Path) -> Table:
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except ValueError as error:
        # Quoting the line shows what the eye misses, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + repr(text.split("\n")[int(place[1]) - 1][:60]) if place else ""
        raise InputError(f"{path} is not valid TOML: {error}{line}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    if not table:
        raise InputError(f"{path} is empty; `khevo init` prints an experiment to start from")
    return table


@contextmanager
def appearing_whole(path: Path) -> Iterator[Path]:
    """Make a file or folder under the name that this gives. It becomes `path` once it is whole.

    So not even a kill or a power cut leaves half of it under that name.
    """
    draft = _draft_for(path)
    try:
        with file_errors(path, "write"):
            _require_free(path)
            yield draft
            for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
                with file.open("r+b") as opened:
                    os.fsync(opened.fileno())
            try:
                os.link(draft, path)  # unlike a rename, it never replaces
            except OSError:  # a folder, or a file system without links
                _require_free(path)
                draft.rename(path)
    finally:
        with suppress(OSError):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def _draft_for(path: Path) -> Path:
    return path.parent / f".khevo-{os.urandom(6).hex()}.part"


def _require_free(path: Path) -> None:
    with suppress(FileNotFoundError):
        path.lstat()
        raise FileExistsError


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    with appearing_whole(path) as draft, draft.open("xb") as file:
        yield file


def write_new(path: Path, content: str | bytes) -> None:
    with _new_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def new_text_file(path: Path) -> Iterator[TextIO]:
    with _new_file(path) as file, TextIOWrapper(file, "utf-8", newline="") as text:
        yield text


def refuse_existing(path: Path) -> None:
    """Fail now, before long work, if `path` could not be created."""
    with file_errors(path, "write"):
        _require_free(path)
        (draft := _draft_for(path)).touch()
        draft.unlink()


def unused_path(stem: str, suffix: str, folder: Path = Path()) -> Path:
    """A name in that folder that no file has yet."""
    stem = "".join(c if c.isalnum() or c in "-_" else "-" for c in stem).strip("-")[:80] or "run"
    path, number = folder / (stem + suffix), 1
    while os.path.lexists(path):
        number += 1
        path = folder / f"{stem}-{number}{suffix}"
    return path
