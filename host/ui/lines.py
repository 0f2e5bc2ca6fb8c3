"""A run's history as lines of text, for pipes and logs."""

import sys
import time
from collections.abc import Iterable
from itertools import islice

import msgspec

from ..base.text import duration, number, printable
from ..runs import Run
from ..runs.evolution import Generation
from ..tasks import estimated_among
from .summary import costs_in_words, figures_in_words

LINES_AT_ONCE = 1_000


def json_line(record: object) -> str:
    return msgspec.json.encode(record).decode()


def _json_of(row: Generation, on_a_port: bool) -> str:
    estimates = {"estimated": estimated_among(row.measures)} if on_a_port else {}
    return json_line(row.as_dict() | estimates)


def plain_line(row: Generation, on_a_port: bool) -> str:
    parts = [
        f"generation {row.generation:<4d}",
        f"best {number(row.best):>6}",
        f"mean {number(row.mean):>6}",
    ]
    if row.step_size is not None:
        parts.append(f"step size {row.step_size:<7.3g}")
    if row.robot_seconds:
        parts.append(f"robot time {duration(row.robot_seconds)}")
    return "  ".join([*parts, *costs_in_words(row, on_a_port), *figures_in_words(row)])


def print_generations(
    rows: Iterable[Generation], as_json: bool, on_a_port: bool
) -> Generation | None:
    """Returns the last one printed."""
    remaining, last = iter(rows), None
    while batch := list(islice(remaining, LINES_AT_ONCE)):
        lines = (
            _json_of(row, on_a_port) if as_json else plain_line(row, on_a_port) for row in batch
        )
        print("\n".join(lines), flush=True)
        last = batch[-1]
    return last


class LinePrinter:
    """Each call prints what the run has gained. Events go to standard error."""

    def __init__(
        self, run: Run, as_json: bool, after_generation: int = 0, after_event: int = 0
    ) -> None:
        self._run, self._as_json = run, as_json
        self._generation, self._event = after_generation, after_event

    def __call__(self) -> None:
        for self._event, moment, text in self._run.events(self._event):  # noqa: B020
            print(
                time.strftime("%H:%M:%S", time.localtime(moment)), printable(text), file=sys.stderr
            )
        rows = self._run.history(self._generation)
        if last := print_generations(rows, self._as_json, bool(self._run.port)):
            self._generation = last.generation
