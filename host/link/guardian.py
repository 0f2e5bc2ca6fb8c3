"""The host's side of the guardian process."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from . import guardian_process
from .errors import PortError
from .guardian_process import BEAT, DISMISS, LEAVE, REST, STOP

LEAVING_SECONDS = 5.0  # it needs two at most, unless it has been suspended

_port_descriptors: set[int] = set()


def _let_go_of_ports() -> None:
    """A forked child would keep a port locked, and an unplugged adapter's name taken."""
    for descriptor in _port_descriptors:
        with open(os.devnull, "r+b") as nothing:  # noqa: PTH123 (a name, and no path)
            os.dup2(nothing.fileno(), descriptor, inheritable=False)
    _port_descriptors.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go_of_ports)


def _apart_with(port_descriptor: int) -> dict[str, Any]:
    """Popen's options to share the port, out of reach of what ends the host's group or console."""
    if sys.platform == "win32":
        os.set_handle_inheritable(port_descriptor, True)
        return {
            "startupinfo": subprocess.STARTUPINFO(
                lpAttributeList={"handle_list": [port_descriptor]}
            ),
            "creationflags": subprocess.CREATE_NO_WINDOW,
        }
    return {"pass_fds": [port_descriptor], "start_new_session": True}


class StopOrder(NamedTuple):
    request: bytes  # stops the motors, whatever was sent before it
    confirmation: bytes  # is in the robot's answer


class Guardian:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._port_descriptor, self._host_id = -1, os.getpid()

    @property
    def process_id(self) -> int | None:
        return self._process.pid if self._process else None

    async def start(self, port_descriptor: int, stop: StopOrder) -> None:
        self._port_descriptor, self._stop, self._host_id = port_descriptor, stop, os.getpid()
        arguments = str(port_descriptor), stop.request.hex(), stop.confirmation.hex()
        _port_descriptors.add(port_descriptor)
        try:
            self._process = process = subprocess.Popen(
                [sys.executable, "-I", "-S", guardian_process.__file__, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                **_apart_with(port_descriptor),
            )
        except OSError as error:
            raise PortError(
                f"cannot start the process that guards the robot: {error.strerror}"
            ) from None
        assert process.stdin and process.stdout
        if sys.platform != "win32":  # a suspended guardian must not hold up the host
            os.set_blocking(process.stdin.fileno(), False)
        with process.stdout:
            await asyncio.to_thread(process.stdout.read, 1)

    async def revive(self) -> None:
        """Start it again if something has killed it."""
        process = self._process
        if process and process.stdin and not process.stdin.closed and process.poll() is not None:
            await self.start(self._port_descriptor, self._stop)
            process.stdin.close()

    def beat(self) -> None:
        """Stop the motors unless another beat, or `rest`, comes within a quarter of a second."""
        self._order(BEAT)

    def rest(self) -> None:
        self._order(REST)

    def stop_motors(self) -> None:
        """Safe from a signal handler."""
        self._order(STOP)

    def release(self, *, dismiss: bool) -> None:
        """Have it let go of the port. Unless dismissed, it first tries to stop the motors."""
        self._order(DISMISS if dismiss else LEAVE)
        _port_descriptors.discard(self._port_descriptor)
        self._port_descriptor = -1
        if self._process and self._process.stdin:
            self._process.stdin.close()

    async def finish(self, *, dismiss: bool) -> None:
        """Release it, and wait: it holds the port's lock until it has gone."""
        self.release(dismiss=dismiss)
        if process := self._process:
            try:
                await asyncio.to_thread(process.wait, LEAVING_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            self._process = None

    def _order(self, order: bytes) -> None:
        pipe = self._process.stdin if self._process else None
        if pipe and not pipe.closed and os.getpid() == self._host_id:  # and not a forked child
            with suppress(OSError):
                pipe.write(order)
