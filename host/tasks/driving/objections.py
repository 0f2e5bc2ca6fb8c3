"""Settings of a robot in an arena that would be accepted, and then not do what they say."""

from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING

from ....sim import Arena, Profile
from ....sim.sensors import Sensors
from ...base.text import suggestion
from ..task import Setup
from .start_objections import objections_to_starts

if TYPE_CHECKING:
    from .task import DrivingTask

MAX_TURNS = 10_000  # each is checked, and prepared for every run
# The keys of a group of sensors that only some kinds have.
KINDS_WITH = {
    "range_mm": ("ray", "sight"),
    "miss": ("ray",),
    "full_scale": ("ray", "floor"),
    "black": ("floor",),
    "spot_mm": ("floor",),
    "width_deg": ("bumper",),
}


def objections(task: "DrivingTask", setup: Setup) -> Iterator[str]:
    assert setup.robot
    turns = sum((1 + len(a.more_starts)) * max(len(a.variants), 1) for a in setup.arenas)
    if turns > MAX_TURNS:
        yield (
            f"arena.more_starts: with the variants and arenas that makes {turns:,} ways to begin, "
            f"and the limit is {MAX_TURNS:,}; give a start_region instead"
        )
    yield from _to_the_score(task, setup)
    yield from _to_the_sensors(setup.robot)
    for number, arena in enumerate(setup.arenas):
        table = f"more_arenas[{number - 1}]" if number else "arena"
        yield from objections_to_starts(arena, setup.robot, table)
    if task.reset == "recover":
        yield from _to_recovery(setup.arenas[0], setup.robot.spread)
    if task.cue_steps >= task.steps:
        yield f"task.cue_steps would hold the robot for all {task.steps} steps; give fewer"
    if 0 < task.cable_turns < 1:
        yield "task.cable_turns: only whole turns can be unwound; give 1 or more, or 0 for never"
    idle = _idle_in_the_task(task, setup) | _idle_in_the_arena(setup.arenas[0])
    if (rivals := setup.rivals) and rivals.start_region and rivals.start and rivals.robots == 1:
        idle["rivals.start_region"] = "on a single rival that has its rivals.start"
    for key, reason in idle.items():
        yield f"{key} has no effect {reason}; change one of the two"


def _idle_in_the_task(task: "DrivingTask", setup: Setup) -> dict[str, str]:
    assert setup.robot
    usual, has_goal = type(task)(), any(arena.has_goal for arena in setup.arenas)
    bearings = [each for each in setup.robot.sensors if each.kind == "bearing"]
    seeks_goal = all({*each.targets} <= {"goal"} for each in bearings)
    reset = f'with task.reset = "{task.reset or "teleport"}"'
    short = f"in trials of task.steps = {task.steps}"
    situations = [
        ("added_steps", task.first_steps is None, "without task.first_steps"),
        ("first_steps", (task.first_steps or 0) > task.steps, short),
        ("stall_steps", task.stall_steps >= task.steps, short),
        ("stall_fitness", not task.stall_steps, "with task.stall_steps = 0"),
        ("teleport_seconds", task.reset in ("recover", "prompt"), reset),
        ("prompt_seconds", task.reset in (None, "teleport"), reset),
        ("end_at_goal", not has_goal, "without arena.goal"),
        ("end_on_catch", not setup.rivals, "without rivals"),
        (
            "inputs",
            "bearing" in task.inputs and seeks_goal and not has_goal,
            "on bearings without arena.goal",
        ),
        (
            "inputs",
            "battery" in task.inputs and not task.battery_steps,
            "on a battery with task.battery_steps = 0",
        ),
    ]
    return {
        f"task.{key}": reason
        for key, holds, reason in situations
        if holds and getattr(task, key) != getattr(usual, key)
    }


def _idle_in_the_arena(arena: Arena) -> dict[str, str]:
    idle: dict[str, str] = {}
    if arena.start_region and arena.start_spread_mm != Arena.start_spread_mm:
        idle["arena.start_spread_mm"] = "beside arena.start_region"
    for key, own in {"more_starts": "start", "goal": "goal", "trap": "trap"}.items():
        if getattr(arena, key) and arena.variants and all(getattr(v, own) for v in arena.variants):
            idle[f"arena.{key}"] = f"where each of arena.variants has its own {own}"
    return idle


def _to_recovery(arena: Arena, spread: float) -> Iterator[str]:
    why = "where one robot drives on from trial to trial"
    cure = 'remove it, or set task.reset = "teleport"'
    if arena.more_starts:
        yield f"arena.more_starts has no effect on an evolution {why}; {cure}"
    if spread:
        yield f"robot.spread cannot draw another robot for each trial {why}; {cure}"
    for key, differs in {"variants": len(arena.variants) > 1, "drawn": arena.drawn}.items():
        if differs:
            yield f"arena.{key} cannot change the arena for each trial {why}; {cure}"


def _to_the_sensors(robot: Profile) -> Iterator[str]:
    usual = {field.name: field.default for field in fields(Sensors)}
    for group in robot.sensors:
        for key, kinds in KINDS_WITH.items():
            if group.kind not in kinds and getattr(group, key) != usual[key]:
                yield f"robot.sensors: {key} is for {' and '.join(kinds)} sensors, not {group.kind}"


def _to_the_score(task: "DrivingTask", setup: Setup) -> Iterator[str]:
    if task.fitness and task.stall_steps:
        yield (
            "task.stall_steps ends trials by Salomon's formula, which task.fitness replaces; "
            "remove it, and task.guard_mm too unless your function loses by a shorter trial"
        )
    if task.fitness and task.reward:
        yield "task.reward and task.fitness each give the fitness; keep one"
    known = task.measure_names(setup)
    for key, names in {"reward": task.reward, "success": task.success}.items():
        choices = [name for name in known if name != key]
        for name in names:
            if name not in choices:
                yield f"task.{key}: there is no measure {name!r} here. {suggestion(name, choices)}"
