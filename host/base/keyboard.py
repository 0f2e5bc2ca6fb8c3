"""Single key presses from a terminal, or characters from a pipe, read by a thread."""

import os
import select
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from .shutdown import before_cut_off
from .suspend import around_suspension

POLL_SECONDS = 0.1
ARROWS = {"\x1b[A": "+", "\x1b[B": "-", "\x1b[C": ".", "\x1b[D": ","}
WINDOWS_PREFIXES = "\0\xe0"  # each comes before the letter of a special key
WINDOWS_ARROWS = {"H": "+", "P": "-", "M": ".", "K": ","}


def has_keyboard() -> bool:
    if sys.platform == "win32":  # where NUL passes for a terminal
        from ctypes import byref, c_ulong, c_void_p, windll
        from msvcrt import get_osfhandle

        return os.isatty(0) and bool(
            windll.kernel32.GetConsoleMode(c_void_p(get_osfhandle(0)), byref(c_ulong()))
        )
    return os.isatty(0)


@contextmanager
def reading_keys(press: Callable[[str], object]) -> Iterator[None]:
    """Call `press` with each key, and with "" if the input ends. Arrows come as + - . and ,"""
    done = threading.Event()

    def read() -> None:
        with suppress(OSError):
            while not done.is_set() and (keys := _next_keys()) != "":
                for key in _named(keys or ""):
                    press(key)
        if not done.is_set():
            press("")

    with ExitStack() as stack:
        if sys.platform != "win32" and has_keyboard():
            stack.enter_context(_unbuffered_terminal())
        thread = threading.Thread(target=read, name="keys", daemon=True)
        thread.start()
        stack.callback(thread.join, 10 * POLL_SECONDS)  # or it would take the next reader's keys
        stack.callback(done.set)
        yield


def _named(keys: str) -> str:
    for sequence, key in ARROWS.items():
        keys = keys.replace(sequence, key)
    return keys.partition("\x1b")[0]  # F1 ends in P, which would pause a robot


def _next_keys() -> str | None:
    """None if there are none yet."""
    if sys.platform == "win32":
        time.sleep(POLL_SECONDS)
        return _next_keys_on_windows()
    if has_keyboard() and not in_foreground():  # reading would suspend the whole process
        time.sleep(POLL_SECONDS)
        return None
    if not select.select([0], [], [], POLL_SECONDS)[0]:
        return None
    return os.read(0, 64).decode("latin-1")


def windows_key(read: Callable[[], str]) -> str | None:
    """A special key comes as two characters. Down's second is P, which would pause a robot."""
    key = read()
    return WINDOWS_ARROWS.get(read()) if key in WINDOWS_PREFIXES else key


if sys.platform == "win32":

    def _next_keys_on_windows() -> str | None:
        import _winapi
        import msvcrt

        if has_keyboard():
            return windows_key(msvcrt.getwch) if msvcrt.kbhit() else None
        is_pipe = stat.S_ISFIFO(os.fstat(0).st_mode)  # select takes only sockets there
        if is_pipe and not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[0]:
            return None
        return os.read(0, 64).decode("latin-1")


def in_foreground(descriptor: int = 0) -> bool:
    try:
        return os.tcgetpgrp(descriptor) == os.getpgrp()
    except (OSError, AttributeError):  # not our controlling terminal, so no job control applies
        return True


@contextmanager
def _unbuffered_terminal() -> Iterator[None]:
    import termios
    import tty

    usual = termios.tcgetattr(0)

    def unbuffer() -> None:
        if in_foreground():
            tty.setcbreak(0, termios.TCSANOW)

    def restore() -> None:
        with suppress(termios.error):  # the terminal may have hung up
            if in_foreground():
                termios.tcsetattr(0, termios.TCSANOW, usual)

    unbuffer()
    try:
        with around_suspension(restore, unbuffer), before_cut_off(restore):
            yield
    finally:
        restore()
