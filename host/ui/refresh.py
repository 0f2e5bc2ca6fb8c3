"""Refresh a display from its own thread, so that a slow terminal never holds up the work."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..base.shutdown import Shutdown

REFRESH_SECONDS = 0.5
CPU_SHARE = 0.02  # a costly frame makes the next one wait
SIGPIPE = getattr(signal, "SIGPIPE", 13)


def has_screen() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


@contextmanager
def refreshing(
    refresh: Callable[[], object],
    shutdown: Shutdown,
    cpu_share: float = CPU_SHARE,
    every_seconds: float = REFRESH_SECONDS,
) -> Iterator[None]:
    """The first refresh comes after a while, so a short job never flashes a view."""
    done = threading.Event()
    failure: Exception | None = None

    def keep_refreshing() -> None:
        nonlocal failure
        cost_seconds = 0.0
        while not done.wait(max(every_seconds, cost_seconds / cpu_share)):
            began = time.thread_time()
            try:
                refresh()
                failure = None
            except BrokenPipeError:
                shutdown.request(SIGPIPE)
                return
            except OSError:  # a full log ends no work, and a lost terminal's hang-up decides
                return
            except Exception as error:  # the work matters more, and its file may come back
                failure = error
            cost_seconds = time.thread_time() - began

    thread = threading.Thread(target=keep_refreshing, name="display", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    if failure:
        raise failure
