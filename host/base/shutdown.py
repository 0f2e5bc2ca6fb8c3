"""Turn a signal into a request to stop, and insist if the work does not honour it.

Work calls `check` where it is safe to stop. Stuck work, such as a user's endless loop, never does,
so a watching thread takes further steps:

1. After PATIENCE_SECONDS it raises Abandoned in the main thread, and in any `users_code`.
2. That cannot reach compiled code. After LAST_SECONDS it runs the `before_cut_off` hooks, and ends
   the process; the guardian stops the robot. A user's own process is ended only by a signal that
   would have ended it anyway.
3. Compiled code that holds the GIL halts this thread too. For that there is `backstop.py`.
"""

import ctypes
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self

from .errors import Abandoned, Interrupted
from .text import say

if TYPE_CHECKING:
    from subprocess import Popen

NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"  # the last is Windows' Ctrl-Break
SIGNALS = [getattr(signal, name) for name in NAMES if hasattr(signal, name)]
PATIENCE_SECONDS = 2.0
LAST_SECONDS = 3.0
TIDYING_SECONDS = 15.0  # more, for work that is stopping: a lost robot may be dialled again
HOOK_SECONDS = 5.0

_active: list["Shutdown"] = []
_hooks: list[Callable[[], object]] = []
_in_users_code: list[int] = []  # threads
_process_is_ours = False


def own_the_process() -> None:
    """For the command: any signal may end this process, since nobody else has work in it."""
    global _process_is_ours
    _process_is_ours = True


def check_signals() -> None:
    """Raise Interrupted if a stop was asked for: for a wait that has no Shutdown at hand."""
    for shutdown in list(_active):
        shutdown.check()


@contextmanager
def before_cut_off(hook: Callable[[], object]) -> Iterator[None]:
    """Have `hook` called, from another thread, should the process end without unwinding."""
    _hooks.append(hook)
    try:
        yield
    finally:
        _hooks.remove(hook)


@contextmanager
def users_code() -> Iterator[None]:
    """Put this around a call, on any thread, that may never return."""
    for shutdown in list(_active):
        shutdown.start_backstop()
    _in_users_code.append(thread := threading.get_ident())
    try:
        yield
    finally:
        _in_users_code.remove(thread)


def abandon(thread: int) -> None:
    """Raise Abandoned in that thread, when it next runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Abandoned))


class Shutdown:
    """Leaving its block raises Interrupted if a signal came, so that none is ever swallowed."""

    def __init__(self) -> None:
        self.signal_number: int | None = None
        self._listeners: list[Callable[[], object]] = []
        self._previous: dict[int, Any] = {}
        self._requested, self._left = threading.Lock(), threading.Event()
        self._heeded = self._insisting = False
        self._backstop_lock = threading.Lock()
        self._backstop: Popen[bytes] | None = None

    def request(self, signal_number: int) -> None:
        """Safe from any thread, and from a signal handler."""
        if self._requested.acquire(blocking=False):
            self.signal_number = signal_number
            for listener in list(self._listeners):
                listener()
            if self._previous:
                with suppress(OSError):
                    self._bell.send(b"\0")

    def heed(self) -> None:
        """Say that the work has begun to stop, and should be left to tidy up."""
        self._heeded = True

    def check(self) -> None:
        if self.signal_number is not None:
            self.heed()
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
            # Python's handlers wait for the main thread, but this socket hears of a signal at once.
            self._ear, self._bell = socket.socketpair()
            self._ear.setblocking(True)
            self._bell.setblocking(False)
            self._previous_bell = signal.set_wakeup_fd(
                self._bell.fileno(), warn_on_full_buffer=False
            )
            for number in SIGNALS:
                handler = signal.getsignal(number)
                # nohup's choice stands. A script's background job ignores SIGINT by accident.
                if handler is not None and (number == signal.SIGINT or handler != signal.SIG_IGN):
                    self._previous[number] = signal.signal(number, self._handle)
            self._watcher = threading.Thread(target=self._watch, name="signals", daemon=True)
            self._watcher.start()
        _active.append(self)
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.heed()
        self._left.set()
        if self in _active:  # and not in a forked child
            _active.remove(self)
            if hasattr(self, "_watcher"):
                self._restore_handlers()
                self._bell.close()
                with suppress(OSError):  # a forked child may keep the other end open
                    self._ear.shutdown(socket.SHUT_RD)
                self._watcher.join()
                self._ear.close()
            if self._backstop:
                self._backstop.kill()
                self._backstop.wait()
        if self.signal_number is not None and (error is None or isinstance(error, Abandoned)):
            raise Interrupted(self.signal_number) from None

    def start_backstop(self) -> None:
        with self._backstop_lock:
            if self._backstop is None and os.name == "posix" and (fatal := self._fatal_signals()):
                from .backstop import start

                with suppress(OSError):  # the work can do without it
                    self._backstop = start(self._ear, fatal)

    def _fatal_signals(self) -> list[int]:
        return [n for n, was in self._previous.items() if _process_is_ours or was == signal.SIG_DFL]

    def _restore_handlers(self) -> None:
        signal.set_wakeup_fd(self._previous_bell)
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _handle(self, signal_number: int, _frame: object) -> None:
        self.request(signal_number)
        if self._insisting and not self._heeded:
            raise Abandoned

    def _watch(self) -> None:
        insisting = threading.Thread(target=self._insist, name="insisting", daemon=True)
        with suppress(OSError):
            # Peeking leaves the number for the backstop to see, until this thread has the GIL.
            while self._ear.recv(1, socket.MSG_PEEK):
                rung = self._ear.recv(1)
                if rung[0] in self._previous:
                    self.request(rung[0])
                elif rung[0] and self._previous_bell >= 0:  # for the user's own event loop
                    with suppress(OSError):
                        os.write(self._previous_bell, rung)
                if self.signal_number is not None and not insisting.ident:
                    insisting.start()

    def _insist(self) -> None:
        if self._left.wait(PATIENCE_SECONDS):
            return
        main = threading.main_thread().ident or 0
        for thread in set(_in_users_code) - {main}:
            abandon(thread)
        if not self._heeded:
            self._insisting = True
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGINT)
            else:
                signal.pthread_kill(main, signal.SIGINT)  # it also breaks off a wait
        if self._left.wait(LAST_SECONDS) or (self._heeded and self._left.wait(TIDYING_SECONDS)):
            return
        if self.signal_number and (_process_is_ours or self.signal_number in self._fatal_signals()):
            _cut_off(128 + self.signal_number)


def _cut_off(exit_status: int) -> None:
    def farewell() -> None:
        say("khevo: Interrupted. The work would not stop, and was cut off.")

    for hook in (*reversed(_hooks), farewell):
        thread = threading.Thread(target=hook, daemon=True)  # it may be stuck too
        thread.start()
        thread.join(HOOK_SECONDS)
    os._exit(exit_status)


# A forked child, such as a process pool's, must die of its own signals, and not pass them on to us.
_forking = threading.local()


def _hold_signals() -> None:
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS if _active else [])


def _release_signals() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _disown() -> None:
    while _active:
        if (shutdown := _active.pop())._previous:
            shutdown._restore_handlers()
    _release_signals()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold_signals, after_in_parent=_release_signals, after_in_child=_disown
    )
