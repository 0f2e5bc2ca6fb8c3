"""One trial, animated, with keys to pause, step and change its speed."""

import time

import numpy as np
from rich.text import Text

from ..runs.champions import Champion
from ..tasks.scene import Scene
from .arena_view import arena_picture
from .charts import bar
from .robot_view import sensor_rows
from .screen import Box, Line, Screen, plain
from .weights_view import weights_panel

KEYS = "space pause   , . step   + - speed   r restart   q quit"
SPEEDS = 1 / 16, 64.0
WEIGHTS_ROWS, ROOMY_HEIGHT = 7, 30


class ReplayView:
    def __init__(self, scene: Scene, champion: Champion, title: str, screen: Screen) -> None:
        assert scene.trace is not None
        self._scene, self._trace, self._champion = scene, scene.trace, champion
        self._title, self._screen = title, screen
        self._ascii = screen.console.options.ascii_only
        self._period_s = champion.experiment.terminals.period_ms / 1000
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
        advance = self._playing * self._speed * (self._drawn - before) / self._period_s
        self._position = min(max(self._position + advance, 0), self._last)
        screen, step = self._screen, int(self._position)
        state = "ended" if step == self._last else f"x{self._speed:g}"
        facts = f" step {step + 1:,}/{self._last + 1:,}, {state if self._playing else 'paused'}"
        gauge = bar(step / max(self._last, 1), max(width - len(facts), 0), "green", self._ascii)
        arena = Box(
            "Arena" if self._scene.walls else "Path, by odometry",
            lambda w, h: arena_picture(self._scene, w, h, self._ascii, step),
            step,
            1.6 if width < 120 else 2.4,
        )
        robot = Box("Robot", lambda w, _: self._readings(step, w), step)
        weights_rows = WEIGHTS_ROWS * (height >= ROOMY_HEIGHT)
        weights = Box("Weights", lambda w, h: weights_panel(self._champion, w, h), 0)
        return [
            *screen.text(plain(self._title, "bold"), width),
            *screen.text(gauge + facts, width),
            *screen.row([arena, robot], width, max(height - 3 - weights_rows, 3)),
            *(screen.row([weights], width, weights_rows) if weights_rows else ()),
            *screen.text(Text(KEYS, "dim"), width),
        ]

    def _readings(self, step: int, width: int) -> list[Text]:
        trace, scene, lines = self._trace, self._scene, []
        for name in trace.channels:
            values = trace[name][0, step]
            if name == "proximity":
                ring = values.astype(int).tolist(), scene.sensor_directions_deg, scene.full_scale
                lines += [*sensor_rows(*ring, width, self._ascii), Text()]
            elif name not in ("pose", "ambient"):
                label = name.replace("_", " ")
                lines.append(plain(f"{label:<13}" + " ".join(f"{value:5.3g}" for value in values)))
        if "step_fitness" in trace.channels:
            lines.append(Text(f"{'so far':<13}{np.sum(trace.step_fitness[0, : step + 1]):5.1f}"))
        return lines
