"""Every key of an experiment, from the schema, with a change to try and what that change needs."""

from operator import attrgetter
from typing import NamedTuple

from msgspec import inspect

from khevo.host.base.validation import alternatives, choices, type_info
from khevo.host.experiments import Experiment

BASE = "salomon-constrained"
# Small, but near enough to a wall that the robot senses it, touches it and must get away.
SMALL = {"seed": 1, "retest_trials": 3, "robot_retest_trials": 1, "stop.generations": 2}
DRIVING = {"task.steps": 12, "arena.start": [300, 48, -70], "algorithm.population": 4}
GRID = [{"measure": "end_x_mm", "low": 250, "high": 350, "cells": 20}]
FROM_PYTHON = "external", "policy"  # they stand for a program's own objects
MAZE = {"name": "maze"}

# What a task, controller or algorithm needs in order to run at all.
CHOICE_NEEDS = {
    "growing": {"algorithm.name": "growing-es"},
    "growing-es": {"controller.name": "growing"},
    "map-elites": {"algorithm.axes": GRID},
    "shortlist": {"algorithm.genomes": [[0.5] * 9, [0.1] * 9]},
    "phototaxis": {"task.trials": 4, "task.lights": "random", "controller.name": "three-layer"},
}
RECOVER = {"task.reset": "recover"}
AMBIENT = {"task.ambient": True, "arena.lights": [[300, 0, 200]]}
GOAL = {"arena.goal": [305, 35, 12]}
FLOOR = {"robot.sensors": [{"kind": "floor", "position_mm": [[0, 0]]}], "task.inputs": ["floor"]}
CRAMPED = {"arena.cylinders": [[290, 76, 1], [310, 20, 1]]}
# It drives at the first robot, and turns by what it senses.
RIVAL = {"rivals.start": [385, 48, 180], "rivals.weights": [0.5] + [0.1] * 8 + [0.5] + [-0.1] * 8}
LONGER = {"stop.generations": 8}
SPINNER = {"name": "shortlist", "genomes": [[1] + [0] * 8 + [-1] + [0] * 8]}
# What a key needs in order to take effect. Without that it must be refused, unless it is a FACT.
NEEDS = {
    "task.end_at_goal": GOAL,
    "task.end_on_catch": RIVAL,
    "rivals.inputs": {"rivals.robot": {"floor": [200] * 8}},
    "rivals.start_region": {"rivals.robots": 3},
    "more_arenas": {"task.trials": 4},
    "robot.slip": CRAMPED,
    "robot.contact": CRAMPED,
    "robot.outline_mm": CRAMPED,
    "task.cable_turns": {"algorithm": SPINNER, "controller.symmetric": False},
    "robot.sensors": FLOOR | {"arena.zones": [{"disc": [300, 48, 30]}]},
    "arena.zones": FLOOR,
    "arena.lines": FLOOR,
    "task.added_steps": {"task.first_steps": 4},
    "task.stall_fitness": {"task.stall_steps": 2},
    "task.prompt_seconds": {"task.reset": "prompt"},
    "algorithm.truncation": {"algorithm.selection": "truncation"},
    "algorithm.bits": {"algorithm.coding": "bits"},
    "algorithm.gene_limit": {"algorithm.coding": "bits"},
    "robot.dark_reading": AMBIENT,
    "robot.manoeuvre_speed": RECOVER,
    "robot.patient_steps": RECOVER,
    "arena.lights": {"task.ambient": True},
}
# True of a robot or a room whether or not this experiment meets it; `khevo sim` serves them all.
FACTS = {
    "robot.dark_reading",
    "robot.manoeuvre_speed",
    "robot.patient_steps",
    "arena.lights",
    "arena.zones",
    "arena.lines",
    "robot.sensors",
    "task.cable_turns",
}
# A change for each key whose type does not suggest one, or whose nearest one would go unseen.
SAMPLES = {
    "start_from": "ancestor.json",
    "more_arenas": [MAZE],
    "task.fitness": "mine.py:fitness",
    "task.reward": {"contacts": -1},
    "task.reset": "prompt",
    "task.cable_turns": 1,
    "task.added_steps": 3,
    "task.first_steps": 4,
    "task.stall_steps": 2,
    "task.stall_fitness": -1,
    "robot.full_scale": 2047,
    "task.guard_mm": 15,
    "task.inputs": ["ambient"],
    "task.success": {"contacts": 0},
    "arena.discs": {"count": 2, "radius_mm": 10, "region": [200, 0, 400, 140]},
    "rivals.robots": 12,
    "rivals.top_speed": 10,
    "rivals.inputs": ["ambient"],
    "rivals.start": [215, 48, 0],
    "rivals.start_region": [150, 0, 450, 140],
    "rivals.robot": {"diameter_mm": 40},
    "rivals.controller": {"name": "feed-forward", "layers": []},
    "task.period_ms": 200,
    "task.battery_steps": 5,
    "robot.position_mm": [[5, 0]] * 8,
    "robot.sensors": [{"kind": "floor", "position_mm": [[0, 0]], "black": 300}],
    "robot.range_mm": 15,
    "robot.slip": 0.5,
    "robot.outline_mm": [[15, 20], [-15, 20], [-15, -20], [15, -20]],
    "arena.start_region": [100, 0, 500, 140],
    "arena.goal": [305, 35, 12],
    "arena.trap": [300, 48, 30],
    "arena.zones": [{"disc": [300, 48, 30]}],
    "arena.lines": [{"points": [[200, 48], [400, 48]]}],
    "arena.drawn": [{"region": [330, 60, 350, 90], "cylinder": 5}],
    "arena.variants": [{}, {"start": [100, 70, 0]}],
    "robot.profile": "khepera2",
    "robot.protocol": "epuck",
    "robot.sensor_gain": [0.7] * 8,
    "robot.speed_noise": 0.2,
    "robot.nominal_direction_deg": [10, 44, 72, -10, -44, -72, -168, 168],
    "robot.patient_steps": 1,
    "robot.speed_limit": 30,
    "arena.name": "box",
    "arena.start": [300, 50, -100],
    "arena.walls": [[[0, 5], [600, 5], [600, 450], [0, 450], [0, 5]]],
    "arena.cylinders": [[350, 30, 10]],
    "arena.lights": [[320, 0, 100]],
    "arena.more_starts": [[100, 70, 180]],
    "arena.start_spread_mm": 3,
    "algorithm.axes": [GRID[0] | {"cells": 2}],
    "algorithm.genomes": [[0.3] * 9],
    "algorithm.min_step_size": 0.5,
    "algorithm.mutation_rate": 0.9,
    "algorithm.truncation": 0.9,
    "algorithm.crossover_rate": 0.1,
    "cellular-ea algorithm.population": 25,
    "controller.layers": [3, 2],
    "controller.connection_cost": 1,
    "stop.generations": 3,
    "stop.evaluations": 30,
    "stop.nominal_evaluations": 30,
    "stop.robot_minutes": 0.7,
}


