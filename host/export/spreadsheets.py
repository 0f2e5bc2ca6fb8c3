"""Tidy CSV, in which users' text stays text."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from ...sim import Trace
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
    names = list(run.latest().as_dict())
    yield names
    for row in map(Generation.as_dict, run.history()):
        yield [row.get(name) for name in names]


def archive_rows(run: Run) -> Iterator[Sequence[object]]:
    """A row for each elite: its measures, its fitness, and its weights."""
    archive, controller = run.needed_archive(), run.experiment.build_controller()
    weights = controller.express(archive.genomes)
    yield *archive.measures, "fitness", *(f"weight_{n}" for n in range(weights.shape[1]))
    for *measures, fitness, row in zip(
        *archive.measures.values(), archive.fitness, weights, strict=True
    ):
        yield *measures, fitness, *row


def trace_rows(run: Run) -> Iterator[Sequence[object]]:
    """A row for each step on the robot. Re-tests have generation 0."""
    robot = run.experiment.robot
    assert robot
    channels = run.experiment.task.on_a_port().channels(robot, on_a_port=True)
    widths = {name: where.stop - where.start for name, where in channels.items()}
    names = [column for name, width in widths.items() for column in _columns(name, width)]
    yield "generation", "individual", "trial", "step", *names
    for trial in run.robot_trials():
        trace = trial.trace
        parts = [
            _cells(trace, name) if name in trace.channels else [[None] * width] * trace.steps[0]
            for name, width in widths.items()
        ]
        number = trial.generation, trial.individual + bool(trial.generation), trial.trial + 1
        for step, row in enumerate(zip(*parts, strict=True), 1):
            yield *number, step, *(value for part in row for value in part)


def _columns(channel: str, width: int) -> list[str]:
    if channel in ("speed", "command"):
        return [f"{channel}_left", f"{channel}_right"]
    if channel in ("step_fitness", "contact"):
        return ["contact_estimated" if channel == "contact" else channel]
    return [f"{channel}_{sensor}" for sensor in range(width)]


def _cells(trace: Trace, channel: str) -> Iterable[Iterable[object]]:
    values: Iterable[Iterable[object]] = trace[channel][0]
    return values if channel == "step_fitness" else trace[channel][0].astype(int)
