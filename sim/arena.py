"""Arenas of walls, cylinders, lamps and markings. In mm, with y up and angles anticlockwise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ._geometry import distance_mm

MAX_SURFACES = 20_000
MAX_LIGHTS = 16
MAX_LOOSE = 16  # cylinders that are drawn, or in a variant
MAX_PATCHES = 1_000
MAX_VARIANTS = 64
MAX_DISCS = 1_000
MAX_COORDINATE_MM = 50_000  # float32 still resolves 0.004 mm there

Point = tuple[float, float]
Disc = tuple[float, float, float]  # x, y and a size
Box = tuple[float, float, float, float]  # x and y of two opposite corners
Pose = tuple[float, float, float, float]  # x, y, and the heading's cosine and sine


def pose_from_degrees(x_mm: float, y_mm: float, heading_deg: float) -> Pose:
    heading = math.radians(heading_deg)
    return x_mm, y_mm, math.cos(heading), math.sin(heading)


@dataclass(frozen=True)
class Zone:
    """A patch of floor: a disc or a box."""

    disc: Disc | None = None
    box: Box | None = None
    shade: float = 0.0  # from 0, black, to 1, white
    charges: bool = False

    def __post_init__(self) -> None:
        if (self.disc is None) == (self.box is None):
            raise ValueError("a zone is a disc or a box; give one")
        if not 0 <= self.shade <= 1 or (self.disc and not self.disc[2] > 0):
            raise ValueError("a zone's shade is from 0 to 1, and its radius above 0")

    def patch(self) -> tuple[float, ...]:
        """A `Patch` of _world.pxd."""
        x_mm, y_mm, radius_mm = self.disc or (0, 0, 0)
        left, bottom, right, top = self.box or (x_mm, y_mm, x_mm, y_mm)
        halves_mm = abs(right - left) / 2, abs(top - bottom) / 2
        centre_mm = (left + right) / 2, (bottom + top) / 2
        return *centre_mm, 1, 0, *halves_mm, radius_mm, self.shade, self.charges


@dataclass(frozen=True)
class FloorLine:
    points: tuple[Point, ...]
    width_mm: float = 20.0
    shade: float = 0.0

    def __post_init__(self) -> None:
        if len(set(self.points)) < 2 or not (self.width_mm > 0 and 0 <= self.shade <= 1):
            raise ValueError("a line needs two points, a width above 0 and a shade from 0 to 1")

    def patches(self) -> Iterator[tuple[float, ...]]:
        for (x1, y1), (x2, y2) in pairwise(self.points):
            if length := math.hypot(x2 - x1, y2 - y1):
                pose = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / length, (y2 - y1) / length
                yield *pose, length / 2, 0, self.width_mm / 2, self.shade, 0


@dataclass(frozen=True)
class Drawn:
    """A spot that each trial draws anew, anywhere free in `region`, and the sizes of its things."""

    region: Box
    cylinder: float = 0.0
    light: float = 0.0
    goal: float = 0.0

    def __post_init__(self) -> None:
        sizes_mm = self.cylinder, self.light, self.goal
        if not (min(sizes_mm) >= 0 and 0 < max(sizes_mm) <= MAX_COORDINATE_MM):
            raise ValueError("give the size in mm of the cylinder, light or goal that is drawn")


@dataclass(frozen=True)
class Discs:
    """Things that robots can push. Each trial scatters them anew."""

    count: int
    radius_mm: float
    region: Box | None = None  # unset, the whole arena

    def __post_init__(self) -> None:
        if not (1 <= self.count <= MAX_DISCS and 5 <= self.radius_mm <= 250):
            raise ValueError(f"give 1 to {MAX_DISCS:,} discs, with a radius_mm from 5 to 250")


@dataclass(frozen=True)
class Variant:
    """What some trials have in place of the arena's start, goal and trap, or besides its things."""

    name: str = ""
    start: tuple[float, float, float] | None = None
    goal: Disc | None = None
    trap: Disc | None = None
    lights: tuple[Disc, ...] = ()
    cylinders: tuple[Disc, ...] = ()


