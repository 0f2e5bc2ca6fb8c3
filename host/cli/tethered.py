"""What every command that drives a robot sets up around its work."""

import asyncio
from argparse import Namespace
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ..experiments import Experiment
from ..link import Khepera
from ..shutdown import Shutdown
from ..tether import Attendant, Rig, run_until_signalled, staying_awake, wire_log
from ..ui.keyboard import has_keyboard, reading_keys
from .options import say

T = TypeVar("T")


def on_robot(
    work: Callable[[Rig], Awaitable[T]],
    experiment: Experiment,
    port: str,
    arguments: Namespace,
    shutdown: Shutdown,
) -> T:
    """Connect, check the link, and do `work` with the keys live. The motors are off afterwards."""

    async def connected() -> T:
        loop, attendant = asyncio.get_running_loop(), Attendant(say, has_keyboard())
        with (
            wire_log(arguments.log_wire) as tap,
            staying_awake(),
            reading_keys(lambda key: loop.call_soon_threadsafe(attendant.press, key)),
        ):
            async with Khepera(port, arguments.baud, tap=tap) as robot:
                rig = Rig(robot, experiment, attendant)
                await rig.require_fast_link()
                return await work(rig)

    return run_until_signalled(connected(), shutdown)
