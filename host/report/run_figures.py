"""A run's curves: its fitness, what else its champions did, and what the search cost."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..base.streams import RETEST_GENERATION
from ..controllers.policy import can_run
from ..runs import Run
from ..runs.champions import champion_of
from ..runs.evolution import Generation
from ..tasks import Retest, describe, worth_showing
from ..tasks.measures import TOTAL
from .drawing import (
    COLOURS,
    Scale,
    add_legend,
    cost_scale,
    label,
    lowest,
    measure_scale,
    multiples,
    short_number,
)

CURVE_POINTS, FEWEST_CHAMPIONS, MOST_CHAMPIONS, MOST_TRIALS = 500, 8, 40, 100
RETEST_STEPS = 50_000_000  # in all; costly trials are run for fewer champions
RETESTED, BEST, MEAN = COLOURS[1], COLOURS[0], COLOURS[5]
LABEL_CHARACTERS = 24
SEARCH_FIGURES = {"step_size": "size of a mutation", "diversity": "genes' standard deviation"}


def retests_of(run: Run) -> dict[int, Retest]:
    """By generation. Earlier champions are re-tested now, if that needs no robot or user's code."""
    retests = {}
    if can_run(run.experiment.network) and not (run.port or run.experiment.task.fitness):
        simulation, kept = champion_of(run).experiment.simulation(), run.kept_generations()
        # The run's own trials, so that the curve does not jump at its last point.
        trials = min(run.experiment.retest_trials or MOST_TRIALS, MOST_TRIALS)
        groups = simulation.trial_groups(RETEST_GENERATION, trials)
        affordable = RETEST_STEPS // sum(len(group.trials) * group.steps for group in groups)
        count = min(max(affordable, FEWEST_CHAMPIONS), MOST_CHAMPIONS)
        for index in np.unique(np.linspace(0, len(kept) - 1, count).astype(int)):
            generation, weights = run.kept_champion(kept[index])
            retests[generation] = simulation.retest(weights, trials)
    return retests | {run.latest().generation: retest for retest in run.retests()}


class Curves(NamedTuple):
    """All that can be drawn of a run, against one of its costs."""

    history: Sequence[Generation]
    retests: Sequence[tuple[Generation, Retest]]
    cost: str
    on_a_port: bool

    @classmethod
    def of(cls, run: Run, retests: Mapping[int, Retest], cost: str | None = None) -> "Curves":
        history = run.sampled_history(CURVE_POINTS)
        usual = "robot_seconds" if history[-1].robot_seconds else "evaluations"
        retested = [(run.generation(number), retest) for number, retest in retests.items()]
        return cls(history, retested, cost or usual, bool(run.port))

    @property
    def retest_names(self) -> list[str]:
        return list(dict.fromkeys(name for _, retest in self.retests for name in retest.measures))

    @property
    def history_names(self) -> dict[str, str]:
        """Its columns, under names that tell a total from a trial's mean."""
        last = self.history[-1]
        names = [*last.measures, *(n for n in SEARCH_FIGURES if getattr(last, n) is not None)]
        return {TOTAL + name if describe(name).cost else name: name for name in names}

    @property
    def cost_scale(self) -> Scale:
        return cost_scale(self.cost, getattr(self.history[-1], self.cost))

    def draw_fitness(self, axes: Axes) -> Axes:
        spent, marker = self._spent(self.history), "." if len(self.history) == 1 else ""
        for name, shade in (("mean", MEAN), ("best", BEST)):
            values = [getattr(row, name) for row in self.history]
            axes.plot(spent, values, color=shade, lw=1, marker=marker, label=f"population's {name}")
        if self.retests:
            mean, low, high = np.array([retest[1:4] for _, retest in self.retests], float).T
            spent = self._spent([row for row, _ in self.retests])
            axes.plot(spent, mean, ".-", color=RETESTED, lw=1, ms=4, label="champion, re-tested")
            if len(spent) == 1:
                axes.vlines(spent, low, high, color=RETESTED, lw=1)
            axes.fill_between(spent, low, high, color=RETESTED, alpha=0.25, linewidth=0)
        return self._labelled(axes, "fitness")

    def draw_retested(self, axes: Axes, name: str) -> Axes:
        """The champions' mean of a measure."""
        scale = measure_scale(name, self.on_a_port)
        means = [retest.measures.get(name, np.nan) * scale.factor for _, retest in self.retests]
        spent = self._spent([row for row, _ in self.retests])
        axes.plot(spent, means, ".-", color=RETESTED, lw=1, ms=4)
        if describe(name).is_share:
            axes.set_ylim(-4, 104)
        elif describe(name).cost:
            _from_zero(axes, max(means))
        return self._labelled(axes, scale.label)

    def draw_history(self, axes: Axes, name: str) -> Axes:
        """A column of the history."""
        scale = Scale(SEARCH_FIGURES[name]) if name in SEARCH_FIGURES else measure_scale(name)
        values = np.array([row.as_dict().get(name) for row in self.history], float) * scale.factor
        axes.plot(self._spent(self.history), values, color=BEST, lw=1)
        if not describe(name).cost:
            return self._labelled(axes, scale.label)
        _from_zero(axes, np.nanmax(values))
        return self._labelled(axes, measure_scale(TOTAL + name, self.on_a_port).label)

    def _spent(self, rows: Sequence[Generation]) -> list[float]:
        factor = self.cost_scale.factor
        return [getattr(row, self.cost) * factor for row in rows]

    def _labelled(self, axes: Axes, name: str) -> Axes:
        axes.set_xlabel(self.cost_scale.label)
        axes.set_ylabel(label(name, LABEL_CHARACTERS), parse_math=False)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10), integer=True))
        axes.xaxis.set_major_formatter(short_number)
        axes.yaxis.set_major_formatter(short_number)
        return axes


def fitness_figure(curves: Curves) -> Figure:
    figure, [panel] = multiples(1, 3, 2.1)
    lines = curves.draw_fitness(panel).get_lines()[::-1]
    add_legend(figure, [(line, str(line.get_label())) for line in lines])
    return figure


def measure_panels(curves: Curves) -> tuple[list[str], list[str]]:
    """Which measures of the re-tests and of the history make a curve, and not a flat line."""
    retested = [
        name
        for name in worth_showing(curves.retest_names)
        if len({retest.measures.get(name) for _, retest in curves.retests}) > 1
    ]
    return retested, worth_showing(curves.history[-1].measures) if len(curves.history) > 1 else []


def measures_figure(curves: Curves) -> Figure:
    retested, recorded = measure_panels(curves)
    figure, panels = multiples(len(retested) + len(recorded), 1.7, 1.5, sharex=True)
    for panel, name in zip(panels, retested, strict=False):
        curves.draw_retested(panel, name)
    for panel, name in zip(panels[len(retested) :], recorded, strict=True):
        curves.draw_history(panel, name)
    for panel in panels[: -len(lowest(panels))]:
        panel.set_xlabel("")
    return figure


def _from_zero(axes: Axes, largest: float) -> None:
    top = max(largest, 1)
    axes.set_ylim(-0.04 * top, 1.04 * top)
