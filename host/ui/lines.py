"""A run's history as lines of text, for pipes and logs."""

import sys
import time
from collections.abc import Iterable
from itertools import islice

import msgspec

from ..base.text import duration, number, printable
from ..runs import Run
from ..runs.evolution import Generation
from ..tasks import describe

LINES_AT_ONCE = 1_000


def json_line(record: object) -> str:
    return msgspec.json.encode(record).decode()


def plain_line(row: Generation) -> str:
    step_size = "" if row.step_size is None else f"  step size {row.step_size:<8.3g}"
    measures = "".join(f"  {describe(name).label} {v:,.4g}" for name, v in row.measures.items())
    return (
        f"generation {row.generation:<4d}  best {number(row.best):>7}  mean {number(row.mean):>7}"
        f"{step_size}  robot time {duration(row.robot_seconds)}{measures}"
    )


def print_generations(rows: Iterable[Generation], as_json: bool) -> Generation | None:
    """Returns the last one printed."""
    remaining, last = iter(rows), None
    while batch := list(islice(remaining, LINES_AT_ONCE)):
        lines = (json_line(row.as_dict()) if as_json else plain_line(row) for row in batch)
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
        if last := print_generations(self._run.history(self._generation), self._as_json):
            self._generation = last.generation
