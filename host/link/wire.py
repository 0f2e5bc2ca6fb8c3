"""An open port: bytes out and bytes in, whatever the protocol."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from . import ports
from .errors import LinkLost

SLACK_SECONDS = 0.04  # beyond the bytes' own time: two ticks of a USB adapter's timer, and a little
QUIET_SECONDS = 0.5  # after this, what was asked is taken for lost
MAX_DRAIN_SECONDS = 2.0
CLOSING_SECONDS = 0.5
MAX_KEPT_BYTES = 32_768  # a Thymio describes itself in about 5,000

T = TypeVar("T")
Tap = Callable[[str, bytes], object]  # ">" for sent or "<" for received, and the bytes


class Wire(asyncio.Protocol):
    def __init__(self, baud: int, tap: Tap | None = None) -> None:
        self.baud, self.slack_seconds = baud, SLACK_SECONDS
        self.transport: asyncio.Transport | None = None
        self.on_close: Callable[[], object] = lambda: None
        self.turn = asyncio.Lock()  # held for an exchange
        self.answered_at = -math.inf  # by the loop's clock
        self.byte_count = 0  # both ways
        self.unread = b""
        self._leaving = False
        self._tap, self._news, self._closed = tap, asyncio.Event(), asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.transport = None
        self.on_close()
        self._closed.set()
        self._news.set()

    def data_received(self, data: bytes) -> None:
        self._note("<", data)
        self.unread = (self.unread + data)[-MAX_KEPT_BYTES:]
        self._news.set()

    def send(self, data: bytes) -> None:
        if self.transport is None or self._leaving:
            raise LinkLost("the port has closed")
        self._note(">", data)
        self.transport.write(data)

    def take(self) -> bytes:
        data, self.unread = self.unread, b""
        return data

    async def more(self) -> None:
        """Wait until more bytes have come."""
        if self.transport is None:
            raise LinkLost("the port has closed")
        self._news.clear()
        await self._news.wait()

    async def wait_for(self, find: Callable[[bytes], T | None], seconds: float) -> T | None:
        """What `find` first makes of the unread bytes, or None when the time is up."""
        try:
            async with asyncio.timeout(seconds):
                while (found := find(self.unread)) is None:
                    await self.more()
        except TimeoutError:
            return find(self.unread)  # on a busy computer, bytes and the time's end come together
        return found

    async def wait_for_quiet(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_DRAIN_SECONDS):
                while True:
                    # Python 3.11's wait_for loses a cancellation that comes with the bytes.
                    async with asyncio.timeout(QUIET_SECONDS):
                        await self.more()

    def note_answer(self) -> None:
        self.answered_at = asyncio.get_running_loop().time()

    def set_baud(self, baud: int) -> None:
        self.baud = baud
        if self.transport:
            ports.set_baud(self.transport, baud)

    async def close(self) -> None:
        """A socket's far end may hang up first. It has then read our last words, and is free for
        the next call: Aseba's playground can crash if that comes sooner.
        """
        self._leaving = True
        try:
            if self.transport and self.transport.can_write_eof():
                with suppress(OSError):
                    self.transport.write_eof()
                    await self._wait_until_closed()
        finally:
            if self.transport:
                self.transport.abort()
                await self._wait_until_closed()

    async def _wait_until_closed(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSING_SECONDS):
                await self._closed.wait()

    def _note(self, way: str, data: bytes) -> None:
        self.byte_count += len(data)
        if self._tap:
            self._tap(way, data)
