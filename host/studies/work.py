"""One run of a study, from its condition and seed. This is what workers execute."""

from dataclasses import replace as replace_fields

from msgspec.structs import replace

from ...fastcore import derive_key
from ..base.streams import Stream
from ..experiments import Experiment
from ..runs.champions import Champion
from ..runs.evolution import Evolution, Generation
from ..runs.run_format import keeps_champion
from ..tasks import UserFitness
from .plan import Condition
from .results import Result, RunRecord, result_of

Functions = dict[str | None, UserFitness]  # users' fitness functions, loaded, by their references


def seeded(condition: Condition, seed: int) -> Experiment:
    """The run's experiment, but for what it starts from."""
    experiment = replace(condition.experiment, seed=seed)
    if condition.robot_tolerance and experiment.robot:
        key = derive_key(seed, Stream.OWN_ROBOT)
        robot = experiment.robot.sibling(key, condition.robot_tolerance)
        experiment = replace(experiment, robot=robot)
    return experiment


def full_experiment(condition: Condition, seed: int, functions: Functions) -> Experiment:
    experiment = seeded(condition, seed)
    if condition.after is None:
        return experiment
    first = replace(condition.after, seed=seed)
    evolution = Evolution(first)
    evolution.evolve_offline(first.simulation(functions.get(first.task.fitness)))
    return replace(experiment, start_from=Champion(first, evolution.champion).as_ancestor())


def run_condition(condition: Condition, seed: int, functions: Functions) -> RunRecord:
    experiment = full_experiment(condition, seed, functions)
    simulation = experiment.simulation(functions.get(experiment.task.fitness))
    evolution = _rehearsed(condition, experiment) if condition.twin else Evolution(experiment)
    history: dict[int, Generation] = {}
    results: list[Result] = []

    def thin() -> None:
        if keeps_champion(evolution.latest.generation):
            history[evolution.latest.generation] = evolution.latest

    for number, budget in enumerate(condition.budgets):
        if not condition.twin:
            evolution.evolve_offline(simulation, thin, until=budget)
        latest, weights, trials = evolution.latest, evolution.champion, experiment.retest_trials
        retest = simulation.retest(weights, trials) if trials else None
        history[latest.generation] = latest
        results.append(result_of(number, latest, weights, retest, experiment, simulation))
    return RunRecord(list(history.values()), results, experiment.start_from)


def _rehearsed(condition: Condition, experiment: Experiment) -> Evolution:
    """The twin knows the arena and the stock profile, but not this seed's own robot."""
    from ..calibration.twin import rehearse
    from ..tether.simulated import make_firmware

    assert condition.twin and condition.twin.robot and condition.experiment.robot
    told = replace(
        condition.twin,
        seed=experiment.seed,
        arena=experiment.arena,
        robot=replace_fields(condition.experiment.robot, spread=condition.twin.robot.spread),
        start_from=experiment.start_from or condition.twin.start_from,
    )
    return rehearse(make_firmware(experiment), told, condition.calibrate)
