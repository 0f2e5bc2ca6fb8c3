"""Record a run as it goes."""

import sqlite3
import time
import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ..algorithms import Genomes
from ..controllers import Weights
from ..storage.database import array_to_blob, to_json
from ..storage.status import Telemetry
from ..storage.writer import Change, Writer
from ..tasks.retest import Retest
from .evolution import Checkpoint, Evolution, Generation, share_done
from .run_format import RUN, RobotTrial, keeps_champion


class Recorder(Writer):
    def __init__(
        self,
        path: Path,
        evolution: Evolution,
        port: str | None,
        *,
        new: bool,
        code_digest: str | None = None,
    ) -> None:
        self._controller = evolution.controller
        self._tethered = port is not None
        self._history: list[Generation] = []
        self._champions: list[tuple[int, Genomes]] = []
        self._checkpoint: Checkpoint | None = None
        self._stored_generation = evolution.latest.generation
        facts = {"experiment": evolution.experiment, "port": port, "code_digest": code_digest}
        share = share_done(evolution.experiment.stop, evolution.latest)
        super().__init__(RUN, path, facts, new, share)

    def add_generation(self, checkpoint: Checkpoint, earlier: Sequence[Generation] = ()) -> None:
        """`earlier` are those since the last checkpoint, whose champions are not kept."""
        self.check()
        with self._queue_lock:
            self._history += *earlier, checkpoint.latest
            self._checkpoint = checkpoint
            if self._keeps_champion(checkpoint.latest.generation):
                self._champions.append((checkpoint.latest.generation, checkpoint.champion))

    def add_retest(self, generation: int, retest: Retest) -> None:
        self.queue_change(lambda connection: write_retest(connection, generation, retest))

    def add_trial(self, trial: RobotTrial) -> None:
        self.queue(
            "INSERT OR REPLACE INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *trial[:5],
            trial.weights.astype("<f4").tobytes(),
            to_json(trial.measures),
            to_json({name: at.stop - at.start for name, at in trial.trace.channels.items()}),
            zlib.compress(trial.trace.data[..., 0].T.astype("<f4").tobytes()),
        )

    def drop_trial(self, trial: RobotTrial) -> None:
        self.queue(
            "DELETE FROM trials WHERE (generation, individual, trial) = (?, ?, ?)", *trial[:3]
        )

    def add_event(self, text: str) -> None:
        self.queue("INSERT INTO events VALUES (?, ?)", time.time(), text)

    def share_telemetry(self, telemetry: Telemetry) -> None:
        """From now on, each flush records what this object then holds."""
        self.status = replace(self.status, telemetry=telemetry)

    def _keeps_champion(self, generation: int) -> bool:
        return self._tethered or keeps_champion(generation)  # a robot's cannot be worked out again

    def _take_changes(self) -> list[Change]:
        changes = super()._take_changes()
        if self._checkpoint:
            generations = self._stored_generation, self._history, self._champions
            changes.append(partial(self._write, *generations, self._checkpoint))
            self._stored_generation = self._checkpoint.latest.generation
            self._history, self._champions, self._checkpoint = [], [], None
        return changes

    def _write(
        self,
        previous: int,
        history: list[Generation],
        champions: list[tuple[int, Genomes]],
        checkpoint: Checkpoint,
        connection: sqlite3.Connection,
    ) -> None:
        """It changes only the file, since the writer runs it again if the commit fails."""
        if not self._keeps_champion(previous):  # it was kept only as the latest
            connection.execute("DELETE FROM champions WHERE generation = ?", [previous])
        write_history(connection, history)
        kept = *champions, (checkpoint.latest.generation, checkpoint.champion)
        write_champions(connection, [(n, self._controller.express(genome)) for n, genome in kept])
        connection.executemany(
            "INSERT OR REPLACE INTO state VALUES (?, ?)",
            [(name, array_to_blob(array)) for name, array in checkpoint.state.items()],
        )


def write_history(connection: sqlite3.Connection, history: list[Generation]) -> None:
    rows = [(*row[:-1], to_json(row.measures)) for row in history]
    connection.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def write_champions(connection: sqlite3.Connection, champions: list[tuple[int, Weights]]) -> None:
    rows = [(generation, weights.astype("<f4").tobytes()) for generation, weights in champions]
    connection.executemany("INSERT OR REPLACE INTO champions VALUES (?, ?)", rows)


def write_retest(connection: sqlite3.Connection, generation: int, retest: Retest) -> None:
    row = generation, *retest[:4], to_json(retest.measures), retest.port
    connection.execute("INSERT INTO retests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
