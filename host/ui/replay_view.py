"""One trial, animated, with keys to pause, step and change its speed."""

import time

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from ..runs.champions import Champion
from ..tasks.scene import Scene
from .arena_view import arena_picture
from .channels import describe_channel
from .charts import bar
from .hidden_units import hidden_activity, hidden_rows
from .robot_view import sensor_rows
from .screen import Box, Line, Screen, plain
from .weights_view import weights_panel

KEYS = "space pause   , . step   + - speed   r restart   q quit"
SPEEDS = 1 / 16, 64.0
LEAST_ARENA_ROWS = 22  # the weights are shown only if they leave so many
LABEL_WIDTH = 8


class ReplayView:
    def __init__(self, scene: Scene, champion: Champion, title: str, screen: Screen) -> None:
        assert scene.trace is not None
        self._scene, self._trace, self._champion = scene, scene.trace, champion
        self._title, self._screen = title, screen
        self._ascii = screen.console.options.ascii_only
        self._hidden = hidden_activity(champion, scene.trace)
        self._weights_rows = len(champion.weight_table()[0]) + 3  # with a heading and borders
        self._arena_title = "Path, by odometry" if scene.by_odometry else "Arena"
        if scene.variant:
            self._arena_title += f": {plain(scene.variant)}"
        self._last = len(scene.poses) - 1
        self._position, self._speed, self._playing, self._drawn = 0.0, 1.0, True, time.monotonic()

    def press(self, key: str) -> None:
        if key in ("r", " ", "p"):
            from_the_start = key == "r" or self._position == self._last
            self._position = 0 if from_the_start else self._position
            self._playing = from_the_start or not self._playing
        elif key in (",", "."):
            self._position, self._playing = int(self._position) + (1 if key == "." else -1), False
        elif key in ("+", "=", "-"):
            self._speed = min(max(self._speed * (0.5 if key == "-" else 2), SPEEDS[0]), SPEEDS[1])

    def __call__(self, width: int, height: int) -> list[Line]:
        before, self._drawn = self._drawn, time.monotonic()
        if self._playing:
            self._position += self._speed * (self._drawn - before) / self._scene.period_s
        self._position = min(max(self._position, 0), self._last)
        screen, step = self._screen, int(self._position)
        state = "ended" if step == self._last else f"x{self._speed:g}"
        facts = (
            f" {(step + 1) * self._scene.period_s:.1f} s, step {step + 1:,}/{self._last + 1:,}, "
            f"{state if self._playing else 'paused'}"
        )
        gauge = bar(step / max(self._last, 1), max(width - len(facts), 0), "green", self._ascii)
        arena = Box(
            self._arena_title,
            lambda w, h: arena_picture(self._scene, w, h, self._ascii, step),
            step,
            1.6 if width < 120 else 2.4,
        )
        robot = Box("Robot", lambda w, h: self._robot(step, w, h), step)
        weights_rows = (
            self._weights_rows if height - 3 - self._weights_rows >= LEAST_ARENA_ROWS else 0
        )
        weights = Box("Weights", lambda w, h: weights_panel(self._champion, w, h), 0)
        return [
            *screen.text(plain(self._title, "bold"), width),
            *screen.text(gauge + facts, width),
            *screen.row([arena, robot], width, max(height - 3 - weights_rows, 3)),
            *(screen.row([weights], width, weights_rows) if weights_rows else ()),
            *screen.text(Text(KEYS, "dim"), width),
        ]

    def _robot(self, step: int, width: int, height: int) -> list[Text]:
        scene, lines = self._scene, []
        if scene.sensor_directions_deg and len(near := scene.reading("proximity", step)):
            ring = near.astype(int).tolist(), scene.sensor_directions_deg, scene.full_scale
            lines += [*sensor_rows(*ring, width, self._ascii), Text()]
        pictured = ("pose", "contact", "proximity") if lines else ("pose", "contact")
        idle = () if "proximity" in self._trace.channels else ("step_fitness",)  # Salomon's
        for name in self._trace.channels:
            if name not in (*pictured, *idle):
                lines += _values(describe_channel(name).label, scene.reading(name, step), width)
        if scene.counts_contacts:
            words = scene.contacts_in_words(step + 1)
            touching = scene.reading("contact", step).any()
            lines.append(Text(words, "bold reverse red" if touching else ""))
        return lines + hidden_rows(self._hidden, step, width, height - len(lines), self._ascii)


def _values(label: str, values: NDArray[np.float32], width: int) -> list[Text]:
    """Beside their label, on as many lines as they need."""
    cells = [f" {x:5.0f}" if abs(x) >= 100 else f" {round(x, 2):5.3g}" for x in values.tolist()]
    indent = max(len(label) + 1, LABEL_WIDTH)
    each = max((width - indent) // 6, 1)
    return [
        Text.assemble((f"{'' if first else label:<{indent}}", "dim"), *cells[first : first + each])
        for first in range(0, len(cells), each)
    ]
