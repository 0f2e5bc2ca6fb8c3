"""The robot's sensors, its wheels and its link."""

import math
import time
from collections.abc import Sequence
from functools import partial
from textwrap import wrap

from rich.text import Text

from ...fastcore import FULL_SCALE
from ..base.text import printable
from ..runs import Telemetry
from .charts import bar
from .screen import Box

# Seen from above, facing up the screen: each row's left sensor, outline and right sensor.
BODY_ROWS = ((2, " .2^3. ", 3), (1, "1     4", 4), (0, "0     5", 5), (7, " '7-6' ", 6))
NEAR_READING = 700
ROBOT_ROWS = 9  # with its borders


def sensor_rows(readings: Sequence[int], width: int, ascii_only: bool) -> list[Text]:
    bar_width = min(max((width - 19) // 2, 1), 24)

    def gauge(sensor: int, leftward: bool) -> Text:
        style = "red" if readings[sensor] > NEAR_READING else "cyan"
        return bar(readings[sensor] / FULL_SCALE, bar_width, style, ascii_only, leftward)

    return [
        Text.assemble(
            f"{readings[left]:4d} ",
            gauge(left, True),
            f" {outline} ",
            gauge(right, False),
            f" {readings[right]:<4d}",
        )
        for left, outline, right in BODY_ROWS
    ]


def robot_panel(seen: Telemetry, top_speed: int, width: int, ascii_only: bool) -> list[Text]:
    left, right = (speed / top_speed for speed in seen.speed)
    speed, straight = (left + right) / 2, 1 - math.sqrt(abs(left - right))
    clear = 1 - max(seen.proximity) / FULL_SCALE
    return [
        *sensor_rows(seen.proximity, width, ascii_only),
        Text("wheels {:+4d} {:+4d}   asked {:+4d} {:+4d}".format(*seen.speed, *seen.command)),
        Text(f"speed {speed:+.2f} x line {straight:.2f} x room {clear:.2f}"),
        Text(f"step {seen.step:<5d} fitness so far {seen.fitness:.1f}"),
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
            count("trials redone", seen.spoiled_trials), f", cable {seen.cable_turns:+.1f} turns"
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
    seen: Telemetry, events: Sequence[tuple[int, float, str]], top_speed: int, ascii_only: bool
) -> tuple[Box, Box, Box]:
    """The robot, its link, and what has befallen them."""
    link_lines = link_panel(seen)
    return (
        Box("Robot", lambda w, _: robot_panel(seen, top_speed, w, ascii_only), repr(seen)),
        Box("Link", lambda *_: link_lines, str(link_lines)),
        Box("Events", partial(events_panel, events), tuple(events[-1:])),
    )
