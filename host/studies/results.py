"""What a study keeps of each run."""

from collections.abc import Mapping
from typing import NamedTuple

from ..controllers import Weights, connection_counts
from ..experiments import Ancestor, Experiment
from ..runs.champions import Champion
from ..runs.evolution import Generation
from ..tasks import Retest, Simulation
from ..tasks.measures import TOTAL

SETTLING_STEPS = 10  # the wheels are still speeding up


class Result(NamedTuple):
    """A run as it stood at one budget. Its fields are the columns of the `results` table."""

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
    step_noise: float | None  # the deviation of the step's fitness over one trial
    connections: int
    hidden_units: int  # that reach an output
    measures: Mapping[str, float]  # the re-test's means
    search_measures: Mapping[str, float]  # the generation's: costs so far, and an archive's figures
    weights: Weights

    def retest(self, port: str | None) -> Retest | None:
        if self.retested is None:
            return None
        return Retest(self.trials, self.retested, self.low, self.high, self.measures, port)


NUMBERS = Result._fields[: Result._fields.index("measures")]


class RunRecord(NamedTuple):
    history: list[Generation]  # thinned
    results: list[Result]
    start_from: Ancestor | None = None


def result_of(
    budget: int,
    latest: Generation,
    weights: Weights,
    retest: Retest | None,
    experiment: Experiment,
    simulation: Simulation,
) -> Result:
    trace, step_noise = simulation.trace(weights), None
    if trace and "step_fitness" in trace.channels and trace.steps[0] > SETTLING_STEPS:
        step_noise = float(trace.step_fitness[0, SETTLING_STEPS : trace.steps[0]].std())
    return Result(
        budget=budget,
        generation=latest.generation,
        evaluations=latest.evaluations,
        steps=latest.steps,
        robot_seconds=latest.robot_seconds,
        stored=latest.best,
        retested=retest.mean if retest else None,
        low=retest.low if retest else None,
        high=retest.high if retest else None,
        trials=retest.trials if retest else 0,
        step_noise=step_noise,
        connections=int(connection_counts(experiment.network, weights)),
        hidden_units=Champion(experiment, weights).units_in_use,
        measures=retest.measures if retest else {},
        search_measures={
            TOTAL + name if name in simulation.TOTALS else name: value
            for name, value in latest.measures.items()
        },
        weights=weights,
    )
