"""A profile's groups of sensors, besides the infrared ring."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .arena import Point

KINDS = "ray", "bumper", "floor", "bearing", "battery", "sight"  # in the order of _world.pxd
TARGETS = "goal", "robot", "rival", "disc", "wall"  # likewise; a robot is one of its own team
LETTERS = {"ray": "R", "bumper": "B", "floor": "F", "bearing": "G", "battery": "E", "sight": "S"}
POSSIBLE_TARGETS = {"bearing": TARGETS[:-1], "sight": TARGETS[1:]}  # the first is the usual one


class SensorGroup(NamedTuple):
    """Sensors of one kind. A network sees offset + reading / divisor."""

    name: str  # of their channel in a trace
    letter: str  # which begins their inputs' names
    readings: range  # their places among all the robot's readings
    divisor: float
    offset: float
    mirror: tuple[int, ...]  # for each, the one on the robot's other side
    limits: tuple[float, float]  # of a reading, noise aside
    whole: bool  # readings are whole numbers


@dataclass(frozen=True)
class Sensors:
    """One group. Positions are in mm from the middle of the axle, x ahead and y to the left."""

    kind: Literal["ray", "bumper", "floor", "bearing", "battery", "sight"]
    direction_deg: tuple[float, ...] = ()
    position_mm: tuple[Point, ...] = ()
    # Bearings and lines of sight give a reading for each of these. Unset: the goal, and robots.
    targets: tuple[Literal["goal", "robot", "rival", "disc", "wall"], ...] = ()
    fading_mm: float | None = None  # the distance at which a bearing fades to half
    range_mm: float = 200.0  # the length of a ray or a line of sight
    miss: float | None = None  # what a ray reads if it meets nothing; unset, its length
    full_scale: float | None = None  # unset, a ray's length, or 1000 for a white floor
    black: float = 0.0  # what a floor sensor reads there
    spot_mm: float = 4.0  # the radius of what a floor sensor sees
    width_deg: float = 90.0  # of a bumper
    noise: float = 0.0  # a reading's standard deviation

    def __post_init__(self) -> None:
        if self.direction_deg and self.position_mm:
            if len(self.direction_deg) != len(self.position_mm):
                raise ValueError("give a position_mm for each direction_deg")
        elif self.kind == "floor" and not self.position_mm:
            raise ValueError("floor sensors need position_mm")
        elif self.kind in ("ray", "bumper", "bearing", "sight") and not self.direction_deg:
            raise ValueError(f"{self.kind} sensors need direction_deg")
        if not (0 < self.range_mm <= 100_000 and self.spot_mm > 0 and 0 < self.width_deg <= 360):
            raise ValueError(
                "range_mm (to 100,000), spot_mm and width_deg (to 360) must be above 0"
            )
        if not (self.scale > 0 and self.noise >= 0 and self.black >= 0):
            raise ValueError("full_scale must be above 0, and noise and black 0 or more")
        if not set(self.targets) <= set(POSSIBLE_TARGETS.get(self.kind, ())):
            raise ValueError("targets are for bearings, but not walls, and sight, but not the goal")
        if self.fading_mm is not None and not (self.kind == "bearing" and self.fading_mm > 0):
            raise ValueError("fading_mm is for bearings, and must be above 0")
        if any(math.hypot(*position) > 1000 for position in self.position_mm):
            raise ValueError("position_mm must lie within 1,000 mm of the axle")

    @property
    def mounts(self) -> list[tuple[float, float, float]]:
        """Each sensor's x, y and direction."""
        count = max(len(self.direction_deg), len(self.position_mm), 1)
        positions = self.position_mm or ((0.0, 0.0),) * count
        directions = self.direction_deg or (0.0,) * count
        return [(x, y, deg) for (x, y), deg in zip(positions, directions, strict=True)]

    @property
    def aims(self) -> tuple[str, ...]:
        return self.targets or POSSIBLE_TARGETS.get(self.kind, TARGETS)[:1]

    @property
    def count(self) -> int:
        """Of its readings: each sensor's, target by target."""
        return len(self.mounts) * len(self.aims)

    @property
    def scale(self) -> float:
        usual = {"ray": self.range_mm, "floor": 1000.0}.get(self.kind, 1.0)
        return usual if self.full_scale is None else self.full_scale

    @property
    def nothing(self) -> float:
        """A ray's reading of nothing, or a floor sensor's of black."""
        if self.kind != "ray":
            return self.black
        return self.range_mm if self.miss is None else self.miss

    def group(self, first_reading: int) -> SensorGroup:
        divisor, offset, limits = {
            "ray": (self.scale, 0, (min(self.nothing, 0), max(self.nothing, self.range_mm))),
            "bumper": (0.5, -1, (0, 1)),
            "floor": (-self.scale, 1, (0, self.scale)),  # as darkness: 0 on a white floor
            "bearing": (1, 0, (-1, 1)),
            "battery": (1, 0, (0, 1)),
            "sight": (1, 0, (0, 1)),
        }[self.kind]
        letter, whole, aims = (
            LETTERS[self.kind],
            self.kind in ("bumper", "floor", "sight"),
            len(self.aims),
        )
        readings = range(first_reading, first_reading + self.count)
        mirror = tuple(
            other * aims + aim for other in mirror_of(self.mounts) for aim in range(aims)
        )
        return SensorGroup(self.kind, letter, readings, divisor, offset, mirror, limits, whole)

    def probes(self) -> list[dict[str, float]]:
        """The fields of `Probe` in _world.pxd."""
        reach = {
            "floor": self.spot_mm,
            "bumper": math.cos(math.radians(self.width_deg / 2)),
            "bearing": 1 / (self.fading_mm or math.inf),
        }
        return [
            {
                "kind": KINDS.index(self.kind),
                "target": TARGETS.index(target),
                "x": x_mm,
                "y": y_mm,
                "axis_x": math.cos(math.radians(direction_deg)),
                "axis_y": math.sin(math.radians(direction_deg)),
                "reach": reach.get(self.kind, self.range_mm),
                "low": number if self.kind == "sight" else self.nothing,
                "high": self.scale,
                "noise": self.noise,
            }
            for x_mm, y_mm, direction_deg in self.mounts
            for number, target in enumerate(self.aims)
        ]


def mirror_of(mounts: list[tuple[float, float, float]]) -> tuple[int, ...]:
    """For each sensor, the one most like its mirror image. A degree counts as a millimetre."""

    def unlikeness(own: int, other: int) -> float:
        (x, y, deg), (other_x, other_y, other_deg) = mounts[own], mounts[other]
        return math.hypot(x - other_x, y + other_y, math.remainder(deg + other_deg, 360))

    numbers = range(len(mounts))
    return tuple(min(numbers, key=lambda other: unlikeness(own, other)) for own in numbers)
