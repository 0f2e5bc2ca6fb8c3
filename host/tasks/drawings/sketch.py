"""What the readers of drawings give, and what is made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....sim.arena import Point

MAX_DRAWING_BYTES = 64 * 2**20

Line = NDArray[np.float64]  # (points, 2)
Circle = tuple[float, float, float]  # x, y, radius


class Unusable(Exception):
    """Why a drawing cannot work, and what to do about it."""


@dataclass(frozen=True)
class Sketch:
    """A file's shapes in its own unit, with y up."""

    lines: Sequence[Line]
    unit_mm: float | None  # None if the file has no scale
    circles: Sequence[Circle] = ()
    has_curves: bool = False  # cut into many more points than an arena needs
    pixel: float = 0.0  # of a bitmap, whose lines are loops that part the floor from what is solid


class Drawing(NamedTuple):
    walls: tuple[tuple[Point, ...], ...]
    cylinders: tuple[Circle, ...]
    tolerance_mm: float  # how far simplifying may have moved a wall
