"""The robot while it does a job that has no run file: a re-test, a replay or a calibration."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rich.text import Text

from ..shutdown import Shutdown
from ..tether import Rig
from .refresh import has_screen, refreshing
from .robot_view import events_panel, link_panel, robot_panel
from .screen import Box, Line, Screen, make_console, plain

KEYS = "p pause   r redo this trial   Ctrl-C stop now"
ROBOT_ROWS = 9


@contextmanager
def showing_robot(rig: Rig, title: str, shutdown: Shutdown, wanted: bool = True) -> Iterator[None]:
    if not (wanted and has_screen()):
        yield
        return
    events: deque[tuple[int, float, str]] = deque(maxlen=20)
    seen, announce = rig.telemetry, rig.attendant.announce

    def frame(width: int, height: int) -> list[Line]:
        ascii_only, news = screen.console.options.ascii_only, tuple(events)
        boxes = [
            Box(
                "Robot",
                lambda w, _: robot_panel(seen, rig.task.top_speed, w, ascii_only),
                repr(seen),
            ),
            Box("Link", lambda *_: link_panel(seen), repr(seen)),
        ]
        return [
            *screen.text(plain(title, "bold"), width),
            *screen.text(plain(seen.activity), width),
            *screen.row(boxes, width, ROBOT_ROWS),
            *screen.row(
                [Box("Events", partial(events_panel, news), news)],
                width,
                max(height - ROBOT_ROWS - 3, 3),
            ),
            *screen.text(Text(KEYS, "dim"), width),
        ]

    rig.attendant.announce = lambda text: events.append((0, time.time(), text))
    try:
        with Screen(make_console()) as screen, refreshing(lambda: screen.show(frame), shutdown):
            yield
    finally:
        rig.attendant.announce = announce
