"""One request in flight, and never an old reply taken for a new one.

Replies carry no sequence number, but they come in order. So after any doubt the link asks a
question that no earlier one could be answered like, and all that precedes its answer is old.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from ...protocol import (
    BITS_PER_BYTE,
    COMMANDS,
    Garbled,
    LineSplitter,
    Refusal,
    Reply,
    Request,
    Restart,
    parse_reply,
)
from .errors import BadReply, LinkLost, Rebooted, Refused

MARKERS = "BEHKO"  # they only read, and the shortest come first
SLACK_SECONDS = 0.04  # beyond the bytes' own time: two ticks of a USB adapter's timer, and a little
QUIET_SECONDS = 0.5  # after this, what was asked is taken for lost
MAX_DRAIN_SECONDS = 2.0
MAX_QUEUED_LINES = 64

Tap = Callable[[str, bytes], object]  # ">" for sent or "<" for received, and the bytes


class Link(asyncio.Protocol):
    def __init__(
        self, baud: int, tap: Tap | None = None, lost: Callable[[], object] = lambda: None
    ) -> None:
        self.baud, self.slack_seconds = baud, SLACK_SECONDS
        self.transport: asyncio.Transport | None = None
        self.closed = asyncio.Event()
        self.rebooted = False  # until an exchange has reported it
        self.answered_at = -math.inf  # by the loop's clock
        self.byte_count = 0  # both ways
        self._tap, self._lost, self._splitter = tap, lost, LineSplitter()
        self._lines: deque[bytes] = deque(maxlen=MAX_QUEUED_LINES)
        self._news, self._turn = asyncio.Event(), asyncio.Lock()
        self._in_doubt = True
        # The letters of the last sure reply, and of all that was asked since: first, the greeting.
        self._may_come = {"B", "N"}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.transport = None
        self._lost()
        self.closed.set()
        self._news.set()

    def data_received(self, data: bytes) -> None:
        if self._tap:
            self._tap("<", data)
        self.byte_count += len(data)
        self._lines.extend(self._splitter.feed(data))
        self._news.set()

    def doubt(self) -> None:
        """Resynchronise before the next exchange."""
        self._in_doubt = True

    async def exchange(self, request: Request) -> Reply:
        """Raises BadReply, Rebooted or LinkLost. After those, or cancelling, it is usable again."""
        data = request.encode()
        async with self._turn:
            # A doubled reply would pass for the answer to the same question asked again.
            repeated = request.letter in self._may_come and COMMANDS[request.letter].results
            if self._in_doubt or repeated or self._lines or self._splitter.pending:
                await self._resynchronise(request.letter)
            self._report_reboot()
            self._in_doubt = True
            reply = await self._ask(data, request.letter, patient=False)
            self._in_doubt = False
            return reply

    async def overhear(self, data: bytes, seconds: float) -> list[bytes]:
        """Send raw bytes, and return the lines up to the first answer or the time's end."""
        async with self._turn:
            self._forget()
            self.send(data)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    return [await self._next_line(), *self._lines]
            return []

    def send(self, data: bytes) -> None:
        if self.transport is None:
            raise LinkLost("the port has closed")
        if self._tap:
            self._tap(">", data)
        self.byte_count += len(data)
        self.transport.write(data)

    async def _resynchronise(self, next_letter: str) -> None:
        if set(MARKERS) <= self._may_come | {next_letter}:
            await self._drain()
            self._may_come = set()
        self._forget()
        marker = next(m for m in MARKERS if m not in self._may_come and m != next_letter)
        await self._ask(Request(marker).encode(), marker, patient=True)

    async def _drain(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_DRAIN_SECONDS):
                while True:
                    self._parse(await asyncio.wait_for(self._next_line(), QUIET_SECONDS))

    def _forget(self) -> None:
        while self._lines:
            self._parse(self._lines.popleft())
        self._splitter, self._in_doubt = LineSplitter(), True

    async def _ask(self, data: bytes, letter: str, patient: bool) -> Reply:
        """Other commands' replies are strays. A patient caller skips garbage and refusals too."""
        byte_count = (
            len(data) + COMMANDS[letter].longest_reply + patient * COMMANDS["N"].longest_reply
        )
        self._may_come.add(letter)
        self.send(data)
        try:
            async with asyncio.timeout(self.slack_seconds + byte_count * BITS_PER_BYTE / self.baud):
                while True:
                    message = self._parse(await self._next_line())
                    if isinstance(message, Reply) and message.letter == letter:
                        self._may_come = {letter}
                        self.answered_at = asyncio.get_running_loop().time()
                        return message
                    if not patient:
                        self._report_reboot()
                        if isinstance(message, Garbled):
                            raise BadReply(f"the reply to {letter} was garbled: {message.line!r}")
                        if isinstance(message, Refusal):
                            raise Refused(f"the robot refused {letter}: {message.text!r}")
        except TimeoutError:
            raise BadReply(f"no reply to {letter}") from None

    def _parse(self, line: bytes) -> Reply | Restart | Refusal | Garbled:
        message = parse_reply(line)
        self.rebooted |= isinstance(message, Restart)
        return message

    def _report_reboot(self) -> None:
        if self.rebooted:
            self.rebooted = False
            raise Rebooted("the robot rebooted")

    async def _next_line(self) -> bytes:
        while not self._lines:
            if self.transport is None:
                raise LinkLost("the port has closed")
            self._news.clear()
            await self._news.wait()
        return self._lines.popleft()
