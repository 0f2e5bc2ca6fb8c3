"""The driver for whichever robot is on a port."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from . import ports
from .driver import Driver
from .epuck import EPuck
from .finding import Port
from .khepera import Khepera
from .thymio import Thymio
from .wire import Tap

DRIVERS: dict[str, type[Driver]] = {driver.name: driver for driver in (Khepera, EPuck, Thymio)}


async def identify(port: str, baud: int | None = None) -> type[Driver]:
    """Which kind of robot is there. Nothing in it is changed, and it is not even stopped."""
    wire, identity = await Port(port).find(baud)
    await wire.close()
    return DRIVERS[identity.name]


@asynccontextmanager
async def connect(
    port: str | os.PathLike[str],
    baud: int | None = None,
    *,
    tap: Tap | None = None,
    opener: ports.Opener = ports.open_port,
    guarded: bool = True,
    accept: Callable[[type[Driver]], object] = lambda _: None,
) -> AsyncIterator[Driver]:
    """A Khepera, an EPuck or a Thymio, stopped. Leaving the block stops it again.

        async with connect("/dev/ttyACM0") as robot:
            print(robot.name, await robot.read_proximity())

    `accept` may raise to refuse the robot, before anything in it has been changed.
    """
    wire, identity = await Port(os.fspath(port), tap, opener).find(baud)
    try:
        accept(driver := DRIVERS[identity.name])
    except BaseException:
        await wire.close()
        raise
    found = wire, identity
    async with driver(port, baud, tap=tap, opener=opener, guarded=guarded, found=found) as robot:
        yield robot
