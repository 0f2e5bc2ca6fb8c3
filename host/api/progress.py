"""A progress bar in a notebook's cell, or on a terminal's standard error. Elsewhere, nothing."""

import html
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ..base.shutdown import Shutdown
from ..base.text import printable
from ..ui.refresh import refreshing

BAR_CELLS = 20


class Progress(NamedTuple):
    share: float | None  # None where the end is not known
    text: str


@contextmanager
def progress_bar(look: Callable[[], Progress], shutdown: Shutdown) -> Iterator[None]:
    """`look` is called from another thread."""
    bar: _InCell | _OnTerminal
    if in_a_notebook():
        bar = _InCell(look())
    elif sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        bar = _OnTerminal()
    else:
        yield
        return
    try:
        with refreshing(lambda: bar.show(look()), shutdown):
            yield
    finally:
        with suppress(Exception):  # it must not hide how the work ended
            bar.end(look())


def in_a_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


class _InCell:
    def __init__(self, progress: Progress) -> None:
        display = sys.modules["IPython.display"].display
        self._handle = display(self._bundle(progress), raw=True, display_id=True)

    def show(self, progress: Progress) -> None:
        self._handle.update(self._bundle(progress), raw=True)

    def end(self, progress: Progress) -> None:
        self.show(progress if progress.share is not None else progress._replace(share=1))

    @staticmethod
    def _bundle(progress: Progress) -> dict[str, str]:
        value = "" if progress.share is None else f' value="{min(progress.share, 1):.3f}"'
        text = printable(progress.text)
        return {
            "text/html": f'<progress max="1"{value}></progress> {html.escape(text)}',
            "text/plain": text,
        }


class _OnTerminal:
    """One line, which is cleared at the end."""

    def __init__(self) -> None:
        self._width = 0

    def show(self, progress: Progress) -> None:
        line = printable(progress.text).replace("\n", " ")
        if progress.share is not None:
            share = min(progress.share, 1)
            line = f"{share:4.0%} [{'#' * int(share * BAR_CELLS):<{BAR_CELLS}}] {line}"
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)
        self._width = len(line)

    def end(self, progress: Progress) -> None:
        if self._width:
            print(f"\r{'':<{self._width}}\r", end="", file=sys.stderr, flush=True)
