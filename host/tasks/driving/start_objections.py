"""Starts from which trials would not be what their arena says."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import numpy as np

from ....sim import Arena, Profile
from ....sim.arena import Disc, Variant
from ....sim.free_space import FreeSpace

SPOTS_ACROSS = 24  # that are tried, each way, in the search for a room
ROOM_DIAMETERS = 3  # closed walls with less space to drive in are an obstacle, and no room


def objections_to_starts(arena: Arena, robot: Profile, table: str) -> Iterator[str]:
    """`table` is the arena's name in the experiment."""
    for start, variant in product(
        (arena.start, *arena.more_starts), arena.variants or (Variant(),)
    ):
        x_mm, y_mm, _ = variant.start or start
        key = "variants" if variant.start else "start" if start is arena.start else "more_starts"
        loose = (math.hypot(x - x_mm, y - y_mm) - radius for x, y, radius in variant.cylinders)
        room_mm = min([arena.distance_mm(x_mm, y_mm), *loose]) - robot.radius_mm
        where = f"the start at ({x_mm:g}, {y_mm:g})"
        if room_mm < 0:
            yield f"{table}.variants: a cylinder stands on {where}; move one of them"
        # Unless it is given, the spread is as much of the usual one as there is room for.
        elif room_mm < arena.start_spread_mm != Arena.start_spread_mm and not arena.start_region:
            yield (
                f"{table}.start_spread_mm = {arena.start_spread_mm:g} does not fit: {where} has "
                f"{math.floor(room_mm)} mm of room. Give at most that, or a start_region"
            )
        if _is_outside(arena, robot.radius_mm, variant.start or start):
            yield (
                f"{table}.{key}: {where} is outside the walls, so the robot would drive away over "
                "open floor. Move it inside, or put further walls around everything"
            )


@lru_cache(maxsize=4)
def _open_floor(arena: Arena, radius_mm: float) -> FreeSpace:
    return FreeSpace(arena, radius_mm, None)


def _is_outside(arena: Arena, radius_mm: float, start: Disc) -> bool:
    """Whether walls enclose a room, and the robot is free to leave them behind."""
    is_free = bool(arena.walls) and _open_floor(arena, radius_mm).holds(*start[:2])
    return is_free and _has_a_room(arena, radius_mm)


@lru_cache(maxsize=64)
def _has_a_room(arena: Arena, radius_mm: float) -> bool:
    outside, corners = _open_floor(arena, radius_mm), np.concatenate(arena.walls)
    across, up = np.linspace(corners.min(axis=0), corners.max(axis=0), SPOTS_ACROSS).T.tolist()
    shut_in = [
        spot
        for spot in product(across, up)
        if not outside.holds(*spot) and arena.distance_mm(*spot) >= radius_mm
    ]
    while shut_in:
        room = FreeSpace(arena, radius_mm, shut_in[0])
        inside = {shut_in[0], *(spot for spot in shut_in if room.holds(*spot))}
        if room.enclosed and np.ptp([*inside], axis=0).max() >= ROOM_DIAMETERS * 2 * radius_mm:
            return True
        shut_in = [spot for spot in shut_in if spot not in inside]
    return False
