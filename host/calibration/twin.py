"""Evolve finalists on a robot's twin, and let the robot pick among them."""

from dataclasses import replace as replace_fields

from msgspec.structs import replace

from ...fastcore import derive_key
from ...sim import Arena
from ...sim.cable import Cable
from ...sim.firmware import Firmware
from ...sim.profile import LIMITS
from ...sim.virtual_time import SocketPairPort, run_in_virtual_time
from ..algorithms.shortlist import ShortlistSettings
from ..base.errors import InputError
from ..base.streams import Stream
from ..experiments import Experiment, Stop
from ..experiments.objections import refuse_evolution
from ..link import connect
from ..runs.evolution import Evolution
from ..tasks import DrivingTask, Robot, UserFitness
from ..tasks.task import MAX_SPREAD
from ..tether import Attendant, Rig, TetheredEvaluator
from .measuring import check_guess, measure

# A finalist for each multiple of robot.spread: bold ones win on a true twin, wary on a poor one.
SPREAD_FACTORS = 1.5, 0.6, 0.3
PADDING = 0.04  # of the diameter. Without it, evolution learns to miss a wall by a hair
AS_GIVEN = 3  # trials from a start, for each one facing the other way
# A robot cannot end a trial at a touch, as its twin does, so it is charged for each instead.
PORT_REWARD = {"salomon": 1.0, "contacts": -10.0}


def check_twin(experiment: Experiment, calibrating: bool = True) -> Experiment:
    """Refuse, before the robot moves, what would fail or do nothing. Returns the robot's terms."""
    on_the_robot, task = _for_the_robot(experiment), experiment.task.in_an_arena()
    assert experiment.robot
    if experiment.rotate or experiment.controller.name == "growing":
        raise InputError("a twin needs a controller of fixed size, with no rotation")
    if task.reset == "teleport":
        raise InputError(
            "task.reset is for the robot, which cannot teleport; the twin always does. Remove it."
        )
    if experiment.stop.robot_minutes:
        raise InputError(
            "stop.robot_minutes would limit the twin's simulated time, and not the robot's; give "
            "stop.generations or stop.evaluations"
        )
    for key in ("teleport_seconds", "prompt_seconds"):
        if getattr(task, key) != getattr(DrivingTask(), key):
            raise InputError(f"task.{key} has no effect, since a twin's time is not counted")
    if calibrating:
        check_guess(experiment.robot)
    refuse_evolution(experiment, on_a_port=False)
    Evolution(experiment)
    return on_the_robot


def shortlisted(
    experiment: Experiment,
    twin: Robot,
    spent_seconds: float,
    fitness: UserFitness | None = None,
    threads: int = 1,
) -> Experiment:
    """Evolve offline as `experiment` says. Returns the experiment that the robot is to run."""
    assert experiment.robot and experiment.arena
    task = experiment.task.in_an_arena()
    finalists, body = [], twin
    if task.end_on_contact:
        starts = ((arena, start) for arena in experiment.arenas for start in arena.starts)
        room_mm = min(arena.distance_mm(*start[:2]) for arena, start in starts) - twin.radius_mm
        body = _padded(twin, min(PADDING * twin.diameter_mm, room_mm / 2))
    for number, factor in enumerate(SPREAD_FACTORS):
        offline = replace(
            experiment,
            seed=derive_key(experiment.seed, Stream.FINALIST, number) >> 1,
            task=replace(task, reset="teleport"),
            robot=replace_fields(body, spread=min(experiment.robot.spread * factor, MAX_SPREAD)),
            arena=_both_ways(experiment.arena),
        )
        evolution = Evolution(offline)
        evolution.evolve_offline(offline.simulation(fitness, threads))
        finalists.append(tuple(evolution.algorithm.champion.tolist()))
    return replace(
        _for_the_robot(experiment),
        robot=replace_fields(twin, spread=0.0),
        algorithm=ShortlistSettings(genomes=tuple(finalists)),
        start_from=None,
        stop=Stop(generations=1),
        spent_seconds=experiment.spent_seconds + spent_seconds,
    )


def _for_the_robot(experiment: Experiment) -> Experiment:
    """One whole trial for each finalist."""
    task = experiment.task.in_an_arena()
    is_charged = task.end_on_contact and not (task.reward or task.fitness)
    task = replace(
        task,
        reward=PORT_REWARD if is_charged else task.reward,
        end_on_contact=False,
        trials=1,
        first_steps=None,
        added_steps=0.0,
        stall_steps=0,
    )
    experiment = replace(experiment, task=task)
    return experiment.for_a_port(evolving=False)


def _padded(robot: Robot, padding_mm: float) -> Robot:
    """A larger body, with the sensors where they were."""
    growth = 1 + padding_mm / robot.radius_mm
    shift_mm = 0 if robot.position_mm else padding_mm  # or else they lie on the rim
    nearest_mm = LIMITS["saturation_mm"][0]
    return replace_fields(
        robot,
        diameter_mm=robot.diameter_mm * growth,
        outline_mm=tuple((x_mm * growth, y_mm * growth) for x_mm, y_mm in robot.outline_mm),
        saturation_mm=tuple(max(mm - shift_mm, nearest_mm) for mm in robot.saturation_mm),
        range_mm=robot.range_mm - shift_mm,
    )


def _both_ways(arena: Arena) -> Arena:
    """Nobody puts the robot at the start, so it must drive cleanly the other way round too."""
    turned = ((x_mm, y_mm, (heading_deg + 180) % 360) for x_mm, y_mm, heading_deg in arena.starts)
    return replace_fields(arena, more_starts=(*arena.starts * AS_GIVEN, *turned)[1:])


def rehearse(firmware: Firmware, experiment: Experiment, calibrate: bool = True) -> Evolution:
    """All of `khevo twin` in virtual time, on a simulated robot that shows only its protocol."""
    on_the_robot, attendant = _for_the_robot(experiment), Attendant(lambda _: None)
    fitness = on_the_robot.load_fitness(on_a_port=True)

    async def on_the_cable() -> Evolution:
        port = SocketPairPort(Cable(firmware, firmware.baud, experiment.seed))
        async with connect("socket://rehearsal", opener=port, guarded=False) as robot:
            rig = Rig(robot, on_the_robot, attendant)
            twin = (await measure(rig)).profile if calibrate else rig.profile
            tethered = shortlisted(experiment, twin, rig.robot_seconds, fitness)
            turns, rig = rig.winding.turns, Rig(robot, tethered, attendant)
            evolution, evaluator = Evolution(tethered), TetheredEvaluator(rig, tethered, fitness)
            rig.winding.turns = turns
            await rig.prepare(evolving=True)
            await evolution.evolve(evaluator.evaluate, lambda: None)
            return evolution

    return run_in_virtual_time(on_the_cable())
