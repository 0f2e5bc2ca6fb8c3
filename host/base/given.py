"""Code that a program gave as an object. An experiment holds only a name for it.

The name means that very object, and only in this process. Elsewhere it must be given again.
"""

import secrets
import traceback
from pathlib import Path

MARK = " (from Python, "

_given: dict[str, object] = {}


def give(code: object, label: str = "") -> str:
    """Returns its name."""
    for name, known in list(_given.items()):
        if known is code:
            return name
    label = label or str(getattr(code, "__name__", type(code).__name__))
    name = f"{label.replace(':', ' ')}{MARK}{secrets.token_hex(3)})"
    _given[name] = code
    return name


def give_again(code: object, name: str) -> None:
    _given[name] = code


def given(name: str) -> object | None:
    return _given.get(name)


def label_of(name: str) -> str:
    """What its author called it."""
    return name.partition(MARK)[0]


def explained(error: BaseException, file: Path | None = None) -> str:
    """What a user's code raised, with its line: in `file`, or else where khevo's call went."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    name = str(file) if file else next((frame.filename for frame in frames), "")
    lines = [frame.lineno for frame in frames if frame.filename == name]
    return f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")