@dataclass(frozen=True)
class Arena:
    start: tuple[float, float, float]  # x, y, heading
    name: str = "custom"
    walls: tuple[tuple[Point, ...], ...] = ()  # each a line through two or more points
    cylinders: tuple[tuple[float, float, float], ...] = ()  # x, y, radius
    lights: tuple[tuple[float, float, float], ...] = ()  # x, y, distance that halves the reading
    more_starts: tuple[tuple[float, float, float], ...] = ()
    start_spread_mm: float = 10.0
    start_spread_deg: float = 10.0
    lap_centre: Point | None = None
    start_region: Box | None = None  # trials start anywhere in it that `start` leads to
    goal: Disc | None = None
    trap: Disc | None = None  # which ends a trial
    zones: tuple[Zone, ...] = ()
    lines: tuple[FloorLine, ...] = ()
    drawn: tuple[Drawn, ...] = ()
    variants: tuple[Variant, ...] = ()  # trials take turns among them
    discs: Discs | None = None

    def __post_init__(self) -> None:
        for number, wall in enumerate(self.walls, 1):
            if len(set(wall)) < 2:
                raise ValueError(f"wall {number} needs at least two different points")
        discs = {
            "cylinder": [*self.cylinders, *(disc for v in self.variants for disc in v.cylinders)],
            "light": [*self.lights, *(disc for v in self.variants for disc in v.lights)],
            "goal": list(filter(None, [self.goal, *(v.goal for v in self.variants)])),
            "trap": list(filter(None, [self.trap, *(v.trap for v in self.variants)])),
        }
        for kind, items in discs.items():
            for number, (_, _, size_mm) in enumerate(items, 1):
                if not size_mm > 0:
                    raise ValueError(f"{kind} {number} needs a size above 0 mm, not {size_mm:g}")
        if sum(len(wall) - 1 for wall in self.walls) + len(self.cylinders) > MAX_SURFACES:
            raise ValueError(f"an arena holds at most {MAX_SURFACES:,} walls and cylinders")
        for what, count, limit in (
            ("lights", self.spot_counts[1], MAX_LIGHTS),
            ("cylinders that are drawn or in a variant", self.spot_counts[2], MAX_LOOSE),
            ("zones and pieces of lines", len(self.patches), MAX_PATCHES),
            ("variants", len(self.variants), MAX_VARIANTS),
            ("goal in a trial", sum(d.goal > 0 for d in self.drawn) + bool(discs["goal"]), 1),
        ):
            if count > limit:
                raise ValueError(f"an arena holds at most {limit:,} {what}")
        if discs["goal"] and not all(each.goal or self.goal for each in self.variants):
            raise ValueError("give every variant a goal, or none")
        if not (self.start_spread_mm >= 0 and 0 <= self.start_spread_deg <= 180):
            raise ValueError("start_spread_mm must be 0 or more, and start_spread_deg 0 to 180")
        regions = [each.region for each in self.drawn] + [self.start_region or (0, 0, 0, 0)]
        regions += [self.discs.region] if self.discs and self.discs.region else []
        placed = self.surfaces, self.starts, self.lap_centre or (), self.patches, regions
        for numbers in (*placed, *discs.values()):
            if not (np.abs(numbers) <= MAX_COORDINATE_MM).all():
                raise ValueError(f"coordinates must lie within ±{MAX_COORDINATE_MM:,} mm")

    @property
    def starts(self) -> tuple[tuple[float, float, float], ...]:
        return (self.start, *self.more_starts, *(v.start for v in self.variants if v.start))

    @cached_property
    def has_goal(self) -> bool:
        return any([self.goal, *(v.goal for v in self.variants), *(d.goal for d in self.drawn)])

    @cached_property
    def spot_counts(self) -> tuple[int, int, int]:
        """What each trial places: a goal and a trap or neither, lights, and loose cylinders."""
        variants = self.variants or (Variant(),)
        return (
            2 if self.has_goal or self.trap or any(each.trap for each in variants) else 0,
            len(self.lights)
            + max(len(each.lights) for each in variants)
            + sum(each.light > 0 for each in self.drawn),
            max(len(each.cylinders) for each in variants)
            + sum(each.cylinder > 0 for each in self.drawn),
        )

    @cached_property
    def patches(self) -> NDArray[np.float32]:
        """The floor's markings, the lowest first."""
        rows = [zone.patch() for zone in self.zones]
        rows += [patch for line in self.lines for patch in line.patches()]
        return np.array(rows, np.float32).reshape(-1, 9)

    @cached_property
    def surfaces(self) -> NDArray[np.float64]:
        """A row of x1, y1, x2, y2 and radius for each straight wall and each cylinder."""
        rows = [(*a, *b, 0.0) for wall in self.walls for a, b in pairwise(wall) if a != b]
        rows += [(x, y, x, y, radius) for x, y, radius in self.cylinders]
        return np.array(rows, dtype=np.float64).reshape(-1, 5)

    @cached_property
    def bounds_mm(self) -> tuple[Point, Point]:
        """The lower left and upper right corners of everything in the arena."""
        ends, radii = self.surfaces[:, :4].reshape(-1, 2), self.surfaces[:, 4:].repeat(2, axis=0)
        spots = [spot[:2] for spot in (*self.starts, *self.lights)]
        spots += [point for line in self.lines for point in line.points]
        points = np.concatenate([ends - radii, ends + radii, spots])
        (left, bottom), (right, top) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return (left, bottom), (right, top)

    def distance_mm(self, x_mm: float, y_mm: float) -> float:
        """From a point to the nearest surface; negative inside a cylinder."""
        return distance_mm(self.surfaces, x_mm, y_mm)
