"""Find a robot on a port, keep talking to it, and leave it stopped whatever happens."""

import asyncio
import os
from contextlib import ExitStack, suppress
from typing import Any, Self

from ...protocol import BAUD_RATES, Reply, Request, name_relative, parse_reply
from ..base.suspend import around_suspension
from . import ports
from .errors import BadReply, LinkError, LinkLost, Rebooted, Refused, WrongRobot
from .exchange import SLACK_SECONDS, Link, Tap
from .guardian import Guardian

ATTEMPTS = 3
STOP_ATTEMPTS = 5
GREETING_SECONDS = 0.25
GREETINGS = 2  # the first may only finish a line that an earlier program left half sent
STOP = Request("D", (0, 0))

NO_ANSWER = (
    "Check the robot's power and mode switch, its baud rate, and that the cable is a straight one."
)


class Connection:
    """`port` is a device path or socket://HOST:PORT. Without `baud`, each rate is tried."""

    def __init__(
        self,
        port: str,
        baud: int | None = None,
        *,
        tap: Tap | None = None,
        opener: ports.Opener = ports.open_port,
        guarded: bool = os.name == "posix",
    ) -> None:
        self.port, self.baud = port, baud
        self.versions = "", ""  # of the BIOS and the protocol
        self.bad_replies = self.suspensions = 0
        self.restarts = 0  # times that the robot rebooted, or may have, zeroing its counters
        self.guardian = Guardian()
        self._tap, self._opener, self._guarded = tap, opener, guarded
        self._link = Link(min(BAUD_RATES))
        self._may_be_moving = False

    async def __aenter__(self) -> Self:
        try:
            await self._connect()
        except BaseException:
            await self._close()
            raise
        self._hooks = ExitStack()
        self._hooks.enter_context(around_suspension(self._suspending))
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self.stop()
        except LinkError as error:
            if self._may_be_moving:
                raise LinkLost(
                    f"could not stop the robot ({error}). If it is still driving, switch it off."
                ) from None
        finally:
            self._hooks.close()
            await self._close()

    async def reconnect(self) -> None:
        """One try at finding the robot again. On success it has been stopped."""
        if self._link.transport is None:
            await self.guardian.finish(dismiss=True)
            self.restarts += 1
            await self._connect()
        else:
            await self.stop()

    async def request(self, letter: str, *values: Any, attempts: int = ATTEMPTS) -> tuple[Any, ...]:
        """Any command by its letter, asked again after a bad reply.

        Raises ValueError for a value out of range, and Refused, Rebooted or LinkLost.
        """
        request = Request(letter, values)
        self._may_be_moving |= letter in "CDP" and request != STOP
        for attempts_left in reversed(range(attempts)):
            try:
                return (await self._link.exchange(request)).values
            except Rebooted:
                self.restarts += 1
                raise
            except BadReply as error:
                self.bad_replies += 1
                if not attempts_left:
                    raise (error if isinstance(error, Refused) else LinkLost(str(error))) from None
        raise ValueError("attempts must be at least 1")

    async def stop(self) -> None:
        """Return once the robot has confirmed that its motors are off."""
        self._link.send(STOP.encode())  # at once, since resynchronising may take a while
        for attempts_left in reversed(range(STOP_ATTEMPTS)):
            self._link.doubt()
            try:
                await self.request(STOP.letter, *STOP.values, attempts=1)
            except LinkError as error:
                if not attempts_left:
                    raise
                if not isinstance(error, Rebooted):
                    self._link.send(STOP.encode())  # the robot may hear us though we cannot hear it
            else:
                break
        self._may_be_moving = False
        self.guardian.rest()

    def _suspending(self) -> None:
        self.suspensions += 1
        self.guardian.stop_motors()

    async def _connect(self) -> None:
        on_socket = self.port.startswith(ports.SOCKET_SCHEME)
        rates = [self.baud] if self.baud else [min(BAUD_RATES)] if on_socket else list(BAUD_RATES)
        link = self._link = Link(rates[0], self._tap)
        await self._opener(self.port, rates[0], link)
        try:
            await self._identify(link, rates)
        except BaseException:
            await self._close()
            raise
        self.baud = self.baud if on_socket else link.baud
        if self._guarded and link.transport:
            await self.guardian.start(ports.descriptor(link.transport))
        await self.stop()  # an earlier program may have left it driving

    async def _identify(self, link: Link, rates: list[int]) -> None:
        """Ask only for readings: a relative would misread a speed."""
        loop = asyncio.get_running_loop()
        for baud in rates * GREETINGS:
            link.baud = baud
            if link.transport:
                ports.set_baud(link.transport, baud)
            asked = loop.time()
            heard = await link.overhear(b"B\n", GREETING_SECONDS)
            if not any(line[:2] == b"b," or line[:2] == b"z," for line in heard):
                continue
            # A network bridge may be slower than any adapter.
            link.slack_seconds = max(SLACK_SECONDS, 1.5 * (loop.time() - asked))
            for _ in range(ATTEMPTS):
                heard += await link.overhear(b"N\n", GREETING_SECONDS)
                heard += await link.overhear(b"?\n", GREETING_SECONDS)
                if relative := name_relative(heard):
                    raise WrongRobot(
                        f"the robot on {self.port} is a {relative}, which reads speeds "
                        "differently. khevo drives only the Khepera I and II, and has not moved it."
                    )
                replies = {r.letter: r for r in map(parse_reply, heard) if isinstance(r, Reply)}
                if {"B", "N"} <= replies.keys():
                    self.versions = replies["B"].values[0], replies["B"].values[1]
                    link.rebooted = False
                    return
                heard += await link.overhear(b"B\n", GREETING_SECONDS)
        tried = "" if self.port.startswith(ports.SOCKET_SCHEME) else f" at {_listed(rates)} baud"
        raise LinkLost(f"no Khepera answers on {self.port}{tried}. {NO_ANSWER}")

    async def _close(self) -> None:
        try:
            await self.guardian.finish(dismiss=not self._may_be_moving)
        finally:
            if self._link.transport:
                self._link.transport.abort()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._link.closed.wait(), 1)


def _listed(rates: list[int]) -> str:
    return ", ".join(map(str, sorted(rates)))
