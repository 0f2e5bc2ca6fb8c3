"""An event loop whose clock jumps to the next timer, so that hours on the wire take seconds."""

import asyncio
import selectors
import socket
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, TypeVarTuple

from .cable import Cable
from .tcp_server import serve_stream

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class _JumpingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        ready = super().select(None if timeout is None else 0)
        if not ready and timeout:
            self.now += timeout
        return ready


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    """Both ends of a connection must be on this loop, and its delivery must be immediate."""

    def __init__(self) -> None:
        self._clock = _JumpingSelector()
        super().__init__(self._clock)

    def time(self) -> float:
        return self._clock.now

    def run_in_executor(
        self, executor: Any, func: Callable[[*Ts], T], *args: *Ts
    ) -> asyncio.Future[T]:
        """Run it now, so that work in a thread takes no time either."""
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future


def run_in_virtual_time(main: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        return runner.run(main)


class SocketPairPort:
    """An opener for a driver, which connects it to a cable on the same loop."""

    def __init__(self, cable: Cable) -> None:
        self.cable = cable
        self._serving: asyncio.Task[None] | None = None

    async def __call__(self, _port: str, _baud: int, protocol: asyncio.Protocol) -> None:
        if self._serving:  # the last connection must let go of the cable first
            self._serving.cancel()
            await asyncio.wait([self._serving])
        robot_end, host_end = socket.socketpair()
        streams = await asyncio.open_connection(sock=robot_end)
        self._serving = asyncio.create_task(serve_stream(self.cable, *streams))
        await asyncio.get_running_loop().create_connection(lambda: protocol, sock=host_end)