def merged(changes, more):
    """A whole table, or a stop rule, replaces what was there."""
    replaced = {"stop"} & {key.partition(".")[0] for key in more} | more.keys()
    return {k: v for k, v in changes.items() if k.partition(".")[0] not in replaced} | more


class Key(NamedTuple):
    name: str  # dotted
    kind: inspect.Type
    choice: str = ""  # the task, controller or algorithm that has it
    is_default_choice: bool = True

    def __str__(self):
        return f"{self.choice} {self.name}".strip()

    @property
    def section(self):
        return self.name.partition(".")[0]

    def background(self):
        """The changes to BASE that give an experiment with this key."""
        changes = SMALL | DRIVING
        if self.section == "task" and not self.is_default_choice:
            changes = SMALL | {"algorithm.population": 4}
        if self.section in ("algorithm", "controller") and not self.is_default_choice:
            changes = changes | LONGER | {"algorithm.population": 16}
        if self.section == "rivals":
            changes = changes | RIVAL
        if self.choice:
            changes = changes | {f"{self.section}.name": self.choice}
        if self.choice == "shortlist":
            del changes["algorithm.population"]
        return merged(changes, CHOICE_NEEDS.get(self.choice, {}))

    def other_values(self, experiment):
        if str(self) in SAMPLES or self.name in SAMPLES:
            return [SAMPLES.get(str(self), SAMPLES.get(self.name))]
        value = attrgetter(self.name)(experiment)
        kind = alternatives(self.kind)[0]
        if isinstance(kind, inspect.LiteralType):
            return [other for other in kind.values if other != value]
        if isinstance(kind, inspect.BoolType):
            return [not value]
        if isinstance(kind, inspect.IntType | inspect.FloatType) or value:
            return [_nearby(value, isinstance(kind, inspect.IntType))]
        raise AssertionError(f"add a change of {self} to SAMPLES in tests/keys.py")


def _nearby(value, whole):
    if isinstance(value, list | tuple):
        return [_nearby(each, whole) for each in value]
    if whole:
        return (
            2 * round(0.4 * value)
            if value and value > 8
            else (value or 0) + (2 if value == 4 else 1)
        )
    return 0.8 * value if value else 0.9


def all_keys():
    for field in type_info(Experiment).fields:
        tables = choices(field.type) or {"": alternatives(field.type)[0]}
        for number, (choice, table) in enumerate(tables.items()):
            if field.name == "start_from" or not hasattr(table, "fields"):
                yield Key(field.name, field.type)
            elif choice not in FROM_PYTHON:
                for inner in table.fields:
                    yield Key(f"{field.name}.{inner.name}", inner.type, choice, not number)
