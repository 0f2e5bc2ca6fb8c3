"""An experiment with rivals, as either of its two teams has it."""

import math
from collections.abc import Iterator
from dataclasses import replace as replace_fields
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from ...sim import Arena
from ...sim.arena import Box
from ..algorithms import EsSettings, GrowingEsSettings
from ..controllers import GrowingSettings, Weights
from ..tasks.driving.objections import objections as task_objections
from ..tasks.driving.rivals import Rivals
from ..tasks.driving.start_objections import objections_to_starts

if TYPE_CHECKING:
    from .schema import Experiment

# The others keep a candidate's score from one generation to the next.
FOR_CONTESTS = "es", "ga", "cma", "openai-es", "growing-es", "external"
TEAM_KEYS = "task.inputs", "robot.sensors"


def facing(experiment: "Experiment", weights: Weights) -> "Experiment":
    """The same, against rivals with this controller."""
    assert experiment.rivals
    return replace(experiment, rivals=replace(experiment.rivals, weights=tuple(weights.tolist())))


def swapped(experiment: "Experiment", *, evolving: bool = False) -> "Experiment":
    """As the other team has it, with no controller yet for its opponents.

    Unless it is `evolving`, its algorithm is just one that suits its controller.
    """
    task, robot, rivals = experiment.task.in_an_arena(), experiment.robot, experiment.rivals
    assert robot and rivals
    usual = GrowingEsSettings() if isinstance(rivals.controller, GrowingSettings) else EsSettings()
    opponents = replace(
        rivals,
        robots=task.robots,
        top_speed=task.top_speed,
        inputs=tuple(group.name for group in task.input_groups(robot)),
        robot=robot,
        controller=experiment.controller,
        weights=(),
        swapped=not rivals.swapped,
    )
    return replace(
        experiment,
        start_from=None,
        rotate=evolving and experiment.rotate,
        task=task.of_rivals(rivals),
        robot=rivals.robot,
        rivals=opponents,
        controller=rivals.controller,
        algorithm=experiment.algorithm if evolving else usual,
    )


def objections(experiment: "Experiment") -> Iterator[str]:
    robot, rivals = experiment.robot, experiment.rivals
    if not (robot and rivals):
        return
    if rivals.swapped:
        if not rivals.weights:
            yield "rivals.swapped is for a controller with a fixed opponent; remove it"
        anyone = np.zeros(experiment.network.weight_count, np.float32)
        yield from facing(swapped(experiment), anyone).objections()
        yield from experiment.algorithm.objections()
        return
    yield from _to_the_contest(experiment) if experiment.coevolves else ()
    if rivals.controller.name == "policy":
        yield "rivals.controller: rivals have only built-in controllers"
    cost = getattr(rivals.controller, "connection_cost", 0)
    if cost and rivals.weights:
        yield "rivals.controller has no effect by its connection_cost, given rivals.weights"
    setup = experiment.setup._replace(robot=rivals.robot)
    for objection in task_objections(experiment.task.in_an_arena().of_rivals(rivals), setup):
        if objection.startswith(TEAM_KEYS):
            yield "rivals." + objection.removeprefix("task.")
    for arena in experiment.arenas:
        yield from _to_their_start(rivals, arena, robot.radius_mm)


def _to_the_contest(experiment: "Experiment") -> Iterator[str]:
    algorithm, why = experiment.algorithm, "keeps old scores, which evolving rivals make untrue"
    if algorithm.name not in FOR_CONTESTS:
        yield f"algorithm.name: {algorithm.name} {why}; choose es, ga, cma or openai-es"
    elif getattr(algorithm, "plus", False):
        yield f"algorithm.plus {why}; set it to false"
    if experiment.task.trials < 2:
        yield (
            "task.trials: each candidate meets the other team's present champion and past ones, "
            "so give 2 or more"
        )
    try:
        swapped(experiment, evolving=True)
    except ValueError as error:
        yield f"rivals.controller cannot evolve with this [algorithm]: {error}"


def _to_their_start(rivals: Rivals, arena: Arena, first_radius_mm: float) -> Iterator[str]:
    """Nothing that a trial draws may come down on the first rival."""
    if not rivals.start:
        return
    alone = replace_fields(
        arena, start=rivals.start, more_starts=(), variants=(), start_region=None
    )
    for objection in objections_to_starts(alone, rivals.robot, "arena"):
        yield f"rivals.start: {objection.removeprefix('arena.start: ')}"
    taken: list[tuple[Box, float]] = [(d.region, d.cylinder) for d in arena.drawn if d.cylinder]
    taken += [((x, y, x, y), size) for v in arena.variants for x, y, size in v.cylinders]
    if arena.start_region:
        taken.append((arena.start_region, first_radius_mm))
    else:
        room_mm = first_radius_mm + arena.start_spread_mm
        taken += [((x, y, x, y), room_mm) for x, y, _ in arena.starts]
    needed_mm = rivals.robot.radius_mm + arena.start_spread_mm
    if any(_distance_mm(box, *rivals.start[:2]) < size + needed_mm for box, size in taken):
        yield (
            "rivals.start is too near where the first robot or a loose cylinder may stand; move "
            "it, or give rivals.start_region in its place"
        )


def _distance_mm(box: Box, x_mm: float, y_mm: float) -> float:
    (left, right), (bottom, top) = sorted(box[::2]), sorted(box[1::2])
    return math.hypot(max(left - x_mm, 0, x_mm - right), max(bottom - y_mm, 0, y_mm - top))
