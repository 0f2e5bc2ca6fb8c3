"""The Khepera's exchanges: one request in flight, and never an old reply taken for a new one.

Replies carry no sequence number, but they come in order. So after any doubt the host asks a
question that no earlier one could be answered like, and all that precedes its answer is old.
"""

import asyncio
from collections import deque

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
from .errors import BadReply, Rebooted, Refused
from .wire import Wire

MARKERS = "BEHKO"  # they only read, and the shortest come first
MAX_QUEUED_LINES = 64


class Exchanges:
    def __init__(self, wire: Wire) -> None:
        self._wire, self._splitter = wire, LineSplitter()
        self._lines: deque[bytes] = deque(maxlen=MAX_QUEUED_LINES)
        self._rebooted = False  # until an exchange has reported it
        self._in_doubt = True
        # The letters of the last sure reply, and of all that was asked since: first, the greeting.
        self._may_come = {"B", "N"}
        wire.take()

    def doubt(self) -> None:
        """Resynchronise before the next exchange."""
        self._in_doubt = True

    async def exchange(self, request: Request) -> Reply:
        """Raises BadReply, Rebooted or LinkLost. After those, or cancelling, it is usable again."""
        data = request.encode()
        async with self._wire.turn:
            self._collect()
            # A doubled reply would pass for the answer to the same question asked again.
            repeated = request.letter in self._may_come and COMMANDS[request.letter].results
            if self._in_doubt or repeated or self._lines or self._splitter.pending:
                await self._resynchronise(request.letter)
            self._report_reboot()
            self._in_doubt = True
            reply = await self._ask(data, request.letter, patient=False)
            self._in_doubt = False
            return reply

    async def _resynchronise(self, next_letter: str) -> None:
        if set(MARKERS) <= self._may_come | {next_letter}:
            await self._wire.wait_for_quiet()
            self._may_come = set()
        self._forget()
        marker = next(m for m in MARKERS if m not in self._may_come and m != next_letter)
        await self._ask(Request(marker).encode(), marker, patient=True)

    def _forget(self) -> None:
        self._collect()
        while self._lines:
            self._parse(self._lines.popleft())
        self._splitter, self._in_doubt = LineSplitter(), True

    async def _ask(self, data: bytes, letter: str, patient: bool) -> Reply:
        """Other commands' replies are strays. A patient caller skips garbage and refusals too."""
        byte_count = (
            len(data) + COMMANDS[letter].longest_reply + patient * COMMANDS["N"].longest_reply
        )
        self._may_come.add(letter)
        wire = self._wire
        wire.send(data)
        try:
            async with asyncio.timeout(wire.slack_seconds + byte_count * BITS_PER_BYTE / wire.baud):
                while True:
                    message = self._parse(await self._next_line())
                    if isinstance(message, Reply) and message.letter == letter:
                        self._may_come = {letter}
                        wire.note_answer()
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
        self._rebooted |= isinstance(message, Restart)
        return message

    def _report_reboot(self) -> None:
        if self._rebooted:
            self._rebooted = False
            raise Rebooted("the robot rebooted")

    async def _next_line(self) -> bytes:
        self._collect()
        while not self._lines:
            await self._wire.more()
            self._collect()
        return self._lines.popleft()

    def _collect(self) -> None:
        self._lines.extend(self._splitter.feed(self._wire.take()))
