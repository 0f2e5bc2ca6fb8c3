"""What a study keeps of each run."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..controllers import Weights, connection_counts
from ..experiments import Experiment, Stop
from ..experiments.schema import Ancestor
from ..runs.champions import Champion
from ..runs.evolution import Generation, share_done
from ..runs.run_format import keeps_champion
from ..tasks.retest import Retest

SETTLING_STEPS = 10  # the wheels are still speeding up


class Result(NamedTuple):
    """A run as it stood at one budget."""

    budget: int  # which of the condition's, from 0
    generation: int
    evaluations: int
    steps: int
    robot_seconds: float
    stored: float  # that generation's best, luck included
    retested: float | None
    low: float | None
    high: float | None
    trials: int
    success: float | None
    laps: float | None
    step_noise: float | None  # the deviation of Eq. 3 over the steps of one trial
    connections: int
    hidden_units: int  # that reach an output
    weights: Weights


class RunRecord(NamedTuple):
    history: list[Generation]  # thinned
    results: list[Result]
    start_from: Ancestor | None = None


def record_run(
    generations: Iterable[Generation],
    budgets: tuple[Stop, ...],
    measure: Callable[[int, Generation], Result],
) -> RunRecord:
    """Follow a run to its last budget. `measure` is called before the next generation is drawn."""
    history: list[Generation] = []
    results: list[Result] = []
    for latest in generations:
        reached = len(results)
        while len(results) < len(budgets) and share_done(budgets[len(results)], latest) >= 1:
            results.append(measure(len(results), latest))
        if len(results) > reached or keeps_champion(latest.generation):
            history.append(latest)
        if len(results) == len(budgets):
            break
    return RunRecord(history, results)


def result_of(
    budget: int, latest: Generation, weights: Weights, retest: Retest | None, experiment: Experiment
) -> Result:
    champion, step_noise = Champion(experiment, weights), None
    trace = experiment.simulation().trace(weights)
    if trace and "step_fitness" in trace.channels and trace.steps[0] > SETTLING_STEPS:
        step_noise = float(trace.step_fitness[0, SETTLING_STEPS:].std())
    return Result(
        budget,
        latest.generation,
        latest.evaluations,
        latest.steps,
        latest.robot_seconds,
        latest.best,
        retest and retest.mean,
        retest and retest.low,
        retest and retest.high,
        retest.trials if retest else 0,
        retest and retest.measures.get("success"),
        retest and retest.measures.get("laps"),
        step_noise,
        int(connection_counts(champion.network, weights)),
        champion.units_in_use,
        weights,
    )
