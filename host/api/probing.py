"""Check a robot and its link without moving it, then show its sensors."""

import asyncio
from contextlib import suppress

import numpy as np

from ...protocol.timing import PERIOD_MS, PERIOD_S
from ...sim import Profile
from ..base.errors import KhevoError
from ..base.shutdown import Shutdown
from ..base.text import printable
from ..link import ControlLoop, Driver, LinkError, connect
from ..link.wire import Tap
from ..tether.matching import own_profile
from ..ui.refresh import has_screen, refreshing

TIMED_STEPS = 20
COMFORTABLE_SHARE = 0.8  # of the period
CAPTIONS = {
    "proximity": "Proximity: larger is nearer",
    "ambient": "Ambient light: smaller is brighter",
    "floor": "Floor: larger is paler",
}


async def probe(
    port: str, baud: int | None, tap: Tap | None, once: bool, shutdown: Shutdown
) -> None:
    async with connect(port, baud, tap=tap) as robot:
        title = f"{robot.name} on {port}" + (f" at {robot.baud} baud" if robot.baud else "")
        print(printable(f"{title}: {robot.firmware}."))
        profile, groups = own_profile(robot.protocol), [g for g in CAPTIONS if g in robot.groups]
        readings = await robot.read(groups)
        for group in groups:
            print(f"{group.capitalize() + ':':<10}", *readings[group])
        if profile.noise_floor:  # or a sound sensor reads 0 in the open too
            await _look_for_dead_sensors(robot)
        await _time_the_link(robot)
        if has_screen() and not once:
            await _show_sensors(robot, profile, groups, title, shutdown)


async def _look_for_dead_sensors(robot: Driver) -> None:
    samples = []
    for _ in range(TIMED_STEPS):
        samples.append(await robot.read_proximity())
        await asyncio.sleep(0.02)  # the sensors' refresh
    for sensor in np.flatnonzero(np.max(samples, axis=0) == 0):
        print(f"Sensor {sensor} read 0 throughout. If a finger leaves it so, it is dead.")


async def _time_the_link(robot: Driver) -> None:
    seconds = await ControlLoop(robot).measure_step_seconds(TIMED_STEPS)
    bad = "1 bad reply" if robot.bad_replies == 1 else f"{robot.bad_replies} bad replies"
    timing = f"A step takes up to {seconds * 1000:.0f} ms, with {bad}:"
    if seconds > PERIOD_S:
        raise KhevoError(
            f"{timing} the link cannot hold the {PERIOD_MS} ms period. {robot.cure_for_slowness}"
        )
    barely = " barely" if seconds > COMFORTABLE_SHARE * PERIOD_S else ""
    print(f"{timing} the link{barely} holds the {PERIOD_MS} ms period.", flush=True)
    if "ambient" in robot.groups:
        seconds = await ControlLoop(robot, ["ambient"]).measure_step_seconds()
        if seconds > PERIOD_S:
            print(
                f"A task that also reads the ambient light needs {seconds * 1000:.0f} ms, and so "
                "a faster link.",
                flush=True,
            )


async def _show_sensors(
    robot: Driver, profile: Profile, groups: list[str], title: str, shutdown: Shutdown
) -> None:
    from rich.text import Text

    from ..ui.robot_view import sensor_rows
    from ..ui.screen import Box, Line, Screen, make_console, plain

    readings, trouble = await robot.read(groups), ""

    def box(group: str, width: int) -> list[Line]:
        values, ascii_only = readings[group], screen.console.options.ascii_only

        def rows(inner_width: int, _height: int) -> list[Text]:
            if group == "floor":
                return [Text("left to right: " + "  ".join(f"{value:4d}" for value in values))]
            ring = profile.layout_deg, profile.full_scale
            return sensor_rows(values, *ring, inner_width, ascii_only)

        return screen.row([Box(CAPTIONS[group], rows, values)], width, 3 if group == "floor" else 6)

    def frame(width: int, height: int) -> list[Line]:
        return [
            *screen.text(plain(title, "bold"), width),
            *(line for group in groups for line in box(group, width)),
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
            await asyncio.sleep(PERIOD_S)
            try:
                readings, trouble = await robot.read(groups), ""
            except LinkError as error:
                trouble = f"Waiting for the robot: {error}"
                with suppress(KhevoError):
                    await robot.reconnect()
