"""What every job that drives a robot sets up around its work."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..base.keyboard import has_keyboard, reading_keys
from ..base.shutdown import Shutdown
from ..base.text import say
from ..experiments import Experiment
from ..link import connect
from .attendant import Attendant
from .matching import require_match
from .rig import Rig
from .workstation import run_until_signalled, staying_awake, wire_log

T = TypeVar("T")


def drive(
    work: Callable[[Rig], Awaitable[T]],
    experiment: Experiment,
    port: str,
    shutdown: Shutdown,
    baud: int | None = None,
    log_path: Path | None = None,
    *,
    keys: bool = True,
) -> T:
    """Connect, check the link, and do `work`. The motors are off afterwards."""

    async def connected() -> T:
        loop, attendant = asyncio.get_running_loop(), Attendant(say, keys and has_keyboard())

        def press(key: str) -> None:
            loop.call_soon_threadsafe(attendant.press, key)

        with (
            wire_log(log_path) as tap,
            staying_awake(),
            reading_keys(press) if keys else nullcontext(),
        ):
            accept = partial(require_match, experiment, port)
            async with connect(port, baud, tap=tap, accept=accept) as robot:
                rig = Rig(robot, experiment, attendant)
                await rig.require_fast_link()
                return await work(rig)

    return run_until_signalled(connected(), shutdown)
