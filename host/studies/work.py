"""One run of a study, from its condition and seed. This is what workers execute."""

from collections.abc import Iterator
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from ...fastcore import derive_key
from ..base.streams import Stream
from ..experiments import Experiment, Stop
from ..runs.champions import Champion
from ..runs.evolution import Evolution, Generation
from .plan import Condition
from .results import Result, RunRecord, record_run, result_of


def seeded(condition: Condition, seed: int) -> Experiment:
    """The run's experiment, but for what it starts from."""
    experiment = replace(condition.experiment, seed=seed)
    if condition.robot_tolerance and experiment.robot:
        key = derive_key(seed, Stream.OWN_ROBOT)
        robot = experiment.robot.sibling(key, condition.robot_tolerance)
        experiment = replace(experiment, robot=robot)
    return experiment


def starting_point(condition: Condition, seed: int) -> Champion | None:
    if condition.after is None:
        return None
    first = replace(condition.after, seed=seed)
    evolution = Evolution(first)
    evolution.evolve_offline(first.simulation(first.load_fitness()))
    return Champion(first, evolution.champion)


def full_experiment(condition: Condition, seed: int) -> Experiment:
    experiment, start = seeded(condition, seed), starting_point(condition, seed)
    return replace(experiment, start_from=start.as_ancestor()) if start else experiment


def run_condition(condition: Condition, seed: int) -> RunRecord:
    experiment = full_experiment(condition, seed)
    simulation = experiment.simulation(experiment.load_fitness())
    if condition.twin:
        from ..calibration.twin import rehearse
        from ..tether.simulated import make_firmware

        # The twin knows the arena and the stock profile, but not this seed's own robot.
        assert condition.twin.robot and condition.experiment.robot
        stock = replace_fields(condition.experiment.robot, spread=condition.twin.robot.spread)
        told = replace(condition.twin, seed=seed, arena=experiment.arena, robot=stock)
        evolution = rehearse(make_firmware(experiment), told, condition.calibrate)
    else:
        evolution = Evolution(experiment)

    def generations() -> Iterator[Generation]:
        while True:
            evolution.evolve_offline(simulation, until=Stop(generations=evolution.generation))
            yield evolution.latest

    def measure(budget: int, latest: Generation) -> Result:
        weights, trials = evolution.champion, experiment.retest_trials
        retest = simulation.retest(weights, trials) if trials else None
        return result_of(budget, latest, weights, retest, experiment)

    if condition.twin:
        record = RunRecord([evolution.latest], [measure(0, evolution.latest)])
    else:
        record = record_run(generations(), condition.budgets, measure)
    return record._replace(start_from=experiment.start_from)
