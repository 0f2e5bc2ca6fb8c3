"""Where in an arena a robot can get to."""

import math

import numpy as np
from numpy.typing import NDArray

from ._geometry import nearest_points
from .arena import Arena, Point

MOST_CELLS = 1_000_000


class FreeSpace:
    """The squares of floor that a disc can reach from `start`; with None, from far away.

    Squares are no wider than the disc, so no step from one to the next crosses a wall. In a vast
    arena the disc is taken to be larger.
    """

    def __init__(self, arena: Arena, radius_mm: float, start: Point | None) -> None:
        low, high = np.array(arena.bounds_mm)
        self._cell_mm = cell_mm = max(radius_mm / 4, math.sqrt(np.prod(high - low) / MOST_CELLS))
        # A little under the radius, so that a passage that the robot just fits counts as open.
        room_mm = max(radius_mm - 0.71 * cell_mm, 0.51 * cell_mm)
        origin = low - radius_mm - 2 * cell_mm
        self._left_mm, self._bottom_mm = origin.tolist()
        free = np.ones(np.ceil((high - origin + radius_mm) / cell_mm).astype(int) + 3, bool)
        for surface in arena.surfaces:
            ends, far_mm = surface[:4].reshape(2, 2), room_mm + surface[4]
            first = self._cell(*ends.min(axis=0) - far_mm)
            last = self._cell(*ends.max(axis=0) + far_mm)
            window = np.s_[first[0] : last[0] + 1, first[1] : last[1] + 1]
            centres = origin + np.moveaxis(np.mgrid[window], 0, -1) * cell_mm
            offsets = nearest_points(surface, centres) - centres
            free[window] &= np.hypot(offsets[..., 0], offsets[..., 1]) >= far_mm
        self._reached = np.zeros_like(free)
        self._reached[self._cell(*start) if start else (0, 0)] = True
        count = 0
        while count < (count := int(self._reached.sum())):
            self._reached = _spread(_spread(self._reached, free).T, free.T).T

    @property
    def enclosed(self) -> bool:
        """Whether walls keep the robot in."""
        return not self._reached[0, 0]

    def holds(self, x_mm: float, y_mm: float) -> bool:
        """For a point at which the disc fits: whether the robot can get there."""
        column, row = self._cell(x_mm, y_mm)
        columns, rows = self._reached.shape
        inside = 0 <= column < columns and 0 <= row < rows
        return bool(self._reached[column, row]) if inside else not self.enclosed

    def _cell(self, x_mm: float, y_mm: float) -> tuple[int, int]:
        across, up = x_mm - self._left_mm, y_mm - self._bottom_mm
        return round(across / self._cell_mm), round(up / self._cell_mm)


def _spread(reached: NDArray[np.bool_], free: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Along each row, through every unbroken run of free squares that has been reached."""
    begins = free & ~np.pad(free, ((0, 0), (1, 0)))[:, :-1]
    runs = begins.cumsum().reshape(free.shape) * free
    is_reached = np.zeros(runs.max() + 1, bool)
    is_reached[runs[reached]], is_reached[0] = True, False
    return np.asarray(is_reached[runs])
