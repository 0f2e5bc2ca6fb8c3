"""The study file's writer and its reader."""

import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..base.errors import InputError
from ..experiments.schema import Ancestor
from ..runs import RUN, Run
from ..runs.evolution import Generation
from ..storage.database import Reader, to_json
from ..storage.writer import Writer
from .plan import Plan
from .results import NUMBERS, Result, RunRecord
from .study_format import STUDY

ROWS_AT_ONCE = 500
ALWAYS_COLUMNS = "success", "laps"  # programs may ask any study for these
# A summary gives these names to other things, so a user's measure of that name gets a prefix.
TAKEN_NAMES = {
    *NUMBERS,
    "seed",
    "condition",
    "section",
    "label",
    "runs",
    "near_median",
    "estimated",
}

Digests = dict[str, str]  # of each user's fitness function, by its reference in the plan
_named = msgspec.json.Decoder(dict[str, float]).decode


class Results(NamedTuple):
    """One condition's, with a row for each seed and budget. NaN stands for none."""

    columns: dict[str, NDArray[Any]]
    measure_names: list[str]  # the columns that are a re-test's means
    search_names: list[str]  # and those that are a generation's figures


def open_run_or_study(path: Path) -> "Run | Study":
    if STUDY.holds(path):
        return Study(path)
    if RUN.holds(path):
        return Run(path)
    raise InputError(f"{path} is not a khevo run file or study file")


class StudyRecorder(Writer):
    def __init__(
        self, path: Path, plan: Plan, port: str | None, digests: Digests, done: int, *, new: bool
    ) -> None:
        facts = {"plan": plan, "port": port, "code_digests": digests}
        super().__init__(STUDY, path, facts, new, done / plan.run_count)

    def add_run(self, condition: int, seed: int, record: RunRecord) -> None:
        history = zlib.compress(msgspec.json.encode(record.history), 1)
        rows = [
            (
                *(condition, seed, *result[: len(NUMBERS)]),
                to_json(result.measures),
                to_json(result.search_measures),
                result.weights.astype("<f4").tobytes(),
            )
            for result in record.results
        ]

        def write(connection: sqlite3.Connection) -> None:
            connection.execute(
                "INSERT OR REPLACE INTO runs VALUES (?, ?, NULL, ?, ?)",
                (condition, seed, history, to_json(record.start_from)),
            )
            connection.executemany(
                f"INSERT INTO results VALUES (NULL, {', '.join('?' * len(rows[0]))})", rows
            )

        self.queue_change(write)
        self.flush_soon()

    def add_failure(self, condition: int, seed: int, error: str) -> None:
        sql = "INSERT OR REPLACE INTO runs VALUES (?, ?, ?, NULL, NULL)"
        self.queue(sql, condition, seed, error)

    def forget_failures(self) -> None:
        self.queue("DELETE FROM runs WHERE error IS NOT NULL")
        self.flush()


