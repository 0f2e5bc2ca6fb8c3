"""What a long tethered job needs of the computer: to stay awake, log, and stop on a signal."""

import asyncio
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ..base.files import file_errors
from ..base.shutdown import LAST_SECONDS, Shutdown, abandon
from ..base.text import say
from ..link.wire import Tap

T = TypeVar("T")

# Each holds off sleep while `cat` runs, and `cat` ends with this process's pipe. systemd grants
# less to a remote login than to one at the desk, so a refusal is met by asking for less.
SYSTEMD = "systemd-inhibit", "--who=khevo", "--why=A robot is driving"
LID = "Closing the lid will put this computer to sleep; leave it open."
SLEEP = (
    "khevo may not keep this computer awake, as is usual over ssh. Turn off its automatic "
    "suspend, or start the run at its own desk."
)
SLEEP_INHIBITORS = (
    ([*SYSTEMD, "--what=sleep:idle:handle-lid-switch", "cat"], ""),
    ([*SYSTEMD, "--what=sleep:idle", "cat"], LID),
    ([*SYSTEMD, "--what=idle", "cat"], SLEEP),
    (["caffeinate", "-i", "cat"], LID),
)
INHIBITOR_SECONDS = 3.0
WINDOWS_CONTINUOUS, WINDOWS_SYSTEM_REQUIRED = 0x80000000, 1
THREAD_SWITCH_SECONDS = 0.0002  # the longest that a display or a write may keep the loop waiting


_usual_switch_seconds: list[float] = []  # the first is the program's own


def run_until_signalled(main: Coroutine[Any, Any, T], shutdown: Shutdown) -> T:
    """Run `main` on an event loop of its own. A signal cancels it, and then raises Interrupted."""

    async def guarded() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(main)

        def cancel() -> None:
            shutdown.heed()
            task.cancel()

        with shutdown.calling(lambda: loop.call_soon_threadsafe(cancel)):
            try:
                return await task
            except asyncio.CancelledError:
                shutdown.check()
                raise

    def run() -> T:
        # Given a factory, it leaves the thread's current loop as it was.
        with _switching_quickly(), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(guarded())

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _in_another_thread(run, shutdown)  # as in a notebook: a thread has only one loop
    return run()


def _in_another_thread(run: Callable[[], T], shutdown: Shutdown) -> T:
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(run())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=work, name="robot", daemon=True)
    thread.start()
    try:
        while not outcome.done():
            wait([outcome], 0.1)  # on Windows, no signal breaks off a wait
    finally:
        if not outcome.done():  # the robot must not drive on behind the caller's back
            if shutdown.signal_number:
                abandon(thread.ident or 0)
            shutdown.request(signal.SIGINT)
            wait([outcome], LAST_SECONDS)
    return outcome.result()


@contextmanager
def _switching_quickly() -> Iterator[None]:
    """Several threads may each be driving a robot, and the last to finish puts it back."""
    _usual_switch_seconds.append(sys.getswitchinterval())
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(_usual_switch_seconds.pop())


@contextmanager
def staying_awake() -> Iterator[None]:
    """Hold off sleep, or say why that cannot be done."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            from ctypes import windll

            set_state = windll.kernel32.SetThreadExecutionState
            usual = set_state(WINDOWS_CONTINUOUS | WINDOWS_SYSTEM_REQUIRED)
            stack.callback(set_state, WINDOWS_CONTINUOUS | usual)
        elif warning := _inhibit_sleep(stack):
            say(warning)
        yield


def _inhibit_sleep(stack: ExitStack) -> str:
    """Returns a warning of whatever may still put the computer to sleep."""
    warning = ""
    for command, shortfall in SLEEP_INHIBITORS:
        if not shutil.which(command[0]):
            continue
        pipe = subprocess.PIPE
        inhibitor = stack.enter_context(
            subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        )
        stack.callback(inhibitor.kill)  # a forked child may be keeping its pipe open
        assert inhibitor.stdin and inhibitor.stdout and inhibitor.stderr
        with suppress(BrokenPipeError):
            inhibitor.stdin.write(b".")  # `cat` sends it back once the request is granted
        undecided = not select.select([inhibitor.stdout], [], [], INHIBITOR_SECONDS)[0]
        if undecided or inhibitor.stdout.read(1):
            return shortfall
        if b"connect to" in inhibitor.stderr.read():  # systemd is not running, as in a container
            return ""
        warning = SLEEP
    return warning


@contextmanager
def wire_log(path: Path | None) -> Iterator[Tap | None]:
    """Append the timed raw traffic to a file, from a thread so that the loop never waits."""
    if path is None:
        yield None
        return
    with file_errors(path, "write"):
        file = path.open("ab", buffering=0)
    began = time.monotonic()

    def write(line: str) -> None:
        with suppress(OSError):  # a full disk is for the run file to report
            file.write(line.encode())

    with file, ThreadPoolExecutor(1) as writer:
        write(f"# {time.strftime('%Y-%m-%d %H:%M:%S')}: seconds, > sent or < received, bytes\n")
        yield lambda way, data: writer.submit(
            write, f"{time.monotonic() - began:.4f} {way} {data!r}\n"
        )
