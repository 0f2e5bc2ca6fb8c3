"""The command's standard streams, which may be closed, full, or a pipe that nobody reads."""

import errno
import io
import locale
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO, cast

UNREAD_PIPE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class OutputFailed(OSError):
    """Standard output takes no more."""


class _Output:
    """Standard output, with its failures told apart from those of other files."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._failures():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._failures():
            self._stream.flush()

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """The first failure stands, since output with a gap must not pass for whole."""
        if self._failure:
            raise self._failure
        try:
            yield
        except OSError as error:
            unread = error.errno in UNREAD_PIPE
            self._failure = (BrokenPipeError if unread else OutputFailed)(*error.args)
            with open(os.devnull, "wb") as nothing:  # noqa: PTH123 (a name, and no path)
                os.dup2(nothing.fileno(), self._stream.fileno())  # Python flushes it again at exit
            raise self._failure from None


@contextmanager
def standard_streams() -> Iterator[None]:
    """Raises OutputFailed or BrokenPipeError unless all that was printed has been written."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:  # closed: the next file or port to be opened would take its number
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    if sys.stdout is None:
        raise OutputFailed(errno.EBADF, "it is closed")
    if sys.stderr is None or sys.stderr is sys.__stderr__:
        sys.stderr = _lossy_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Python assumes UTF-8 under LC_ALL=C, but that terminal may show only ASCII.
        encoding = locale.getencoding() if os.name == "posix" and sys.stdout.isatty() else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with redirect_stdout(cast(TextIO, _Output(sys.stdout))) as output:
        try:
            yield
        except SystemExit:  # after --help
            output.flush()
            raise
        except BaseException:
            with suppress(OSError):
                output.flush()
            raise
        output.flush()


class _Lossy(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def _lossy_stderr() -> TextIO:
    """A remark that cannot be written is dropped: a full log is no reason to end a run."""
    if sys.stderr and sys.stderr.isatty():
        return sys.stderr
    encoding = sys.stderr.encoding if sys.stderr else "utf-8"
    raw = _Lossy(2, "w", closefd=False)
    return io.TextIOWrapper(raw, encoding, "backslashreplace", line_buffering=True)