class Study(Reader):
    """A study, finished or in progress. Conditions are numbered from 0, in the plan's order."""

    KIND = STUDY

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.reload()

    def reload(self) -> None:
        self.plan = self._fact("plan", Plan)
        self.port: str | None = self._fact("port", str | None)  # type: ignore[arg-type]

    @property
    def code_digests(self) -> Digests:
        """Of the users' code that scored it. khevo 0.1 recorded none."""
        known = self._query("SELECT 1 FROM facts WHERE name = 'code_digests'")
        return self._fact("code_digests", Digests) if known else {}

    def finished_seeds(self, condition: int) -> list[int]:
        sql = "SELECT seed FROM runs WHERE condition = ? AND error IS NULL ORDER BY seed"
        return [seed for (seed,) in self._query(sql, condition)]

    def done_count(self) -> int:
        return int(self._query("SELECT count(*) FROM runs WHERE error IS NULL")[0][0])

    def pending(self) -> Iterator[tuple[int, int]]:
        """Conditions and seeds still to run, seed by seed, so that partial results are even."""
        plan = self.plan
        end, numbers = plan.first_seed + plan.seeds, range(len(plan.conditions))
        sql = "SELECT condition, seed FROM runs WHERE condition = ? AND seed BETWEEN ? AND ?"
        stride = max(ROWS_AT_ONCE // len(numbers), 10)
        for first in range(plan.first_seed, end, stride):
            seeds = range(first, min(first + stride, end))
            done = {row for n in numbers for row in self._query(sql, n, first, seeds[-1])}
            yield from ((n, seed) for seed in seeds for n in numbers if (n, seed) not in done)

    def failures(self) -> list[tuple[int, int, str, int]]:
        """For each different error: a condition and seed that met it, the error, and how often."""
        return self._query(
            "SELECT condition, min(seed), error, count(*) FROM runs WHERE error IS NOT NULL"
            " GROUP BY error ORDER BY count(*) DESC"
        )

    def measures(self, condition: int) -> dict[str, NDArray[Any]]:
        """A condition's results as columns, with a row for each seed and budget. NaN is none."""
        return self.results(condition).columns

    def results(self, condition: int) -> Results:
        names = "seed", *NUMBERS
        rows = self._query(
            f"SELECT {', '.join(names)}, measures, search_measures FROM results"
            " WHERE condition = ? ORDER BY seed, budget",
            condition,
        )
        with STUDY.read_errors(self.path):
            table = np.array([row[:-2] for row in rows], np.float64).reshape(-1, len(names))
            search = _columns([row[-1] for row in rows], TAKEN_NAMES)
            measures = _columns([row[-2] for row in rows], TAKEN_NAMES | search.keys())
        columns = dict(zip(names, table.T, strict=True))
        columns["seed"] = np.array([row[0] for row in rows], np.int64)  # a float would round
        columns |= {name: np.full(len(rows), np.nan) for name in ALWAYS_COLUMNS}
        return Results(columns | measures | search, list(measures), list(search))

    def results_after(self, row: int) -> list[tuple[int, int, int, float, float | None]]:
        """The row, condition, budget, stored and re-tested fitness of each newer result."""
        sql = "SELECT number, condition, budget, stored, retested FROM results WHERE number > ?"
        return self._query(sql + " ORDER BY number", row)

    def histories(self, condition: int) -> Iterator[list[Generation]]:
        seed = -1
        while rows := self._query(
            "SELECT seed, history FROM runs WHERE condition = ? AND seed > ? AND error IS NULL"
            f" ORDER BY seed LIMIT {ROWS_AT_ONCE}",
            condition,
            seed,
        ):
            yield from (self._history(blob) for _, blob in rows)
            seed = rows[-1][0]

    def record(self, condition: int, seed: int) -> RunRecord:
        where, key = "WHERE (condition, seed) = (?, ?)", (condition, seed)
        runs = self._query(f"SELECT error, history, start_from FROM runs {where}", *key)
        if not runs or runs[0][0]:
            why = f"it failed: {runs[0][0]}" if runs else "it has not been run"
            title = self.plan.conditions[condition].title
            raise InputError(f"{self.path} has no seed {seed} of {title!r}; {why}")
        [(_, history, start_from)] = runs
        rows = self._query(f"SELECT * FROM results {where} ORDER BY budget", *key)
        with STUDY.read_errors(self.path):
            return RunRecord(
                self._history(history),
                [
                    Result._make((*numbers, _named(means), _named(search), np.frombuffer(w, "<f4")))
                    for _, _, _, *numbers, means, search, w in rows
                ],
                msgspec.json.decode(start_from, type=Ancestor | None),
            )

    def _history(self, blob: bytes) -> list[Generation]:
        with STUDY.read_errors(self.path):
            return msgspec.json.decode(zlib.decompress(blob), type=list[Generation])


def _columns(texts: list[str], taken: set[str]) -> dict[str, NDArray[Any]]:
    rows = [_named(text) for text in texts]
    return {
        f"mean_{name}" if name in taken else name: np.array([row.get(name, np.nan) for row in rows])
        for name in dict.fromkeys(name for row in rows for name in row)
    }
