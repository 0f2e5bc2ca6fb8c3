"""The robot's sensors, its wheels and its link."""

import math
import time
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from textwrap import wrap

from rich.text import Text

from ...sim import Profile
from ..base.text import printable
from ..runs import Telemetry
from ..tasks import describe
from .charts import bar
from .screen import Box

NEAR_SHARE = 0.68  # of the full scale
LEAST_ROBOT_ROWS = 7  # as many as the link's box needs beside it, with their borders


def sensor_rows(
    readings: Sequence[int],
    directions_deg: Sequence[float],
    full_scale: float,
    width: int,
    ascii_only: bool,
) -> list[Text]:
    """Seen from above, facing up the screen: the front sensors first, each on its own side."""
    digits, bearings = len(str(int(full_scale))), [math.remainder(d, 360) for d in directions_deg]
    bar_width = min(max((width - 11 - 2 * digits) // 2, 1), 24)
    front_first = sorted(range(len(readings)), key=lambda sensor: abs(bearings[sensor]))

    def side(sensor: int | None, leftward: bool) -> Text:
        if sensor is None:
            return Text(" " * (digits + bar_width + 4))
        share = readings[sensor] / full_scale
        gauge = bar(share, bar_width, "red" if share > NEAR_SHARE else "cyan", ascii_only, leftward)
        if leftward:
            return Text.assemble(f"{readings[sensor]:{digits}d} ", gauge, (f" {sensor:<2d}", "dim"))
        return Text.assemble((f"{sensor:2d} ", "dim"), gauge, f" {readings[sensor]:<{digits}d}")

    def on_the_left(sensor: int) -> bool:
        if bearings[sensor] % 180:
            return bearings[sensor] > 0
        alike = [abs(bearing) for bearing in bearings[:sensor]].count(abs(bearings[sensor]))
        return alike % 2 == 0  # those that look straight ahead, or straight back, take turns

    left, right = ([s for s in front_first if on_the_left(s) == on] for on in (True, False))
    return [
        Text.assemble(side(port, True), "|" if row else "^", side(starboard, False))
        for row, (port, starboard) in enumerate(zip_longest(left, right))
    ]


def robot_rows(robot: Profile) -> int:
    """The height of its box: the sensors, two more lines, and the borders."""
    sensors = sensor_rows((0,) * robot.infrared_count, robot.layout_deg, robot.full_scale, 0, True)
    return max(len(sensors) + 4, LEAST_ROBOT_ROWS)


def robot_panel(seen: Telemetry, robot: Profile, width: int, ascii_only: bool) -> list[Text]:
    proximity = seen.proximity or (0,) * robot.infrared_count
    return [
        *sensor_rows(proximity, robot.layout_deg, robot.full_scale, width, ascii_only),
        Text("wheels {:+4d} {:+4d}   asked {:+4d} {:+4d}".format(*seen.speed, *seen.command)),
        Text(f"step {seen.step:<5d} {describe('salomon').label} {seen.fitness:.1f}"),
    ]


def link_panel(seen: Telemetry) -> list[Text]:
    def count(name: str, value: int) -> tuple[str, str]:
        return f"{name} {value}", "red" if value else ""

    return [
        Text(f"period {seen.period_ms:.1f} ms, busy {seen.busy_ms:.0f} ms"),
        Text(f"99% start within {seen.lateness_ms:.1f} ms"),
        Text.assemble(
            count("overruns", seen.overruns), ", ", count("bad replies", seen.bad_replies)
        ),
        Text.assemble(
            count("trials redone", seen.spoiled_trials), f", cable {seen.cable_turns:+z.1f} turns"
        ),
    ]


def events_panel(events: Sequence[tuple[int, float, str]], width: int, height: int) -> list[Text]:
    lines = []
    for _, moment, text in events:
        stamp = time.strftime("%H:%M ", time.localtime(moment))
        for part in wrap(printable(text), max(width - len(stamp), 1)):
            lines.append(Text.assemble((stamp, "dim"), part))
            stamp = " " * len(stamp)
    return lines[-height:]


def robot_boxes(
    seen: Telemetry, events: Sequence[tuple[int, float, str]], robot: Profile, ascii_only: bool
) -> tuple[Box, Box, Box]:
    """The robot, its link, and what has befallen them."""
    link_lines = link_panel(seen)
    return (
        Box("Robot", lambda w, _: robot_panel(seen, robot, w, ascii_only), repr(seen)),
        Box("Link", lambda *_: link_lines, str(link_lines)),
        Box("Events", partial(events_panel, events), tuple(events[-1:])),
    )
