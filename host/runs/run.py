"""Read a run file. Nothing here runs code of the user's."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...sim import Trace
from ...sim.trace import lay_out
from ..algorithms import Archive, MapElitesSettings, State
from ..base.errors import InputError
from ..controllers import Weights
from ..experiments import Experiment
from ..storage.database import Reader, blob_to_array, to_json
from ..tasks.retest import Retest
from .evolution import Evolution, Generation
from .run_format import RUN, RobotTrial

ROWS_AT_ONCE = 5_000
_measures = msgspec.json.Decoder(dict[str, float]).decode


class Elite(NamedTuple):
    weights: Weights
    fitness: float  # like the measures, from the trials that won it its cell
    measures: dict[str, float]


class Run(Reader):
    """A run, finished or in progress."""

    KIND = RUN

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.reload()

    def reload(self) -> None:
        """Pick up the settings again, as after the run was extended."""
        self.experiment = self._fact("experiment", Experiment)
        self.port: str | None = self._fact("port", str | None)  # type: ignore[arg-type]

    @property
    def code_digest(self) -> str | None:
        """Of the user's code that scored it. None if there was none, and in khevo 0.1's files."""
        rows = self._query("SELECT json_extract(json, '$') FROM facts WHERE name = 'code_digest'")
        return rows[0][0] if rows else None

    def latest(self) -> Generation:
        """The last generation recorded; generation 0 if there is none yet."""
        rows = self._query("SELECT * FROM history ORDER BY generation DESC LIMIT 1")
        return self._generations(rows)[0] if rows else Generation()

    def generation(self, number: int) -> Generation:
        with RUN.read_errors(self.path):
            [row] = self._query("SELECT * FROM history WHERE generation = ?", number)
        return self._generations([row])[0]

    def history(self, after: int = 0) -> Iterator[Generation]:
        sql = f"SELECT * FROM history WHERE generation > ? ORDER BY generation LIMIT {ROWS_AT_ONCE}"
        while rows := self._query(sql, after):
            yield from self._generations(rows)
            after = rows[-1][0]

    def sampled_history(self, count: int) -> list[Generation]:
        """Evenly spaced generations, first and last included, at a cost that ignores the length."""
        numbers = np.linspace(1, self.latest().generation, count).round().astype(int).tolist()
        rows = self._query(
            "SELECT * FROM history WHERE generation IN (SELECT (SELECT min(generation) FROM history"
            " WHERE generation >= value) FROM json_each(?)) ORDER BY generation",
            to_json(numbers),
        )
        return self._generations(rows)

    def kept_champion(self, at_most: int | None = None) -> tuple[int, Weights]:
        """The last champion kept up to a generation: its generation, and its weights."""
        rows = self._query(
            "SELECT * FROM champions WHERE generation <= coalesce(?, generation)"
            " ORDER BY generation DESC LIMIT 1",
            at_most,
        )
        if not rows:
            raise InputError(f"{self.path} has no champion yet: its first generation is unfinished")
        return rows[0][0], self._weights(rows[0][1])

    def kept_generations(self) -> list[int]:
        return [number for (number,) in self._query("SELECT generation FROM champions")]

    @property
    def champion(self) -> Weights:
        """The weights of the controller that the algorithm recommends."""
        return self.kept_champion()[1]

    def archive(self) -> Archive | None:
        """The elites so far, if the algorithm is map-elites and a generation is finished."""
        settings = self.experiment.algorithm
        if not isinstance(settings, MapElitesSettings) or not (state := self.state()):
            return None
        with RUN.read_errors(self.path):
            return Archive.from_state(settings, state)

    def needed_archive(self) -> Archive:
        """The same, or an error. A study keeps no elites, so its runs are evolved again."""
        if (archive := self.archive()) is not None:
            return archive
        settings, latest = self.experiment.algorithm, self.latest()
        if not isinstance(settings, MapElitesSettings):
            raise InputError(f"{self.path} has no elites. Only map-elites keeps them")
        if not latest.generation:
            raise InputError(f"{self.path} has no elites yet: its first generation is unfinished")
        evolution = Evolution(self.experiment)
        if self.is_repeatable and evolution.repeat(self.experiment.simulation(), latest):
            return Archive.from_state(settings, evolution.algorithm.state())
        raise InputError(
            f"{self.path} came from a study, which keeps no elites, and they cannot be worked out "
            "again here; run that experiment and seed with `khevo evolve`"
        )

    @property
    def is_repeatable(self) -> bool:
        """Whether it can be evolved again, with neither a robot nor a user's code."""
        experiment = self.experiment
        is_users = experiment.algorithm.name == "external" or experiment.controller.name == "policy"
        return not (self.port or experiment.task.fitness or is_users)

    def elite(self, /, **measures: float) -> Elite:
        """The elite nearest to these measures."""
        archive = self.needed_archive()
        row = archive.nearest(**measures)
        return Elite(
            self.experiment.build_controller().express(archive.genomes[row]),
            float(archive.fitness[row]),
            {name: float(values[row]) for name, values in archive.measures.items()},
        )

    def retests(self) -> list[Retest]:
        """Of the latest champion, the newest last."""
        sql = "SELECT * FROM retests WHERE generation = (SELECT max(generation) FROM history)"
        with RUN.read_errors(self.path):
            return [
                Retest(trials, mean, low, high, _measures(measures), port)
                for *_, trials, mean, low, high, measures, port in self._query(sql + " ORDER BY 1")
            ]

    def state(self) -> State:
        with RUN.read_errors(self.path):
            return {name: blob_to_array(blob) for name, blob in self._query("SELECT * FROM state")}

    def state_array(self, name: str) -> NDArray[Any]:
        """One of the algorithm's arrays, such as "fitness"; empty if there is none."""
        rows = self._query("SELECT array FROM state WHERE name = ?", name)
        with RUN.read_errors(self.path):
            return blob_to_array(rows[0][0]) if rows else np.empty(0)

    def robot_trials(self, generation: int | None = None) -> Iterator[RobotTrial]:
        """The trials that ran on a port, in the order that they ran."""
        where, values = ("", ()) if generation is None else ("WHERE generation = ?", (generation,))
        for (number,) in self._query(f"SELECT number FROM trials {where} ORDER BY 1", *values):
            for row in self._query("SELECT * FROM trials WHERE number = ?", number):
                _, *head, weights, measures, widths, blob = row
                with RUN.read_errors(self.path):
                    channels = lay_out(msgspec.json.decode(widths, type=dict[str, int]))
                    rows = np.frombuffer(zlib.decompress(blob), "<f4")
                    rest = Trace.of_one_trial(rows, channels), _measures(measures)
                yield RobotTrial._make((*head, self._weights(weights), *rest))

    def event_count(self) -> int:
        return int(self._query("SELECT coalesce(max(rowid), 0) FROM events")[0][0])

    def events(self, after: int = 0, last: int = -1) -> list[tuple[int, float, str]]:
        """What befell a tethered run: each event's number, time and text."""
        sql = "SELECT rowid, * FROM events WHERE rowid > ? ORDER BY rowid DESC LIMIT ?"
        return self._query(sql, after, last)[::-1]

    def _generations(self, rows: list[Any]) -> list[Generation]:
        with RUN.read_errors(self.path):
            return [Generation._make((*row[:-1], _measures(row[-1]))) for row in rows]

    def _weights(self, blob: bytes) -> Weights:
        with RUN.read_errors(self.path):
            weights: Weights = self.experiment.network.checked_weights(
                [np.frombuffer(blob, "<f4")]
            )[0]
        return weights
