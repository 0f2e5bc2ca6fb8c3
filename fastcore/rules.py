"""The terms of a trial and of the recovery after it, the same on a cable and in a batch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from ._packed import PackedPlan, PackedRules

MAX_READINGS, MAX_INFRARED = 64, 16  # as in _packed.pxd


class Input(NamedTuple):
    """One of a network's inputs, which is offset + reading / divisor."""

    name: str
    reading: int  # its place among the robot's readings
    divisor: float
    offset: float
    mirror: int  # the same input on the robot's other side
    channel: str = ""  # where a trace has the reading
    column: int = 0


class Guard(NamedTuple):
    """Brakes, and so ends the trial, before the robot meets a wall. A value for each sensor."""

    floors: tuple[float, ...]  # the reading with nothing in view
    limits: tuple[float, ...]  # the reading to brake at; infinite for a dead sensor
    growths: tuple[float, ...]  # log2 of the factor by which a step at unit speed raises a reading
    slack: float  # so much of that growth is let pass
    most_backing: float  # the sum of its speeds over steps in a row in reverse


@dataclass(frozen=True)
class TrialRules:
    steps: int
    top_speed: float
    inputs: tuple[Input, ...]
    read: tuple[int, ...]  # the readings that are taken, the infrared ones first
    infrared_count: int
    full_scale: float  # of an infrared reading
    whole_speeds: bool = True  # commands are dithered to whole numbers
    stall_steps: int = 0  # this many steps in a row below `stall_fitness` end a trial; 0: never
    stall_fitness: float = 0.0
    guard: Guard | None = None
    floor_readings: range = range(0)
    white: float = 1  # what a floor sensor reads of a white floor
    battery_reading: int = -1
    # Only a simulator can keep the rest.
    end_on_contact: bool = False
    end_at_goal: bool = False
    battery_steps: int = 0
    cue_steps: int = 0

    def pack(self) -> PackedRules:
        return self._packed

    @cached_property
    def _packed(self) -> PackedRules:
        return _packed_rules(self)


def _packed_rules(rules: TrialRules) -> PackedRules:
    if rules.steps < 1 or not rules.top_speed > 0:
        raise ValueError("a trial needs at least one step, and a top speed above 0")
    taken = {*range(rules.infrared_count), *(each.reading for each in rules.inputs)}
    taken |= {*rules.floor_readings, rules.battery_reading} - {-1}
    if rules.infrared_count > MAX_INFRARED or not taken <= {*rules.read} <= {*range(MAX_READINGS)}:
        raise ValueError("these rules use readings that are not taken")
    inputs = [
        {"reading": each.reading, "factor": 1 / each.divisor, "offset": each.offset}
        for each in rules.inputs
    ]
    guard = rules.guard or Guard((), (), (), 0, 0)
    watches = [
        {"floor": floor, "per_count": 1 / (limit - floor), "growth": growth}
        for floor, limit, growth in zip(guard.floors, guard.limits, guard.growths, strict=True)
    ]
    return PackedRules(
        vars(rules)
        | {
            "stall_steps": rules.stall_steps or rules.steps,
            "per_full_scale": 1 / rules.full_scale,
            "read": sum(1 << reading for reading in rules.read),
            "first_floor": rules.floor_readings.start,
            "floor_count": len(rules.floor_readings),
            "per_white": 1 / rules.white,
            "input_count": len(inputs),
            "inputs": padded(inputs, MAX_READINGS, ("reading", "factor", "offset")),
            "guarded": rules.guard is not None,
            "guard_slack": guard.slack,
            "most_backing": guard.most_backing,
            "watches": padded(watches, MAX_INFRARED, ("floor", "per_count", "growth")),
        }
    )


def padded(
    structs: Sequence[Mapping[str, float]], length: int, fields: Sequence[str]
) -> list[Mapping[str, float]]:
    """A C array must be given whole."""
    return [*structs, *[dict.fromkeys(fields, 0)] * (length - len(structs))]


class RecoveryState(IntEnum):
    """Where the manoeuvre between trials stands."""

    RECOVERING = 0
    FREED = 1
    TRAPPED = 2
    MOTOR_DEAD = 3


SECTOR_ENDS_DEG = 25, 60, 120  # ahead, aslant and aside; the rest is behind
FEELER_FIELDS = "sector", "side", "open_reading", "touching_reading", "roomy_reading"


@dataclass(frozen=True)
class RecoveryPlan:
    """What recovery must know of a robot. The tuples have a value for each infrared sensor."""

    directions_deg: tuple[float, ...]
    open_readings: tuple[float, ...]  # below these the way ahead is open
    touching_readings: tuple[float, ...]  # above these it backs off first
    roomy_readings: tuple[float, ...]  # it edges away from a wall until all are below these
    speed: int
    patient_steps: int  # after these it settles for less room

    def pack(self) -> PackedPlan:
        return self._packed

    @cached_property
    def _packed(self) -> PackedPlan:
        feelers = []
        levels = self.open_readings, self.touching_readings, self.roomy_readings
        for direction_deg, *readings in zip(self.directions_deg, *levels, strict=True):
            bearing_deg = math.remainder(direction_deg, 360)
            sector = sum(abs(bearing_deg) > end for end in SECTOR_ENDS_DEG)
            side = (bearing_deg > 0) - (bearing_deg < 0)
            feelers.append(dict(zip(FEELER_FIELDS, (sector, side, *readings), strict=True)))
        return PackedPlan(
            {
                "count": len(feelers),
                "feelers": padded(feelers, MAX_INFRARED, FEELER_FIELDS),
                "speed": self.speed,
                "responding_speed": math.ceil(self.speed / 2),
                "patient_steps": self.patient_steps,
            }
        )
