"""A view that is there only to be looked at, until its user leaves."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue

from ..base.keyboard import reading_keys
from ..base.shutdown import Shutdown
from .screen import Line, Screen


def show_until_quit(
    screen: Screen,
    frame: Callable[[int, int], list[Line]],
    every_seconds: float,
    shutdown: Shutdown,
    press: Callable[[str], object] = lambda _: None,
) -> None:
    """Frames are drawn by a thread, so that Ctrl-Z can wait until one has let go of its file."""
    keys: SimpleQueue[str] = SimpleQueue()
    with (
        reading_keys(keys.put),
        ThreadPoolExecutor(1) as drawing,
        shutdown.calling(lambda: keys.put("")),
    ):
        while True:
            with suppress(OSError):  # the terminal has hung up, and its signal is on the way
                drawing.submit(screen.show, frame).result()
            with suppress(Empty):
                if (key := keys.get(timeout=every_seconds).lower()) == "q":
                    return
                press(key)
            shutdown.check()
