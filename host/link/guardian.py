"""The host's side of the guardian process. POSIX only; elsewhere it does nothing."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress

from . import guardian_process
from .guardian_process import BEAT, DISMISS, REST, STOP


class Guardian:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    async def start(self, port_descriptor: int) -> None:
        self._process = process = subprocess.Popen(
            [sys.executable, "-I", "-S", guardian_process.__file__, str(port_descriptor)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=[port_descriptor],
            start_new_session=True,  # out of reach of whatever ends the host's process group
        )
        assert process.stdin and process.stdout
        os.set_blocking(process.stdin.fileno(), False)
        with process.stdout:
            await asyncio.to_thread(process.stdout.read, 1)

    def beat(self) -> None:
        """Stop the motors unless another beat, or `rest`, comes within a quarter of a second."""
        self._order(BEAT)

    def rest(self) -> None:
        self._order(REST)

    def stop_motors(self) -> None:
        """Safe from a signal handler."""
        self._order(STOP)

    async def finish(self, *, dismiss: bool) -> None:
        """Unless dismissed, it tries for two more seconds to stop the motors."""
        if dismiss:
            self._order(DISMISS)
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
            await asyncio.to_thread(process.wait)  # it holds the port's lock until then

    def _order(self, order: bytes) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.write(order)
