"""Act just before Ctrl-Z suspends the process, and just after it is continued."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Hook = Callable[[], object]

_hooks: list[tuple[Hook, Hook]] = []


@contextmanager
def around_suspension(before: Hook, after: Hook = lambda: None) -> Iterator[None]:
    """Hooks run in the order that they were added. A program's own handler is left in charge."""
    if (
        os.name != "posix"
        or threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGTSTP) not in (signal.SIG_DFL, _suspend)
    ):
        yield
        return
    _hooks.append((before, after))
    signal.signal(signal.SIGTSTP, _suspend)
    try:
        yield
    finally:
        _hooks.remove((before, after))
        if not _hooks:
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)


def _suspend(number: int, _frame: object) -> None:
    for before, _ in _hooks:
        before()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)  # returns when the process is continued
    signal.signal(number, _suspend)
    for _, after in _hooks:
        after()
