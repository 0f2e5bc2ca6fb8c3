"""Turn a signal into a request to stop, which the work honours where it is safe to."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from .errors import Interrupted

SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Shutdown:
    def __init__(self) -> None:
        self.signal_number: int | None = None
        self._listeners: list[Callable[[], object]] = []
        self._previous: dict[int, Any] = {}

    def request(self, signal_number: int, _frame: object = None) -> None:
        if self.signal_number is None:
            self.signal_number = signal_number
            for listener in self._listeners:
                listener()

    def check(self) -> None:
        if self.signal_number is not None:
            raise Interrupted(self.signal_number)

    @contextmanager
    def calling(self, listener: Callable[[], object]) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            self.check()
            yield
        finally:
            self._listeners.remove(listener)

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                # nohup's choice stands. A script's background job ignores SIGINT by accident.
                if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
                    self._previous[number] = signal.signal(number, self.request)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
