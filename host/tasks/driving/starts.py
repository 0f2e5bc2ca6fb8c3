"""Where trials start."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ....fastcore import uniforms
from ....sim import Arena, Pose, pose_from_degrees


class Start(NamedTuple):
    arena_number: int
    x_mm: float
    y_mm: float
    heading_deg: float
    spread_mm: float  # cut down, where need be, to stay clear of the walls
    spread_deg: float

    def draw(self, key: int) -> Pose:
        distance, bearing, turn = uniforms(key, 3)
        distance_mm, bearing = self.spread_mm * math.sqrt(distance), bearing * math.tau
        return pose_from_degrees(
            self.x_mm + distance_mm * math.cos(bearing),
            self.y_mm + distance_mm * math.sin(bearing),
            self.heading_deg + self.spread_deg * (2 * turn - 1),
        )


def list_starts(arenas: Sequence[Arena], radius_mm: float) -> list[Start]:
    starts = []
    for number, arena in enumerate(arenas):
        for x_mm, y_mm, heading_deg in arena.starts:
            spread_mm = min(arena.start_spread_mm, arena.distance_mm(x_mm, y_mm) - radius_mm)
            starts.append(Start(number, x_mm, y_mm, heading_deg, spread_mm, arena.start_spread_deg))
    return starts
