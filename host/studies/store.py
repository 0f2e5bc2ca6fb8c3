"""The study file: its tables, its writer and its reader. docs/run-files.md describes it."""

import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..base.errors import InputError
from ..experiments.schema import Ancestor
from ..runs import RUN, Run
from ..runs.evolution import Generation
from ..storage.database import STUDY_ID, FileKind, Reader, to_json
from ..storage.writer import Writer
from .plan import Plan
from .results import Result, RunRecord

SUFFIX = ".study"
ROWS_AT_ONCE = 500

STUDY = FileKind(
    noun="study file",
    application_id=STUDY_ID,
    version=1,
    tables={
        "runs": """condition INTEGER, seed INTEGER, error TEXT, history BLOB,
        start_from TEXT, PRIMARY KEY (condition, seed)""",
        "results": """condition INTEGER, seed INTEGER, budget INTEGER, generation INTEGER,
        evaluations INTEGER,
        steps INTEGER, robot_seconds REAL, stored REAL, retested REAL, low REAL, high REAL,
        trials INTEGER, success REAL, laps REAL, step_noise REAL, connections INTEGER,
        hidden_units INTEGER, weights BLOB NOT NULL, PRIMARY KEY (condition, seed, budget)""",
    },
)
MEASURES = Result._fields[:-1]


def open_run_or_study(path: Path) -> "Run | Study":
    if STUDY.holds(path):
        return Study(path)
    if RUN.holds(path):
        return Run(path)
    raise InputError(f"{path} is not a khevo run file or study file")


class StudyRecorder(Writer):
    def __init__(self, path: Path, plan: Plan, port: str | None, done: int, *, new: bool) -> None:
        super().__init__(STUDY, path, {"plan": plan, "port": port}, new, done / plan.run_count)

    def add_run(self, condition: int, seed: int, record: RunRecord) -> None:
        history = zlib.compress(msgspec.json.encode(record.history), 1)
        rows = [
            (condition, seed, *result[:-1], result.weights.astype("<f4").tobytes())
            for result in record.results
        ]

        def write(connection: sqlite3.Connection) -> None:
            connection.execute(
                "INSERT OR REPLACE INTO runs VALUES (?, ?, NULL, ?, ?)",
                (condition, seed, history, to_json(record.start_from)),
            )
            connection.executemany(
                f"INSERT INTO results VALUES ({', '.join('?' * len(rows[0]))})", rows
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

    def measures(self, condition: int) -> dict[str, np.ndarray[Any, Any]]:
        """ "seed" and each field of `Result` but the weights, as columns. NaN stands for none."""
        names = "seed", *MEASURES
        rows = self._query(
            f"SELECT {', '.join(names)} FROM results WHERE condition = ? ORDER BY seed, budget",
            condition,
        )
        with STUDY.read_errors(self.path):
            table = np.array(rows, np.float64).reshape(-1, len(names))
        seeds = np.array([row[0] for row in rows], np.int64)  # a float would round large ones
        return dict(zip(names, table.T, strict=True)) | {"seed": seeds}

    def results_after(self, row: int) -> list[tuple[int, int, int, float, float | None]]:
        """The row, condition, budget, stored and re-tested fitness of each newer result."""
        sql = "SELECT rowid, condition, budget, stored, retested FROM results WHERE rowid > ?"
        return self._query(sql + " ORDER BY rowid", row)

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
                [Result._make((*row[2:-1], np.frombuffer(row[-1], "<f4"))) for row in rows],
                msgspec.json.decode(start_from, type=Ancestor | None),
            )

    def _history(self, blob: bytes) -> list[Generation]:
        with STUDY.read_errors(self.path):
            return msgspec.json.decode(zlib.decompress(blob), type=list[Generation])
