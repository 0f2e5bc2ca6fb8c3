"""Check a robot and its link without moving it, then show its sensors."""

import asyncio
from contextlib import suppress

import numpy as np

from ..base.errors import KhevoError
from ..base.shutdown import Shutdown
from ..base.text import printable
from ..link import PERIOD_SECONDS, ControlLoop, Khepera, LinkError, Readings
from ..link.exchange import Tap
from ..ui.refresh import has_screen, refreshing

TIMED_STEPS = 20
COMFORTABLE_SHARE = 0.8  # of the period


async def probe(
    port: str, baud: int | None, tap: Tap | None, once: bool, shutdown: Shutdown
) -> None:
    async with Khepera(port, baud, tap=tap) as robot:
        rate = f" at {robot.baud} baud" if robot.baud else ""
        print(
            printable("Khepera on {}{}: BIOS {}, protocol {}.".format(port, rate, *robot.versions))
        )
        loop, samples = ControlLoop(robot), []
        step_seconds = await loop.measure_step_seconds(TIMED_STEPS)
        for _ in range(TIMED_STEPS):
            samples.append(await robot.read_proximity())
            await asyncio.sleep(0.02)  # the sensors' refresh
        print("Proximity:", *samples[-1])
        print("Ambient:  ", *await robot.read_ambient())
        for sensor in np.flatnonzero(
            (np.ptp(samples, axis=0) == 0) & (np.max(samples, axis=0) == 0)
        ):
            print(f"Sensor {sensor} read 0 throughout. If a finger leaves it so, it is dead.")
        step_ms = step_seconds * 1000
        timing = f"A step takes up to {step_ms:.0f} ms, with {robot.bad_replies} bad replies:"
        if step_seconds > PERIOD_SECONDS:
            raise KhevoError(
                f"{timing} the link cannot hold the 100 ms period. Raise the baud rate, or lower "
                "the USB adapter's latency timer."
            )
        barely = " barely" if step_seconds > COMFORTABLE_SHARE * PERIOD_SECONDS else ""
        print(f"{timing} the link{barely} holds the 100 ms period.", flush=True)
        lit_seconds = await ControlLoop(robot, ambient=True).measure_step_seconds()
        if lit_seconds > PERIOD_SECONDS:
            print(
                f"A task that also reads the ambient light needs {lit_seconds * 1000:.0f} ms, and "
                "so a faster link.",
                flush=True,
            )
        if has_screen() and not once:
            await _show_sensors(robot, f"Khepera on {port}{rate}", shutdown)


async def _show_sensors(robot: Khepera, title: str, shutdown: Shutdown) -> None:
    from rich.text import Text

    from ...sim import Profile
    from ..ui.robot_view import sensor_rows
    from ..ui.screen import Box, Line, Screen, make_console, plain

    ring = Profile.nominal_direction_deg, Profile.full_scale
    loop, trouble = ControlLoop(robot, ambient=True), ""
    readings: Readings = await loop.read()

    def frame(width: int, height: int) -> list[Line]:
        ascii_only, (_, near, light) = screen.console.options.ascii_only, readings
        near_box = Box(
            "Proximity: larger is nearer",
            lambda w, _: sensor_rows(near, *ring, w, ascii_only),
            near,
        )
        light_box = Box(
            "Ambient light: smaller is brighter",
            lambda w, _: sensor_rows(light, *ring, w, ascii_only),
            light,
        )
        return [
            *screen.text(plain(title, "bold"), width),
            *screen.row([near_box], width, 6),
            *screen.row([light_box], width, 6),
            *screen.text(plain(trouble, "bold red"), width),
            *screen.text(
                Text("Ctrl-C stop   Move a finger around the robot to try each sensor.", "dim"),
                width,
            ),
        ]

    with (
        Screen(make_console()) as screen,
        refreshing(lambda: screen.show(frame), shutdown, 0.2, 0.1),
    ):
        while True:
            await asyncio.sleep(PERIOD_SECONDS)
            try:
                readings, trouble = await loop.read(), ""
            except LinkError as error:
                trouble = f"Waiting for the robot: {error}"
                with suppress(KhevoError):
                    await robot.reconnect()
