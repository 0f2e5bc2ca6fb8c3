"""Scale a sketch, and simplify it until the simulator can hold it."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from ....sim.arena import MAX_COORDINATE_MM, MAX_SURFACES, Point
from ....sim.grid import FINEST_CELL_MM, MAX_CELLS, MAX_NEARBY
from .sketch import Circle, Drawing, Line, Sketch, Unusable

FINE_TOLERANCE_MM = 0.5
SPECK_MM = 2.0  # a smaller mark on a bitmap is dust
CIRCLE_POINTS = 720
PLACES_AT_ONCE = 256  # bounds the memory of the search for crowds


def fit(
    sketch: Sketch,
    width_mm: float | None,
    radius_mm: float,
    reach_mm: float,
    starts: Sequence[Point],
) -> Drawing:
    lines, circles, unit_mm = _in_mm(sketch, width_mm)
    size_mm = np.ptp(_extremes(lines, circles), axis=0)
    if size_mm.max() <= 2 * radius_mm:
        raise Unusable(
            f"it is {size_mm[0]:.3g} by {size_mm[1]:.3g} mm, and the robot is {2 * radius_mm:g} mm "
            "wide; give its real width as arena.width_mm"
        )
    cylinders = []
    for x, y, r in circles:
        # A cylinder is solid, so a circle that the robot may be meant to be in stays a wall.
        if 4 * r > size_mm.min() or any(math.dist(start, (x, y)) < r for start in starts):
            lines.append(_ring(x, y, r))
        else:
            cylinders.append((round(x, 3), round(y, 3), max(round(r, 3), 0.001)))
    if sketch.pixel:
        lines = [line for line in lines if np.ptp(line, axis=0).max() >= SPECK_MM]
        _check_floor(lines, radius_mm, starts)

    tolerance_mm = 0.0
    if sketch.has_curves or sketch.pixel:
        # A tolerance of one pixel straightens the stairs of a slanting wall.
        tolerance_mm = min(max(FINE_TOLERANCE_MM, sketch.pixel * unit_mm), radius_mm / 4)
    walls, tolerance_mm = _finest_fit(lines, cylinders, tolerance_mm, radius_mm, reach_mm)
    points = (tuple((x, y) for x, y in wall.tolist()) for wall in walls)
    return Drawing(tuple(points), tuple(cylinders), tolerance_mm)


def _finest_fit(
    lines: Sequence[Line],
    cylinders: Sequence[Circle],
    tolerance_mm: float,
    radius_mm: float,
    reach_mm: float,
) -> tuple[list[Line], float]:
    """The walls at the least tolerance, from this one up, at which they fit; and that tolerance."""
    coarsest_mm = radius_mm / 2  # beyond this, a gap could open that lets the robot through
    coarsest = None
    while tolerance_mm < coarsest_mm or coarsest is None:
        walls = _simplified(lines, tolerance_mm)
        if not _excess(walls, cylinders, radius_mm + reach_mm):
            return walls, tolerance_mm
        if coarsest is None:  # tried at once, so that a hopeless drawing is refused quickly
            coarsest = _simplified(lines, coarsest_mm)
            if excess := _excess(coarsest, cylinders, radius_mm + reach_mm):
                raise Unusable(
                    f"even when simplified by {coarsest_mm:g} mm, {excess}; erase lettering, "
                    "hatching and specks, or check arena.width_mm"
                )
        tolerance_mm = max(2 * tolerance_mm, FINE_TOLERANCE_MM)
    return coarsest, coarsest_mm


def _in_mm(sketch: Sketch, width_mm: float | None) -> tuple[list[Line], list[Circle], float]:
    """The lines, the circles, and the size of the sketch's unit."""
    extremes = _extremes(sketch.lines, sketch.circles)
    if not (np.abs(extremes) < 1e30).all():
        raise Unusable("some of its coordinates are endless or not numbers")
    if width_mm is not None:
        if not 0 < width_mm <= MAX_COORDINATE_MM:
            raise Unusable(f"arena.width_mm must be above 0, and at most {MAX_COORDINATE_MM:,}")
        if (width := float(np.ptp(extremes[:, 0]))) < 1e-30:
            raise Unusable("it has no width to scale, since everything lies on one upright line")
        origin, unit_mm = extremes.min(axis=0), width_mm / width
    elif sketch.unit_mm is not None:
        origin, unit_mm = np.zeros(2), sketch.unit_mm
    else:
        raise Unusable("it is drawn in pixels; give its real width as arena.width_mm")
    if (farthest_mm := np.abs(extremes - origin).max() * unit_mm) > MAX_COORDINATE_MM + 1e-4:
        raise Unusable(
            f"it reaches {farthest_mm:,.0f} mm from the origin, and the limit is "
            f"{MAX_COORDINATE_MM:,}; crop it, or scale it down with arena.width_mm"
        )
    circles = (np.reshape(sketch.circles, (-1, 3)) - [*origin, 0]) * unit_mm
    lines = [(line - origin) * unit_mm for line in sketch.lines]
    return lines, [(x, y, r) for x, y, r in circles.tolist()], unit_mm


