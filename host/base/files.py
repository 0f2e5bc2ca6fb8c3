"""Reading what users wrote, and making files without overwriting any."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from .errors import InputError

MAX_FILE_BYTES = 8 * 2**20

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
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; save it as UTF-8") from None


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
def _new_file(path: Path) -> Iterator[BinaryIO]:
    """A file that is whole or absent afterwards."""
    with file_errors(path, "write"):
        file = path.open("xb")
        try:
            with file:
                yield file
        except BaseException:
            path.unlink()
            raise


def write_new(path: Path, content: str | bytes) -> None:
    with _new_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def new_text_file(path: Path) -> Iterator[TextIO]:
    with _new_file(path) as file, TextIOWrapper(file, "utf-8", newline="") as text:
        yield text


def refuse_existing(path: Path) -> None:
    """Fail now, before long work, if `path` could not be created."""
    write_new(path, b"")
    path.unlink()


def unused_path(stem: str, suffix: str) -> Path:
    """A name in the current folder that no file has yet."""
    stem = "".join(c if c.isalnum() or c in "-_" else "-" for c in stem).strip("-")[:80] or "run"
    path, number = Path(stem + suffix), 1
    while path.exists():
        number += 1
        path = Path(f"{stem}-{number}{suffix}")
    return path
