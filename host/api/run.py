"""Runs as programs get them."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from .. import runs
from ..base.errors import InputError
from ..base.text import suggestion
from ..runs.champions import champion_of
from ..runs.run import Elite
from ..runs.tournament import Tournament, tournament_of
from ..storage.database import Reader
from .arguments import Reference, as_path, counted
from .champion import Champion
from .tables import Table, table_of
from .trace import Trace
from .weights import Weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TABLES = "history", "retests", "trials", "steps", "events", "archive"


class OpenFile(Reader, os.PathLike[str]):
    """It goes wherever a path does, and to another process."""

    closed = False

    def __init__(self, path: Reference) -> None:
        super().__init__(as_path(path))

    def close(self) -> None:
        super().close()
        self.closed = True

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        if self.closed:
            raise InputError(
                f"{self.path} has been closed; khevo.{type(self).__name__}({str(self.path)!r}) "
                "opens it again"
            )
        return super()._query(sql, *parameters)

    def __fspath__(self) -> str:
        return str(self.path if self.path.absolute() == self._place else self._place)

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (str(self._place),)


class Run(OpenFile, runs.Run):
    """A run's file, finished or in progress. Reading it changes nothing."""

    def kept_champion(self, at_most: int | None = None) -> tuple[int, Weights]:
        generation, weights = super().kept_champion(at_most)
        return generation, Weights.of(weights, self.experiment.network)

    def elite(self, /, **measures: float) -> Elite:
        elite = super().elite(**measures)
        return elite._replace(weights=Weights.of(elite.weights, self.experiment.network))

    def robot_trials(self, generation: int | None = None) -> Iterator[runs.RobotTrial]:
        experiment = self.experiment
        for trial in super().robot_trials(generation):
            yield trial._replace(
                weights=Weights.of(trial.weights, experiment.network),
                trace=Trace.of(trial.trace, experiment.terminals.period_ms / 1000),
            )

    def generation(self, number: int) -> runs.evolution.Generation:
        if not 1 <= number <= (last := self.latest().generation):
            raise InputError(f"{self.path} has generations 1 to {last}, not {number}")
        return super().generation(int(number))

    def controller(
        self,
        generation: int | None = None,
        elite: Mapping[str, float] | None = None,
        team: str = "first",
    ) -> Champion:
        """The champion with its experiment: the latest, an earlier generation's, or an elite."""
        number = None if generation is None else counted("generation", generation)
        return Champion.of(champion_of(self, number, elite).of_team(team))

    def tournament(self) -> Tournament | None:
        """Of a co-evolution: each generation's champion against every other's rivals."""
        return tournament_of(self)

    def table(self, name: str = "history") -> Table:
        """One of TABLES, as columns."""
        if name not in TABLES:
            raise InputError(f"a run has no table {name!r}. {suggestion(name, TABLES)}")
        if name == "history":
            return table_of(row.as_dict() for row in self.history())
        if name == "retests":
            return table_of(retest.as_dict() for retest in self.retests())
        if name == "events":
            return table_of({"time": time, "text": text} for _, time, text in self.events())
        if name == "trials":
            return table_of(map(_trial_record, self.robot_trials()))
        from .exporting import records

        names, *rows = records(self, "traces" if name == "steps" else name)
        return table_of(dict(zip(map(str, names), row, strict=True)) for row in rows)

    def plot(
        self, ax: "Axes | None" = None, *, measure: str = "fitness", against: str | None = None
    ) -> "Axes":
        """A measure over the run, against "generation", "evaluations" or "robot_seconds"."""
        from ..report.plots import plot_run

        return plot_run(self, ax, measure=measure, against=against)

    def plot_trail(self, ax: "Axes | None" = None, *, trial: int = 1) -> "Axes":
        """The champion's path in one of the re-test's trials."""
        return self.controller().plot_trail(ax, trial=trial)

    def plot_weights(self, ax: "Axes | None" = None) -> "Axes":
        return self.controller().plot_weights(ax)

    def plot_archive(self, ax: "Axes | None" = None) -> "Axes":
        """The fitness of a map-elites run's elites."""
        from ..report.plots import plot_archive

        return plot_archive(self, ax)

    def __repr__(self) -> str:
        from ..ui.notebook import run_text

        return f"<Run {self.path}, closed>" if self.closed else run_text(self)

    def _repr_html_(self) -> str | None:
        from ..ui.notebook import run_html

        return None if self.closed else run_html(self)


def _trial_record(trial: runs.RobotTrial) -> dict[str, object]:
    """Numbered as in the table of steps."""
    return {
        "generation": trial.generation,
        "individual": trial.individual + bool(trial.generation),
        "trial": trial.trial + 1,
        "fitness": trial.fitness,
        "robot_seconds": trial.robot_seconds,
        **trial.measures,
    }