def _extremes(lines: Sequence[Line], circles: Sequence[Circle]) -> Line:
    """Points that span the same box as the shapes do."""
    corners = ([(x - r, y - r), (x + r, y + r)] for x, y, r in circles)
    return np.concatenate([*lines, *corners])


def _ring(x: float, y: float, radius: float) -> Line:
    angles = np.arange(CIRCLE_POINTS + 1) % CIRCLE_POINTS * (2 * math.pi / CIRCLE_POINTS)
    return np.stack([x + radius * np.cos(angles), y + radius * np.sin(angles)], axis=1)


def _check_floor(loops: Sequence[Line], radius_mm: float, starts: Sequence[Point]) -> None:
    """The floor is whatever lies inside an odd number of loops."""
    areas = np.array([shapely.Polygon(loop) for loop in loops])
    hint = "Light is floor and dark is solid; invert the picture if it has them the other way."
    outermost = areas[shapely.area(areas).argmax()] if len(areas) else shapely.Polygon()
    if outermost.simplify(radius_mm / 10).buffer(-radius_mm).is_empty:
        raise Unusable(f"the robot fits nowhere on its floor; check arena.width_mm. {hint}")
    for x, y in starts:
        if shapely.contains_xy(areas, x, y).sum() % 2 == 0:
            left, bottom, right, top = shapely.total_bounds(areas)
            raise Unusable(
                f"the start ({x:g}, {y:g}) is not on its floor, which lies between ({left:.0f}, "
                f"{bottom:.0f}) and ({right:.0f}, {top:.0f}). {hint}"
            )


def _simplified(lines: Sequence[Line], tolerance_mm: float) -> list[Line]:
    """Lines that follow these within the tolerance, to a thousandth of a millimetre."""
    if tolerance_mm and lines:
        shapes = np.unique(shapely.to_wkb([shapely.LineString(line) for line in lines]))
        joined = shapely.line_merge(shapely.multilinestrings(shapely.from_wkb(shapes)))
        whole = shapely.get_parts(joined)
        parts = shapely.simplify(whole, tolerance_mm, preserve_topology=False)
        # Keeping each line from crossing itself is slow, and never leaves fewer walls.
        if (shapely.get_num_points(parts) - 1).sum() <= MAX_SURFACES:
            parts = shapely.simplify(whole, tolerance_mm)
        lines = [shapely.get_coordinates(part) for part in parts]
    rounded = (line.round(3) + 0.0 for line in lines)  # adding 0 turns -0 into 0
    return [line for line in rounded if (line != line[0]).any()]


def _excess(walls: Sequence[Line], cylinders: Sequence[Circle], range_mm: float) -> str | None:
    """Which of the simulator's limits these would break. `range_mm` is from a robot's centre."""
    if not walls and not cylinders:
        raise Unusable("it has no wall with any length")
    if (count := sum(len(wall) - 1 for wall in walls) + len(cylinders)) > MAX_SURFACES:
        return f"it has {count:,} walls and cylinders, and the limit is {MAX_SURFACES:,}"
    if count > MAX_NEARBY and (place := _crowded_place(walls, cylinders, range_mm)) is not None:
        return (
            f"more than {MAX_NEARBY} walls and cylinders lie within a robot's reach near "
            f"({place[0]:.0f}, {place[1]:.0f})"
        )
    return None


def _crowded_place(
    walls: Sequence[Line], cylinders: Sequence[Circle], range_mm: float
) -> NDArray[np.float64] | None:
    """Errs on the safe side of `build_grid`, which takes far longer to find out."""
    extremes = _extremes(walls, cylinders)
    low, high = extremes.min(axis=0), extremes.max(axis=0)
    cell_mm = max(FINEST_CELL_MM, math.sqrt(np.prod(high - low + 2 * range_mm) / MAX_CELLS))
    spacing_mm = max(cell_mm, range_mm / 8)
    range_mm += (cell_mm + spacing_mm) * math.sqrt(0.5) + 1
    xs, ys = (np.arange(a, b + spacing_mm, spacing_mm) for a, b in zip(low, high, strict=True))
    places = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)

    surfaces = [shapely.Point(x, y).buffer(1.01 * r) for x, y, r in cylinders]
    for wall in walls:
        surfaces.extend(np.asarray(shapely.linestrings(np.stack([wall[:-1], wall[1:]], axis=1))))
    tree = shapely.STRtree(surfaces)
    for some in np.array_split(places, len(places) // PLACES_AT_ONCE + 1):
        near, _ = tree.query(shapely.points(some), "dwithin", range_mm)
        if (counts := np.bincount(near, minlength=1)).max() > MAX_NEARBY:
            place: NDArray[np.float64] = some[counts.argmax()]
            return place
    return None
