"""For each square of the floor, the surfaces within reach: a step's cost ignores the arena's size.

The grid only narrows the search. Results are the same for any cell size.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from ._geometry import nearest_points
from .arena import Arena, Point

MAX_NEARBY = 128  # as in _world.pxd
CELL = np.dtype([("first", np.int32), ("counts", np.int32)])
FINEST_CELL_MM, USUAL_CELL_MM = 5.0, 10.0
CELLS_IN_REACH = 16  # finer ones would hardly shorten the lists
ROUNDING_MM = 0.1  # allowed for the kernel's single precision
FEW_CELLS, MAX_CELLS = 25_000, 250_000  # only a small arena has cells finer than usual
PAIRS_AT_ONCE = 50_000  # bounds the memory of the visibility test
CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Grid:
    surfaces: NDArray[np.float32]  # rows of `Surface` in _world.pxd
    cells: NDArray[np.void]
    columns: int
    rows: int
    origin_mm: Point
    cell_mm: float
    depth: int  # the most surfaces in reach of one cell


@lru_cache(maxsize=32)
def build_grid(
    arena: Arena, radius_mm: float, reach_mm: float, touch_mm: float, closest_mm: float
) -> Grid:
    """Index the surfaces whose gap from a disc of `radius_mm` can be `reach_mm` or less.

    It can touch those within `touch_mm`. Its centre gets no nearer to one than `closest_mm`.
    """
    surfaces = arena.surfaces
    low, high = np.array(arena.bounds_mm)
    margin_mm = radius_mm + reach_mm
    area_mm2 = float(np.prod(high - low + 2 * margin_mm))
    cell_mm = min(USUAL_CELL_MM, math.sqrt(area_mm2 / FEW_CELLS))
    cell_mm = max(
        cell_mm, math.sqrt(area_mm2 / MAX_CELLS), FINEST_CELL_MM, reach_mm / CELLS_IN_REACH
    )
    origin = low - margin_mm - 2 * cell_mm
    columns, rows = (int(count) for count in (high + margin_mm - origin) // cell_mm + 3)
    slack_mm = cell_mm * np.sqrt(0.5) + ROUNDING_MM

    counts, close_counts = np.zeros((2, rows * columns), np.int64)
    is_floor = np.ones(rows * columns, bool)  # cells in which a robot's centre can be
    close, far = [], []
    for surface in surfaces:
        ends, far_mm = surface[:4].reshape(2, 2), margin_mm + surface[4] + slack_mm
        first = ((ends.min(axis=0) - far_mm - origin) // cell_mm).astype(int).clip(0)
        last = ((ends.max(axis=0) + far_mm - origin) // cell_mm).astype(int)
        cell = np.add.outer(
            np.arange(first[1], min(last[1] + 1, rows)) * columns,
            np.arange(first[0], min(last[0] + 1, columns)),
        ).ravel()
        centres = _centres(cell, columns, origin, cell_mm)
        offsets = nearest_points(surface, centres) - centres
        distance_mm = np.hypot(*offsets.T)
        is_floor[cell[distance_mm < closest_mm + surface[4] - slack_mm]] = False
        # A surface is convex, so no part of the cell is nearer than its corner that way is.
        corner_mm = cell_mm / 2 * np.abs(offsets).sum(axis=1) / np.maximum(distance_mm, 1e-9)
        gap_mm = distance_mm - corner_mm - surface[4] - radius_mm - ROUNDING_MM
        cell, is_close = cell[gap_mm <= reach_mm], gap_mm[gap_mm <= reach_mm] <= touch_mm
        counts[cell] += 1
        close_counts[cell] += is_close
        if counts[cell].max() > MAX_NEARBY:
            raise ValueError(
                f"more than {MAX_NEARBY} walls and cylinders lie within a robot's reach near "
                f"({surface[0]:g}, {surface[1]:g}); draw curves there with fewer points"
            )
        close.append(cell[is_close].astype(np.int32))
        far.append(cell[~is_close].astype(np.int32))

    depth = int(counts.max())
    members = np.zeros((rows * columns, depth + 1), np.uint16)  # surfaces from 1, then zeros
    filled = np.zeros_like(counts)
    for number, cell in [*enumerate(close, 1), *enumerate(far, 1)]:
        members[cell, filled[cell]] = number
        filled[cell] += 1
    may_hide = np.zeros(rows * columns, bool)
    for seen_slot, screen_slot in permutations(range(depth), 2):
        undecided = is_floor & (counts > max(seen_slot, screen_slot)) & ~may_hide
        cell = np.flatnonzero(undecided)
        for part in np.array_split(cell, len(cell) // PAIRS_AT_ONCE + 1):
            corners = _centres(part, columns, origin, cell_mm) + CORNERS[:, None] * cell_mm
            seen, screen = (surfaces[members[part, slot] - 1] for slot in (seen_slot, screen_slot))
            may_hide[part] = _may_hide(corners, seen, screen)

    # Cells with the same members share one list.
    _, examples, list_numbers = np.unique(
        members.view(f"V{members.strides[0]}").ravel(), return_index=True, return_inverse=True
    )
    cells = np.zeros(rows * columns, CELL)
    cells["counts"] = counts | close_counts << 8 | may_hide.astype(int) << 16
    cells["first"] = (np.cumsum(counts[examples]) - counts[examples])[list_numbers]
    listed = members[examples].ravel()
    listed = np.pad(listed[listed > 0], (0, depth + 1))  # lanes may read on past the last list
    table = _surface_table(surfaces, radius_mm)[listed]
    return Grid(table, cells, columns, rows, tuple(origin), cell_mm, depth)


def _centres(cell: NDArray[np.intp], columns: int, origin: Floats, cell_mm: float) -> Floats:
    centres: Floats = (
        origin + (np.stack([cell % columns, cell // columns], axis=-1) + 0.5) * cell_mm
    )
    return centres


def _may_hide(corners: Floats, seen: Floats, screen: Floats) -> NDArray[np.bool_]:
    """False where an axis separates `screen` from every line of sight from a cell to `seen`."""
    sights = np.concatenate([corners, nearest_points(seen, corners)])
    ends = np.stack([screen[:, 0:2], screen[:, 2:4]])
    overlap = np.ones(len(seen), bool)
    for direction in (ends[1] - ends[0], sights[4:].mean(axis=0) - corners.mean(axis=0)):
        length = np.hypot(*direction.T)
        x, y = (direction / np.maximum(length, 1e-9)[:, None]).T
        for axis_x, axis_y in ((x, y), (-y, x)):
            span = sights[..., 0] * axis_x + sights[..., 1] * axis_y
            width = ends[..., 0] * axis_x + ends[..., 1] * axis_y
            apart_mm = np.maximum(span.min(0) - width.max(0), width.min(0) - span.max(0))
            overlap &= (length < 1e-9) | (apart_mm < screen[:, 4] - 1e-6)
    return overlap


def _surface_table(surfaces: Floats, radius_mm: float) -> NDArray[np.float32]:
    table = np.zeros((len(surfaces) + 1, 8), np.float32)
    table[0, :2] = 1e7  # the filler, out of everyone's reach
    along = surfaces[:, 2:4] - surfaces[:, 0:2]
    table[1:, 0:2], table[1:, 2:4] = surfaces[:, 0:2], along
    table[1:, 4] = 1 / np.maximum((along * along).sum(axis=1), 1e-12)
    table[1:, 5] = radius_mm + surfaces[:, 4]
    return table
