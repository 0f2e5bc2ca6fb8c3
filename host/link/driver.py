"""What all robots on a port have in common: keep talking, and end stopped whatever happens."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from contextlib import ExitStack, suppress
from typing import ClassVar, NamedTuple, Self, TypeVar

from ..base.suspend import around_suspension
from . import ports
from .errors import BadReply, LinkError, LinkLost, PortError, Rebooted, Refused, WrongRobot
from .finding import Port
from .greeting import Identity
from .guardian import Guardian, StopOrder
from .wire import Tap, Wire

ATTEMPTS = 3
STOP_ATTEMPTS = 5
REOPEN_SECONDS = 5.0  # with no good reply: a bridge or an adapter can hang without closing
LED_ACTIONS = "off", "on", "toggle"

T = TypeVar("T")
Groups = dict[str, tuple[int, ...]]  # readings, by the name of their group


class Wheels(NamedTuple):
    left: int
    right: int


class Driver(ABC):
    """One kind of robot's protocol, behind the few things that the control loop needs.

    `port` is a device path or socket://HOST:PORT. Entering the block identifies the robot and
    stops it. Leaving it stops the motors, and so does the death of the process.
    """

    name: ClassVar[str]
    protocol: ClassVar[str]  # as a profile names it
    groups: ClassVar[tuple[str, ...]]  # that `read` can give
    infrared_count: ClassVar[int]
    speed_limit: ClassVar[int]
    cure_for_slowness: ClassVar[str]
    _stop_order: StopOrder

    def __init__(
        self,
        port: str | os.PathLike[str],
        baud: int | None = None,
        *,
        tap: Tap | None = None,
        opener: ports.Opener = ports.open_port,
        guarded: bool = True,
        found: tuple[Wire, Identity] | None = None,
    ) -> None:
        self.port, self.baud = os.fspath(port), baud
        self.firmware = ""  # as the robot describes it
        self.bad_replies = self.suspensions = 0
        self.restarts = 0  # times that the robot rebooted, or may have, zeroing its counters
        self.read_at: dict[str, float] = {}  # when each group was last asked for
        self.guardian = Guardian()
        self._port, self._guarded, self._found = Port(self.port, tap, opener), guarded, found
        self._wire = Wire(0)
        self._may_be_moving = False

    @abstractmethod
    async def read(self, groups: Collection[str]) -> Groups:
        """Readings, in as few exchanges as the protocol allows."""

    @abstractmethod
    async def set_speeds(self, left: int, right: int) -> None:
        """Return once the robot has confirmed them."""

    async def command(self, left: int, right: int) -> None:
        """Set the speeds within a control step. It may be left to the next `read` to confirm."""
        await self.set_speeds(left, right)

    @abstractmethod
    async def measure_step_seconds(self, groups: Collection[str], count: int) -> float:
        """How long `read` and `command` take on this link, when their messages are longest."""

    @abstractmethod
    async def _meet(self, identity: Identity) -> None:
        """Learn what is needed of the robot that was just found on the wire."""

    @abstractmethod
    async def _confirm_stop(self) -> None:
        """One try at stopping it, which trusts no earlier exchange."""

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

    async def read_proximity(self) -> tuple[int, ...]:
        """Larger when nearer."""
        return (await self.read(["proximity"]))["proximity"]

    async def read_speeds(self) -> Wheels:
        return Wheels(*(await self.read(["speed"]))["speed"])

    async def reconnect(self) -> None:
        """One try at finding the robot again. On success it has been stopped.

        Raises only LinkError or PortError, and either is worth waiting out.
        """
        try:
            await self.stop()
        except LinkError:
            silence_seconds = asyncio.get_running_loop().time() - self._wire.answered_at
            if self._wire.transport and silence_seconds < REOPEN_SECONDS:
                raise
            await self._reopen()

    async def stop(self) -> None:
        """Return once the robot has confirmed that its motors are off."""
        self._wire.send(self._stop_order.request)  # at once, since resynchronising takes a while
        for attempts_left in reversed(range(STOP_ATTEMPTS)):
            try:
                await self._confirm_stop()
            except LinkError as error:
                if not attempts_left:
                    raise
                if not isinstance(error, Rebooted):  # it may hear us though we cannot hear it
                    self._wire.send(self._stop_order.request)
            else:
                break
        self._may_be_moving = False
        self.guardian.rest()

    async def _insist(self, exchange: Callable[[], Awaitable[T]], attempts: int = ATTEMPTS) -> T:
        """Do it again after a bad reply. Raises Refused, Rebooted or LinkLost."""
        for attempts_left in reversed(range(attempts)):
            try:
                return await exchange()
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

    @staticmethod
    def _led_action(action: str) -> tuple[int, int]:
        """Its number, and how often it may be tried: a second toggle would undo the first."""
        if action not in LED_ACTIONS:
            raise ValueError(f"an LED's action is one of {', '.join(LED_ACTIONS)}, not {action!r}")
        return LED_ACTIONS.index(action), 1 if action == "toggle" else ATTEMPTS

    def _require_groups(self, groups: Collection[str]) -> None:
        if lacking := set(groups) - set(self.groups):
            raise ValueError(f"the {self.name} has no {', '.join(sorted(lacking))} readings")

    async def _prepare_to_move(self) -> None:
        self._may_be_moving = True
        try:
            await self.guardian.revive()
        except PortError as error:
            raise LinkLost(str(error)) from None

    def _suspending(self) -> None:
        self.suspensions += 1
        self.guardian.stop_motors()

    def _port_closed(self) -> None:
        """At once: while anything holds an unplugged adapter, it comes back under a new name."""
        self.guardian.release(dismiss=not self._may_be_moving)

    def _lost(self, trouble: object) -> LinkLost:
        return self._port.lost(trouble, guardian_id=self.guardian.process_id)

    async def _reopen(self) -> None:
        await self.guardian.finish(dismiss=True)
        await self._close()
        self.restarts += 1
        try:
            await self._connect()
        except WrongRobot as error:  # another device may have the port's name for a while
            raise LinkLost(str(error)) from None

    async def _connect(self) -> None:
        found, self._found = self._found, None
        stop_bytes = self._stop_order.request if self._may_be_moving else b""
        wire, identity = found or await self._port.find(self.baud, (self.name,), stop_bytes)
        self._wire, wire.on_close = wire, self._port_closed
        try:
            self.baud = self.baud if self._port.is_socket else wire.baud
            try:
                await self._meet(identity)
            except BaseException:  # it may be driving, and would be left so
                with suppress(LinkLost):
                    wire.send(self._stop_order.request)
                raise
            if self._guarded and wire.transport:
                await self.guardian.start(ports.descriptor(wire.transport), self._stop_order)
            await self.stop()  # an earlier program may have left it driving
        except BaseException:
            await self._close()
            raise

    async def _close(self) -> None:
        try:
            await self.guardian.finish(dismiss=not self._may_be_moving)
        finally:
            await self._wire.close()
