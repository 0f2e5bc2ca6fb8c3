"""Single key presses from a terminal, or characters from a pipe, read by a thread."""

import os
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from .suspend import around_suspension

POLL_SECONDS = 0.1
ARROWS = {"\x1b[A": "+", "\x1b[B": "-", "\x1b[C": ".", "\x1b[D": ","}


def has_keyboard() -> bool:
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
        threading.Thread(target=read, name="keys", daemon=True).start()
        stack.callback(done.set)
        yield


def _named(keys: str) -> str:
    for sequence, key in ARROWS.items():
        keys = keys.replace(sequence, key)
    return keys.partition("\x1b")[0]  # F1 ends in P, which would pause a robot


def _next_keys() -> str | None:
    """None if there are none yet."""
    if sys.platform == "win32":
        import msvcrt

        time.sleep(POLL_SECONDS)
        return msvcrt.getwch() if msvcrt.kbhit() else None
    if has_keyboard() and not in_foreground():  # reading would suspend the whole process
        time.sleep(POLL_SECONDS)
        return None
    if not select.select([0], [], [], POLL_SECONDS)[0]:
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
        with around_suspension(restore, unbuffer):
            yield
    finally:
        restore()
