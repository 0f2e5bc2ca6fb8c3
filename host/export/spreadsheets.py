"""Tidy CSV, in which users' text stays text."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from ...fastcore import SENSORS
from ..base.text import printable
from ..runs import Run
from ..runs.evolution import Generation

FORMULA_STARTS = tuple("=+-@")

Rows = Iterable[Sequence[object]]  # the first holds the names


def write_csv(file: TextIO, rows: Rows) -> None:
    csv.writer(file, lineterminator="\n").writerows(
        [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running it as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def history_rows(run: Run) -> Iterator[Sequence[object]]:
    yield Generation._fields
    yield from run.history()


def trace_rows(run: Run) -> Iterator[Sequence[object]]:
    """A row for each step on the robot. Re-tests have generation 0."""
    ambient = getattr(run.experiment.task, "ambient", False)
    kinds = ["proximity", *["ambient"] * ambient]
    yield [
        *("generation", "individual", "trial", "step"),
        *(f"{kind}_{sensor}" for kind in kinds for sensor in range(SENSORS)),
        *("speed_left", "speed_right", "command_left", "command_right", "step_fitness"),
    ]
    for trial in run.robot_trials():
        columns = [trial.trace[name][0].astype(int) for name in (*kinds, "speed", "command")]
        number = trial.generation, trial.individual + bool(trial.generation), trial.trial + 1
        for step, fitness in enumerate(trial.trace.step_fitness[0]):
            yield [*number, step + 1, *(v for part in columns for v in part[step]), fitness]
