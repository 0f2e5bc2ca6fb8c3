"""The report of one run."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from ..export import history_rows, trace_rows
from ..runs import Run
from ..runs.champions import champion_of
from ..tasks.retest import Retest
from ..ui.summary import result_lines
from .document import Heading, Plot, Report, Table
from .drawing import COLOURS, COST_AXES, add_legend, champions_figure, grid

CURVE_POINTS, RETESTED_CHAMPIONS, RETEST_TRIALS = 500, 40, 40


def run_report(run: Run) -> Report:
    champion, retests = champion_of(run), _retests(run)
    report = Report(f"{run.experiment.name}, seed {run.experiment.seed}", [*result_lines(run)])
    report.parts += [
        Heading("Fitness"),
        Plot(
            "fitness",
            "The best and the mean of each generation, luck included, and its champion on fresh "
            "trials, with a 95% band.",
            partial(_curves, run, retests),
        ),
        Heading("The champion"),
        Plot(
            "champion",
            "Its trail in simulation, from blue to red, and its weights.",
            partial(champions_figure, [(f"generation {champion.generation:,}", champion)]),
        ),
        Table("What wrote this run", run.versions),
    ]
    report.spreadsheets["history"] = history_rows(run)
    rows = [{"generation": generation} | retest.as_dict() for generation, retest in retests.items()]
    names = list(dict.fromkeys(name for row in rows for name in row))
    report.spreadsheets["retests"] = [
        names,
        *([row.get(name) for name in names] for row in rows),
    ]
    if run.port:
        report.spreadsheets["traces"] = trace_rows(run)
    return report


def _retests(run: Run) -> dict[int, Retest]:
    """Earlier champions are re-tested now, where that needs neither a robot nor a user's code."""
    retests = {}
    if not (run.port or run.experiment.task.fitness):
        simulation, kept = run.experiment.simulation(), run.kept_generations()
        for index in np.unique(np.linspace(0, len(kept) - 1, RETESTED_CHAMPIONS).astype(int)):
            generation, weights = run.kept_champion(kept[index])
            retests[generation] = simulation.retest(weights, RETEST_TRIALS)
    return retests | {run.latest().generation: retest for retest in run.retests()}


def _curves(run: Run, retests: dict[int, Retest]) -> Figure:
    history = run.sampled_history(CURVE_POINTS)
    costs = [name for name in COST_AXES if getattr(history[-1], name)]
    figure, [axes] = grid(1, len(costs), 3, sharey=True)
    retested_at = [run.generation(generation) for generation in retests]
    mean, low, high = np.array([r[1:4] for r in retests.values()], float).reshape(-1, 3).T
    for panel, cost in zip(axes, costs, strict=True):
        name, divisor = COST_AXES[cost]
        spent = [getattr(row, cost) / divisor for row in history]
        panel.plot(spent, [row.best for row in history], color=COLOURS[2], linewidth=1)
        panel.plot(spent, [row.mean for row in history], color=COLOURS[0], linewidth=1)
        spent = [getattr(row, cost) / divisor for row in retested_at]
        panel.plot(spent, mean, ".-", color=COLOURS[1])
        panel.fill_between(spent, low, high, color=COLOURS[1], alpha=0.25, linewidth=0)
        panel.set_xlabel(name)
    axes[0].set_ylabel("fitness")
    add_legend(figure, {"re-tested": COLOURS[1], "best": COLOURS[2], "mean": COLOURS[0]})
    return figure
