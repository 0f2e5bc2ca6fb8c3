"""Evolve finalists on a robot's twin, and let the robot pick among them."""

from dataclasses import replace as replace_fields

from msgspec.structs import replace

from ...fastcore import derive_key
from ...sim.cable import Cable
from ...sim.firmware import Firmware
from ...sim.virtual_time import SocketPairPort, run_in_virtual_time
from ..algorithms.shortlist import ShortlistSettings
from ..base.errors import InputError
from ..base.streams import Stream
from ..experiments import Experiment, Stop
from ..link import Khepera
from ..runs.evolution import Evolution
from ..tasks import Robot, UserFitness
from ..tasks.task import MAX_SPREAD
from ..tether import Attendant, Rig, TetheredEvaluator
from . import fit_survey, survey

# A finalist for each multiple of robot.spread: bold ones win on a true twin, wary on a poor one.
SPREAD_FACTORS = 0.5, 1, 2, 4
ROUNDS = 2
REHEARSAL_BAUD = 38400


def check_twin(experiment: Experiment) -> None:
    """Refuse, before the robot moves, what could not be picked on it."""
    experiment.for_a_port(evolving=False)
    if experiment.rotate or experiment.controller.name == "growing":
        raise InputError("a twin needs a controller of fixed size, with no rotation")
    Evolution(experiment)


def shortlisted(
    experiment: Experiment,
    twin: Robot,
    spent_seconds: float,
    fitness: UserFitness | None = None,
    threads: int = 1,
) -> Experiment:
    """Evolve offline as `experiment` says. Returns the experiment that the robot is to run."""
    assert experiment.robot
    task = experiment.task.on_a_port()
    finalists, offline_task = [], replace(task, reset="teleport")
    for number, factor in enumerate(SPREAD_FACTORS):
        offline = replace(
            experiment,
            seed=derive_key(experiment.seed, Stream.FINALIST, number) >> 1,
            task=offline_task,
            robot=replace_fields(twin, spread=min(experiment.robot.spread * factor, MAX_SPREAD)),
        )
        evolution = Evolution(offline)
        evolution.evolve_offline(offline.simulation(fitness, threads))
        finalists.append(tuple(evolution.algorithm.champion.tolist()))
    tethered = replace(
        experiment,
        task=replace(task, trials=1, first_steps=None, stall_steps=0),
        robot=replace_fields(twin, spread=0.0),
        algorithm=ShortlistSettings(genomes=tuple(finalists)),
        stop=Stop(generations=ROUNDS),
        spent_seconds=spent_seconds,
    )
    return tethered.for_a_port(evolving=False)


def rehearse(firmware: Firmware, experiment: Experiment, calibrate: bool = True) -> Evolution:
    """All of `khevo twin` in virtual time, on a simulated robot that shows only its protocol."""
    fitness, stock = experiment.load_fitness(on_a_port=True), experiment.robot
    assert stock

    async def on_the_cable() -> Evolution:
        port = SocketPairPort(Cable(firmware, REHEARSAL_BAUD, experiment.seed))
        async with Khepera("socket://rehearsal", opener=port, guarded=False) as robot:
            rig = Rig(robot, experiment.for_a_port(evolving=False), Attendant(lambda _: None))
            twin = fit_survey(await survey(rig, stock), stock).profile if calibrate else stock
            await rig.prepare()
            tethered = shortlisted(experiment, twin, rig.robot_seconds, fitness)
            evolution = Evolution(tethered)
            rig.task = tethered.task.on_a_port()
            evaluator = TetheredEvaluator(rig, tethered, fitness)
            await evolution.evolve(evaluator.evaluate, lambda: None)
            return evolution

    return run_in_virtual_time(on_the_cable())
