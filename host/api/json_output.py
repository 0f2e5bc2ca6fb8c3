"""Keep standard output for JSON Lines, whatever a user's code or its child processes print."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO, cast

from ..base.output import _Output

_thread = threading.local()


class _Switch:
    """Stands in for sys.stdout, which all threads share."""

    def __init__(self, reserved: _Output) -> None:
        self._reserved = reserved

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reserved if getattr(_thread, "is_ours", False) else sys.stderr, name)


@contextmanager
def ours() -> Iterator[None]:
    """What this thread prints inside is JSON."""
    _thread.is_ours = True
    try:
        yield
    finally:
        _thread.is_ours = False


@contextmanager
def reserved_for_json() -> Iterator[None]:
    """All else that is printed goes to standard error."""
    sys.stdout.flush()
    stream = open(os.dup(1), "w", encoding="utf-8")  # noqa: PTH123, SIM115 (its close may fail)
    os.dup2(2, 1)
    try:
        with redirect_stdout(cast(TextIO, _Switch(_Output(stream)))):
            yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # what compiled code has printed
        os.dup2(stream.fileno(), 1)
        with suppress(OSError):  # each line was flushed, and any failure raised then
            stream.close()
