"""What a long tethered job needs of the computer: to stay awake, log, and stop on a signal."""

import asyncio
import shutil
import subprocess
import sys
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ..base.files import file_errors
from ..base.shutdown import Shutdown
from ..link.exchange import Tap

T = TypeVar("T")

# Each holds off sleep while `cat` runs, and `cat` ends with this process's pipe.
SLEEP_INHIBITORS = (
    ["systemd-inhibit", "--what=sleep:idle", "--who=khevo", "--why=A robot is driving", "cat"],
    ["caffeinate", "-i", "cat"],
)
WINDOWS_CONTINUOUS, WINDOWS_SYSTEM_REQUIRED = 0x80000000, 1
THREAD_SWITCH_SECONDS = 0.0002  # the longest that a display or a write may keep the loop waiting


def run_until_signalled(main: Coroutine[Any, Any, T], shutdown: Shutdown) -> T:
    """Run `main`. A signal cancels it, and then raises Interrupted."""

    async def guarded() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(main)
        with shutdown.calling(lambda: loop.call_soon_threadsafe(task.cancel)):
            try:
                return await task
            except asyncio.CancelledError:
                shutdown.check()
                raise

    usual_seconds = sys.getswitchinterval()
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    try:
        return asyncio.run(guarded())
    finally:
        sys.setswitchinterval(usual_seconds)


@contextmanager
def staying_awake() -> Iterator[None]:
    if sys.platform == "win32":
        from ctypes import windll

        windll.kernel32.SetThreadExecutionState(WINDOWS_CONTINUOUS | WINDOWS_SYSTEM_REQUIRED)
        try:
            yield
        finally:
            windll.kernel32.SetThreadExecutionState(WINDOWS_CONTINUOUS)
    elif command := next((words for words in SLEEP_INHIBITORS if shutil.which(words[0])), None):
        silent = subprocess.DEVNULL
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True
        ):
            yield
    else:
        yield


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
