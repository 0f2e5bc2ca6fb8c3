"""Pictures of a robot in an arena."""

import numpy as np

from ....protocol.timing import PERIOD_MS
from ....sim import Arena, Profile, Trace
from ..scene import UNIT_CIRCLE, Scene
from .odometry import dead_reckoning


def arena_scene(arena: Arena, robot: Profile) -> Scene:
    (left, bottom), (right, top) = arena.bounds_mm
    margin = robot.radius_mm if not arena.walls or left == right or bottom == top else 0
    return Scene(
        ((left - margin, bottom - margin), (right + margin, top + margin)),
        [np.array(wall) for wall in arena.walls]
        + [UNIT_CIRCLE * radius + (x, y) for x, y, radius in arena.cylinders],
        [UNIT_CIRCLE * robot.radius_mm / 2 + (x, y) for x, y, _ in arena.lights],
        robot.radius_mm,
        robot.direction_deg,
        robot.full_scale,
    )


def recorded_scene(trace: Trace, robot: Profile) -> Scene:
    """A tethered trial's path by odometry. Nothing on the wire says where the walls were."""
    travel_mm = trace.speed[0].astype(np.float64).cumsum(axis=0) * robot.step_mm(PERIOD_MS)
    places_mm, headings = dead_reckoning(travel_mm, robot.wheel_base_mm)
    margin_mm = 3 * robot.radius_mm
    corners = tuple(places_mm.min(axis=0) - margin_mm), tuple(places_mm.max(axis=0) + margin_mm)
    scene = Scene(corners, [], [], robot.radius_mm, robot.direction_deg, robot.full_scale)
    return scene.with_poses(np.column_stack([places_mm, np.cos(headings), np.sin(headings)]), trace)
