"""Where a robot has been, from how far its wheels have rolled."""

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]


def dead_reckoning(travel_mm: Reals, wheel_base_mm: float) -> tuple[Reals, Reals]:
    """Places in mm and headings in radians, from (steps, 2) running totals. Both begin at 0."""
    left, right = (travel_mm - travel_mm[0]).T
    headings = (right - left) / wheel_base_mm
    midway = headings - np.diff(headings, prepend=0) / 2
    moves = np.diff((left + right) / 2, prepend=0) * np.stack([np.cos(midway), np.sin(midway)])
    return moves.T.cumsum(axis=0), headings
