"""Find a robot on a port, keep talking to it, and leave it stopped whatever happens."""

import asyncio
import os
from contextlib import ExitStack, suppress
from typing import Any, Self

from ...protocol import BAUD_RATES, USB_NAMES, Request
from ..base.suspend import around_suspension
from . import ports
from .errors import BadReply, LinkError, LinkLost, PortError, Rebooted, Refused, WrongRobot
from .exchange import Link, Tap
from .greeting import ANSWER_SECONDS, greet, wrong_robot
from .guardian import Guardian
from .rivals import rival

ATTEMPTS = 3
STOP_ATTEMPTS = 5
REOPEN_SECONDS = 5.0  # with no good reply: a bridge or an adapter can hang without closing
STOP = Request("D", (0, 0))

NO_ANSWER = (
    "Check the robot's power and mode switch, its baud rate, that the cable is a straight one, "
    "and whether another program is reading the port."
)


class Connection:
    """`port` is a device path or socket://HOST:PORT. Without `baud`, each rate is tried."""

    def __init__(
        self,
        port: str | os.PathLike[str],
        baud: int | None = None,
        *,
        tap: Tap | None = None,
        opener: ports.Opener = ports.open_port,
        guarded: bool = True,
    ) -> None:
        self.port, self.baud = os.fspath(port), baud
        self.versions = "", ""  # of the BIOS and the protocol
        self.bad_replies = self.suspensions = 0
        self.restarts = 0  # times that the robot rebooted, or may have, zeroing its counters
        self.guardian = Guardian()
        self._tap, self._opener, self._guarded = tap, opener, guarded
        self._link = Link(min(BAUD_RATES))
        self._may_be_moving = False

    @property
    def byte_count(self) -> int:
        """Sent and received since the port was last opened."""
        return self._link.byte_count

    async def __aenter__(self) -> Self:
        await self._connect()
        self._hooks = ExitStack()
        self._hooks.enter_context(around_suspension(self._suspending))
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self.stop()
        except LinkError as error:
            if self._may_be_moving:
                with suppress(LinkError, PortError):
                    await self._reopen()
            if self._may_be_moving:
                raise LinkLost(
                    f"could not stop the robot ({error}). If it is still driving, switch it off."
                ) from None
        finally:
            self._hooks.close()
            await self._close()

    async def reconnect(self) -> None:
        """One try at finding the robot again. On success it has been stopped.

        Raises only LinkError or PortError, and either is worth waiting out.
        """
        try:
            await self.stop()
        except LinkError:
            silence_seconds = asyncio.get_running_loop().time() - self._link.answered_at
            if self._link.transport and silence_seconds < REOPEN_SECONDS:
                raise
            await self._reopen()

    async def request(self, letter: str, *values: Any, attempts: int = ATTEMPTS) -> tuple[Any, ...]:
        """Any command by its letter, asked again after a bad reply.

        Raises ValueError for a value out of range, and Refused, Rebooted or LinkLost.
        """
        request = Request(letter, values)
        if letter in "CDP" and request != STOP:
            self._may_be_moving = True
            try:
                await self.guardian.revive()
            except PortError as error:
                raise LinkLost(str(error)) from None
        for attempts_left in reversed(range(attempts)):
            try:
                return (await self._link.exchange(request)).values
            except Rebooted:
                self.restarts += 1
                raise
            except BadReply as error:
                self.bad_replies += 1
                if not attempts_left:
                    raise (error if isinstance(error, Refused) else self._lost(error)) from None
            except LinkLost as error:
                raise self._lost(error) from None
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

    def _port_closed(self) -> None:
        """At once: while anything holds an unplugged adapter, it comes back under a new name."""
        self.guardian.release(dismiss=not self._may_be_moving)

    def _lost(self, trouble: object, advice: str = "") -> LinkLost:
        if other := rival(self.port, [self.guardian.process_id]):
            advice = f"Another program ({other}) has the port open; close that one first."
        return LinkLost(f"{trouble}. {advice}" if advice else str(trouble))

    async def _reopen(self) -> None:
        await self.guardian.finish(dismiss=True)
        await self._close()
        self.restarts += 1
        try:
            await self._connect()
        except WrongRobot as error:  # another device may have the port's name for a while
            raise LinkLost(str(error)) from None

    async def _connect(self) -> None:
        on_socket = self.port.startswith(ports.SOCKET_SCHEME)
        rates = [self.baud] if self.baud else [min(BAUD_RATES)] if on_socket else list(BAUD_RATES)
        if name := USB_NAMES.get(ports.usb_id(self.port)):
            raise wrong_robot(self.port, name)
        link = self._link = Link(rates[0], self._tap, self._port_closed)
        try:
            await self._opener(self.port, rates[0], link)
            await self._identify(link, rates, "" if on_socket else f" at {_listed(rates)} baud")
            self.baud = self.baud if on_socket else link.baud
            if self._guarded and link.transport:
                await self.guardian.start(ports.descriptor(link.transport))
            await self.stop()  # an earlier program may have left it driving
        except BaseException:
            await self._close()
            raise

    async def _identify(self, link: Link, rates: list[int], tried: str) -> None:
        try:
            if self._may_be_moving:  # it may hear us though we cannot hear it
                await link.overhear(b"\n" + STOP.encode(), ANSWER_SECONDS)
            versions = await greet(link, self.port, rates)
        except LinkLost:
            raise self._lost(
                f"{self.port} closed as soon as it was opened",
                "It was unplugged, or another program is using it.",
            ) from None
        if versions is None:
            raise self._lost(f"no Khepera answers on {self.port}{tried}", NO_ANSWER)
        self.versions = versions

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
