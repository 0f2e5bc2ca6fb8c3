"""Arenas of walls, cylinders and lamps. In mm, with y up and angles anticlockwise."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

MAX_SURFACES = 20_000
MAX_LIGHTS = 16
MAX_COORDINATE_MM = 50_000  # float32 still resolves 0.004 mm there

Point = tuple[float, float]
Pose = tuple[float, float, float, float]  # x, y, and the heading's cosine and sine


def pose_from_degrees(x_mm: float, y_mm: float, heading_deg: float) -> Pose:
    heading = math.radians(heading_deg)
    return x_mm, y_mm, math.cos(heading), math.sin(heading)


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

    def __post_init__(self) -> None:
        for number, wall in enumerate(self.walls, 1):
            if len(set(wall)) < 2:
                raise ValueError(f"wall {number} needs at least two different points")
        for kind, items in (("cylinder", self.cylinders), ("light", self.lights)):
            for number, (_, _, size_mm) in enumerate(items, 1):
                if not size_mm > 0:
                    raise ValueError(f"{kind} {number} needs a size above 0 mm, not {size_mm:g}")
        if sum(len(wall) - 1 for wall in self.walls) + len(self.cylinders) > MAX_SURFACES:
            raise ValueError(f"an arena holds at most {MAX_SURFACES:,} walls and cylinders")
        if len(self.lights) > MAX_LIGHTS:
            raise ValueError(f"an arena holds at most {MAX_LIGHTS} lights")
        if not (self.start_spread_mm >= 0 and 0 <= self.start_spread_deg <= 180):
            raise ValueError("start_spread_mm must be 0 or more, and start_spread_deg 0 to 180")
        for numbers in (self.surfaces, self.lights, self.starts, self.lap_centre or ()):
            if not (np.abs(numbers) <= MAX_COORDINATE_MM).all():
                raise ValueError(f"coordinates must lie within ±{MAX_COORDINATE_MM:,} mm")

    @property
    def starts(self) -> tuple[tuple[float, float, float], ...]:
        return (self.start, *self.more_starts)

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
        points = np.concatenate([ends - radii, ends + radii, spots])
        (left, bottom), (right, top) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return (left, bottom), (right, top)

    def distance_mm(self, x_mm: float, y_mm: float) -> float:
        """From a point to the nearest surface; negative inside a cylinder."""
        point = np.array([x_mm, y_mm])
        offsets = nearest_points(self.surfaces, point) - point
        return float((np.hypot(*offsets.T) - self.surfaces[:, 4]).min(initial=np.inf))


def nearest_points(
    surfaces: NDArray[np.float64], points: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The point on each surface's centre line that is nearest to `points`, broadcast together."""
    start, along = surfaces[..., 0:2], surfaces[..., 2:4] - surfaces[..., 0:2]
    share = ((points - start) * along).sum(-1) / np.maximum((along * along).sum(-1), 1e-12)
    nearest: NDArray[np.float64] = start + share.clip(0, 1)[..., None] * along
    return nearest
