"""Pictures of a robot in an arena."""

from dataclasses import replace

import numpy as np

from ....protocol.timing import PERIOD_MS
from ....sim import Arena, Profile, Trace
from ....sim import arena as sim_arena
from ....sim.arena import Point
from ....sim.layouts import Layout, turns_of
from ..scene import Circle, FloorLine, Points, Ray, Scene, Zone
from .odometry import dead_reckoning


def arena_scene(arena: Arena, robot: Profile, layout: Layout | None = None) -> Scene:
    """Without a trial's `layout`, a typical one."""
    layout = layout or next(turns_of(arena, robot.radius_mm)).draw(0)
    (left, bottom), (right, top) = arena.bounds_mm
    margin = robot.radius_mm if not arena.walls or left == right or bottom == top else 0
    if not arena.walls and (region := arena.start_region):  # an open plane
        left, bottom = min(left, region[0]), min(bottom, region[1])
        right, top = max(right, region[2]), max(top, region[3])
    cylinders = [Circle(*disc).outline for disc in (*arena.cylinders, *layout.cylinders)]
    return replace(
        _robot_scene(((left - margin, bottom - margin), (right + margin, top + margin)), robot),
        walls=[*map(np.array, arena.walls), *cylinders],
        lights=[Circle(x, y, robot.radius_mm / 2).outline for x, y, _ in layout.lights],
        zones=[Zone(_outline(zone), zone.shade, zone.charges) for zone in arena.zones],
        lines=[FloorLine(np.array(line.points), line.width_mm, line.shade) for line in arena.lines],
        goals=[Circle(*layout.goal)] if layout.goal else [],
        variant=arena.variants[layout.variant].name if arena.variants else "",
    )


def _outline(zone: sim_arena.Zone) -> Points:
    if zone.box is None:
        assert zone.disc
        return Circle(*zone.disc).outline
    left, bottom, right, top = zone.box
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)])


def _robot_scene(corners: tuple[Point, Point], robot: Profile) -> Scene:
    rays = [each for each in robot.sensors if each.kind == "ray"]
    return Scene(
        corners,
        [],
        [],
        robot.radius_mm,
        robot.direction_deg,
        robot.full_scale,
        outline=robot.outline_mm,
        sensor_positions=robot.position_mm,
        rays=[Ray(deg, ray.range_mm, (x, y)) for ray in rays for x, y, deg in ray.mounts],
    )


def recorded_scene(trace: Trace, robot: Profile) -> Scene:
    """A tethered trial's path by odometry. Nothing on the wire says where the walls were."""
    travel_mm = trace.speed[0].astype(np.float64).cumsum(axis=0) * robot.step_mm(PERIOD_MS)
    places_mm, headings = dead_reckoning(travel_mm, robot.wheel_base_mm)
    margin_mm = 3 * robot.radius_mm
    corners = tuple(places_mm.min(axis=0) - margin_mm), tuple(places_mm.max(axis=0) + margin_mm)
    scene = _robot_scene(corners, robot)
    return scene.with_poses(np.column_stack([places_mm, np.cos(headings), np.sin(headings)]), trace)
