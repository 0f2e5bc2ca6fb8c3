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
from ..experiments import Experiment, KheperaTask, Robot, Stop
from ..experiments.schema import MAX_SPREAD
from ..link import Khepera
from ..runs.evolution import Evolution
from ..runs.session import for_a_port
from ..tasks import UserFitness, load_fitness, simulate
from ..tether import Attendant, Rig, TetheredEvaluator
from . import fit_survey, survey

# A finalist for each multiple of robot.spread: bold ones win on a true twin, wary on a poor one.
SPREAD_FACTORS = 0.5, 1, 2, 4
ROUNDS = 2
REHEARSAL_BAUD = 38400


def check_twin(experiment: Experiment) -> None:
    """Refuse, before the robot moves, what could not be picked on it."""
    for_a_port(experiment, evolving=False)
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
    assert experiment.robot and isinstance(experiment.task, KheperaTask)
    finalists, offline_task = [], replace(experiment.task, reset="teleport")
    for number, factor in enumerate(SPREAD_FACTORS):
        offline = replace(
            experiment,
            seed=derive_key(experiment.seed, Stream.FINALIST, number) >> 1,
            task=offline_task,
            robot=replace_fields(twin, spread=min(experiment.robot.spread * factor, MAX_SPREAD)),
        )
        evolution = Evolution(offline)
        evolution.run_to_end(simulate(offline, fitness, threads))
        finalists.append(tuple(evolution.algorithm.champion.tolist()))
    tethered = replace(
        experiment,
        task=replace(experiment.task, trials=1, first_steps=None, stall_steps=0),
        robot=replace_fields(twin, spread=0.0),
        algorithm=ShortlistSettings(genomes=tuple(finalists)),
        stop=Stop(generations=ROUNDS),
        spent_seconds=spent_seconds,
    )
    return for_a_port(tethered, evolving=False)


def rehearse(firmware: Firmware, experiment: Experiment, calibrate: bool = True) -> Evolution:
    """All of `khevo twin` in virtual time, on a simulated robot that shows only its protocol."""
    fitness, stock = load_fitness(experiment, on_a_port=True), experiment.robot
    assert stock

    async def on_the_cable() -> Evolution:
        port = SocketPairPort(Cable(firmware, REHEARSAL_BAUD, experiment.seed))
        async with Khepera("socket://rehearsal", opener=port, guarded=False) as robot:
            rig = Rig(robot, for_a_port(experiment, evolving=False), Attendant(lambda _: None))
            twin = fit_survey(await survey(rig, stock), stock).profile if calibrate else stock
            await rig.prepare()
            tethered = shortlisted(experiment, twin, rig.robot_seconds, fitness)
            evolution = Evolution(tethered)
            assert isinstance(tethered.task, KheperaTask)
            rig.task = tethered.task
            evaluator = TetheredEvaluator(rig, tethered, fitness)
            while not evolution.finished:
                evolution.tell(await evaluator.evaluate(evolution.ask(), evolution.generation))
            return evolution

    return run_in_virtual_time(on_the_cable())
