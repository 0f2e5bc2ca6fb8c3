"""What a trial draws: where it starts, and where its goal, lights and loose cylinders are."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..fastcore import derive_key, uniforms
from .arena import Arena, Box, Disc, Point, Pose, Variant, pose_from_degrees
from .free_space import FreeSpace

NOWHERE = 1e6, 1e6, 0.0  # fills a place that a trial has no use for
MOST_DRAWS = 2_000
ELBOW_ROOM_MM = 1.0


class Layout(NamedTuple):
    pose: Pose
    variant: int = 0
    goal: Disc | None = None
    trap: Disc | None = None
    lights: tuple[Disc, ...] = ()
    cylinders: tuple[Disc, ...] = ()  # the loose ones

    def row(self, arena: Arena) -> list[float]:
        """A start, as the kernel takes it."""
        goals, lights, cylinders = arena.spot_counts
        if not (goals or lights or cylinders):
            return [*self.pose]
        spots = [self.goal or NOWHERE, self.trap or NOWHERE][:goals]
        spots += [(x, y, half_mm**1.5) for x, y, half_mm in _filled(self.lights, lights)]
        spots += _filled(self.cylinders, cylinders)
        return [*self.pose, *(number for spot in spots for number in spot)]


def _filled(discs: Sequence[Disc], length: int, filler: Disc = NOWHERE) -> list[Disc]:
    return [*discs, *[filler] * (length - len(discs))]


def as_arrays(layouts: Sequence[Layout], arena: Arena) -> dict[str, NDArray[np.float32]]:
    """For a trace. Each has a row for each trial; what a trial lacks has a size of 0."""
    _, lights, cylinders = arena.spot_counts
    nothing = 0.0, 0.0, 0.0
    columns: dict[str, Sequence[object]] = {
        "start": [each.pose for each in layouts],
        "variant": [each.variant for each in layouts],
        "lights": [_filled(each.lights, lights, nothing) for each in layouts],
        "cylinders": [_filled(each.cylinders, cylinders, nothing) for each in layouts],
    }
    if arena.has_goal:
        columns["goal"] = [each.goal for each in layouts]
    return {name: np.array(column, np.float32) for name, column in columns.items()}


class Turn:
    """One of the starts and variants among which an arena's trials take turns."""

    def __init__(self, arena: Arena, radius_mm: float, start: Disc, variant_number: int) -> None:
        self.arena, self._radius_mm, self._start = arena, radius_mm, start
        variant = arena.variants[variant_number] if arena.variants else Variant()
        self._fixed = Layout(
            pose_from_degrees(*start),
            variant_number,
            variant.goal or arena.goal,
            variant.trap or arena.trap,
            arena.lights + variant.lights,
            variant.cylinders,
        )
        # Cut down, where need be, to stay clear of the walls. Only stored runs rely on that.
        self._spread_mm = min(
            arena.start_spread_mm, self.room_mm(self._fixed, *start[:2]) - radius_mm
        )

    def draw_near_start(self, key: int) -> Pose:
        distance, bearing, turn = uniforms(key, 3)
        distance_mm, bearing = self._spread_mm * math.sqrt(distance), bearing * math.tau
        x_mm, y_mm, heading_deg = self._start
        return pose_from_degrees(
            x_mm + distance_mm * math.cos(bearing),
            y_mm + distance_mm * math.sin(bearing),
            heading_deg + self.arena.start_spread_deg * (2 * turn - 1),
        )

    def draw(self, key: int) -> Layout:
        """Raises ValueError if a region has no room for what is to be drawn there."""
        arena, pose = self.arena, self.draw_near_start(key)
        if region := arena.start_region:
            place = draw_in(region, derive_key(key, 3), self._can_start_at, "arena.start_region")
            pose = *place, *pose[2:]
        layout = Layout(pose, *self._fixed[1:])
        for number, drawn in enumerate(arena.drawn):
            fits = self._fits(layout, drawn.cylinder, drawn.goal)
            place = draw_in(
                drawn.region, derive_key(key, 4 + number), fits, f"arena.drawn[{number}]"
            )
            _, variant, goal, trap, lights, cylinders = layout
            goal = (*place, drawn.goal) if drawn.goal else goal
            lights += ((*place, drawn.light),) if drawn.light else ()
            cylinders += ((*place, drawn.cylinder),) if drawn.cylinder else ()
            layout = Layout(pose, variant, goal, trap, lights, cylinders)
        return layout

    @cached_property
    def free_space(self) -> FreeSpace:
        return FreeSpace(self.arena, self._radius_mm, self._start[:2])

    def room_mm(self, layout: Layout, x_mm: float, y_mm: float) -> float:
        room_mm = self.arena.distance_mm(x_mm, y_mm)
        for x, y, radius_mm in layout.cylinders:
            room_mm = min(room_mm, math.hypot(x - x_mm, y - y_mm) - radius_mm)
        return room_mm

    def _can_start_at(self, x_mm: float, y_mm: float) -> bool:
        room_mm = self.room_mm(self._fixed, x_mm, y_mm)
        return room_mm >= self._radius_mm + ELBOW_ROOM_MM and self.free_space.holds(x_mm, y_mm)

    def _fits(
        self, layout: Layout, cylinder_mm: float, goal_mm: float
    ) -> Callable[[float, float], bool]:
        """A cylinder must stand clear of everything, and a goal where the robot can get to."""

        def fits(x_mm: float, y_mm: float) -> bool:
            from_robot_mm = math.dist(layout.pose[:2], (x_mm, y_mm)) - self._radius_mm
            room_mm = self.room_mm(layout, x_mm, y_mm)
            if cylinder_mm and min(room_mm, from_robot_mm) < cylinder_mm + ELBOW_ROOM_MM:
                return False
            return not goal_mm or (room_mm >= self._radius_mm and self.free_space.holds(x_mm, y_mm))

        return fits


def draw_in(region: Box, key: int, fits: Callable[[float, float], bool], name: str) -> Point:
    x1, y1, x2, y2 = region
    for attempt in range(MOST_DRAWS):
        across, up = uniforms(derive_key(key, attempt), 2)
        if fits(x_mm := x1 + across * (x2 - x1), y_mm := y1 + up * (y2 - y1)):
            return x_mm, y_mm
    raise ValueError(f"{name} has next to no free space that the robot can reach; widen it")


def turns_of(arena: Arena, radius_mm: float) -> Iterator[Turn]:
    """Variants change fastest, so that even a few trials meet each of them."""
    for start in (arena.start, *arena.more_starts):
        for number, variant in enumerate(arena.variants or (Variant(),)):
            yield Turn(arena, radius_mm, variant.start or start, number)
