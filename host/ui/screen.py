"""The terminal's alternate screen, redrawn line by line so that nothing flickers."""

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple, Self

from rich.console import Console
from rich.control import Control
from rich.panel import Panel
from rich.segment import Segment, Segments
from rich.text import Text

from ..base import text as remarks
from ..base.keyboard import in_foreground
from ..base.shutdown import before_cut_off
from ..base.suspend import around_suspension
from ..base.text import printable

Line = list[Segment]


def make_console() -> Console:
    """Markup is off, so that users' text stays text."""
    return Console(markup=False, highlight=False, emoji=False)


def plain(text: str, style: str = "") -> Text:
    """Text from a user or a file, on one line."""
    return Text(printable(text).replace("\n", " "), style)


class Box(NamedTuple):
    """A titled panel. It is drawn again only when `version` or its size changes."""

    title: str
    draw: Callable[[int, int], Sequence[Text]]  # given the inner width and height
    version: Hashable
    weight: float = 1  # its share of the row's width


class Screen:
    def __init__(self, console: Console) -> None:
        self.console = console
        self._shown: list[Line] = []
        self._size, self._remark_count = self.console.size, 0
        self._boxes: dict[str, tuple[Hashable, list[Line]]] = {}
        self._open = self._suspended = False
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        self._hooks = ExitStack()
        self._hooks.enter_context(around_suspension(self._suspend, self._continue))
        self._hooks.enter_context(before_cut_off(self._suspend))
        return self

    def __exit__(self, *_: object) -> None:
        self._hooks.close()
        self._leave()

    def text(self, text: Text, width: int, height: int = 1) -> list[Line]:
        """Exactly `height` lines. The text wraps if there are several."""
        text.no_wrap, text.overflow = height == 1, "crop"
        options = self.console.options.update(width=width, height=height)
        return self.console.render_lines(text, options)

    def row(self, boxes: Sequence[Box], width: int, height: int) -> list[Line]:
        """Boxes side by side, filling the space."""
        lines: list[Line] = [[] for _ in range(height)]
        weight_left = sum(box.weight for box in boxes)
        for box in boxes:
            box_width = round(width * box.weight / weight_left)
            width, weight_left = width - box_width, weight_left - box.weight
            for line, part in zip(lines, self._box(box, box_width, height), strict=False):
                line += part
        return lines

    def _box(self, box: Box, width: int, height: int) -> list[Line]:
        version = box.version, width, height
        if self._boxes.get(box.title, (None,))[0] != version:
            body = Text("\n", no_wrap=True, overflow="crop")
            body = body.join(box.draw(max(width - 4, 1), max(height - 2, 1)))
            panel = Panel(
                body, title=Text(box.title, "not dim bold"), title_align="left", border_style="dim"
            )
            options = self.console.options.update(width=width, height=height)
            self._boxes[box.title] = version, self.console.render_lines(panel, options)
        return self._boxes[box.title][1]

    def show(self, draw: Callable[[int, int], list[Line]]) -> None:
        """Draw a frame for the terminal's present size. The first one takes over the screen."""
        with self._lock:  # drawing too: suspended in mid-read, it would block the file's writer
            if self._suspended or not in_foreground(1):
                return
            size = self.console.size
            lines = draw(size.width, size.height)[: size.height]
            if not self._open:
                self._open, self._shown = True, []
                self.console.set_alt_screen(True)
                self.console.show_cursor(False)
            intact = (size, remarks.remark_count) == (self._size, self._remark_count)
            changes = [] if intact else [Control.clear().segment]
            shown, self._remark_count = self._shown if intact else [], remarks.remark_count
            for y, line in enumerate(lines):
                if y >= len(shown) or line != shown[y]:
                    changes += [Control.move_to(0, y).segment, *line]
            self._shown, self._size = lines, size
            if changes:
                self.console.print(Segments(changes), end="", crop=False)

    def _leave(self) -> None:
        if self._open:
            self._open = False
            with suppress(OSError):  # the terminal may have hung up
                self.console.set_alt_screen(False)
                self.console.show_cursor(True)

    def _suspend(self) -> None:
        self._suspended = True
        with self._lock:
            self._leave()

    def _continue(self) -> None:
        self._suspended = False
