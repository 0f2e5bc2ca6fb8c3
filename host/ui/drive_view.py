"""The robot while it does a job that has no run file: a re-test, a replay or a calibration."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rich.text import Text

from ..base.shutdown import Shutdown
from ..tether import Rig
from .refresh import has_screen, refreshing
from .robot_view import robot_boxes, robot_rows
from .screen import Line, Screen, make_console, plain

KEYS = "p pause   r redo this trial   Ctrl-C stop now"


@contextmanager
def showing_robot(rig: Rig, title: str, shutdown: Shutdown, wanted: bool = True) -> Iterator[None]:
    if not (wanted and has_screen()):
        yield
        return
    events: deque[tuple[int, float, str]] = deque(maxlen=20)
    seen, announce = rig.telemetry, rig.attendant.announce

    def frame(width: int, height: int) -> list[Line]:
        ascii_only = screen.console.options.ascii_only
        robot, link, news = robot_boxes(seen, tuple(events), rig.profile, ascii_only)
        return [
            *screen.text(plain(title, "bold"), width),
            *screen.text(plain(seen.activity), width),
            *screen.row([robot, link], width, robot_rows(rig.profile)),
            *screen.row([news], width, max(height - robot_rows(rig.profile) - 3, 3)),
            *screen.text(Text(KEYS, "dim"), width),
        ]

    rig.attendant.announce = lambda text: events.append((0, time.time(), text))
    try:
        with Screen(make_console()) as screen, refreshing(lambda: screen.show(frame), shutdown):
            yield
    finally:
        rig.attendant.announce = announce
