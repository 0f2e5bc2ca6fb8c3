"""An arena and a robot's path as plain shapes, for the terminal, figures and animations alike."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...fastcore import FULL_SCALE
from ...sim import Arena, Profile, Trace
from ...sim.phototaxis import HALF_SIDE_CM, REACH_CM
from ...sim.profile import MM_PER_STEP_AT_UNIT_SPEED
from ...sim.trace import Floats
from ..base.streams import RETEST_GENERATION
from ..experiments import FunctionTask
from ..runs.champions import Champion
from . import KheperaSimulation, PhototaxisSimulation, simulate
from .odometry import dead_reckoning

Points = NDArray[np.float64]  # (count, 2)

PHOTOTAXIS_RADIUS_CM = 5
_ANGLES = np.linspace(0, 2 * np.pi, 25)
UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


@dataclass(frozen=True)
class Scene:
    """y points up, and headings run anticlockwise from x."""

    corners: tuple[tuple[float, float], tuple[float, float]]
    walls: list[Points]
    lights: list[Points]
    robot_radius: float
    sensor_directions_deg: tuple[float, ...] = ()
    poses: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 4)))  # x, y, cos, sin
    trace: Trace | None = None

    def with_poses(self, poses: ArrayLike, trace: Trace | None = None) -> "Scene":
        return replace(self, poses=np.asarray(poses, np.float64), trace=trace)

    def body(self, step: int) -> Points:
        """The robot's outline, with a spoke that points ahead."""
        x, y, cos, sin = self.poses[step]
        outline = np.concatenate([[(0, 0)], UNIT_CIRCLE]) @ [(cos, sin), (-sin, cos)]
        return np.asarray(outline * self.robot_radius + (x, y))

    def rays(self, step: int) -> list[Points]:
        """A line out of each proximity sensor that sees something; longer when nearer."""
        if self.trace is None or not self.sensor_directions_deg:
            return []
        x, y, cos, sin = self.poses[step]
        angles = np.arctan2(sin, cos) + np.radians(self.sensor_directions_deg)
        shares = self.trace.proximity[0, step] / FULL_SCALE
        return [
            np.outer([1, 1.2 + share], (np.cos(angle), np.sin(angle))) * self.robot_radius + (x, y)
            for angle, share in zip(angles, shares, strict=True)
            if share > 0.05
        ]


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
    )


def champion_scene(champion: Champion, trial: int = 0) -> Scene | None:
    """One of the re-test's trials in simulation; None for a task without a robot."""
    if isinstance(champion.experiment.task, FunctionTask):
        return None
    simulation = simulate(champion.experiment)
    trace = simulation.trace(champion.weights, trial)
    assert trace is not None
    if isinstance(simulation, KheperaSimulation):
        arena = simulation.worlds[simulation.start(RETEST_GENERATION, 1, trial)[0]].arena
        return arena_scene(arena, simulation.robot).with_poses(trace.pose[0], trace)
    assert isinstance(simulation, PhototaxisSimulation)
    light_cm = simulation.starts(RETEST_GENERATION, trial + 1)[trial, 2:]
    return phototaxis_scene(light_cm, trace.pose[0], trace)


def phototaxis_scene(light_cm: NDArray[Any], poses: Floats, trace: Trace | None = None) -> Scene:
    """FREVO's y points down, and its headings run clockwise from straight up."""
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)], float) * HALF_SIDE_CM
    edge = HALF_SIDE_CM + REACH_CM
    light = UNIT_CIRCLE * REACH_CM + light_cm * (1, -1)
    scene = Scene(((-edge, -edge), (edge, edge)), [square], [light], PHOTOTAXIS_RADIUS_CM)
    return scene.with_poses(poses[:, [0, 1, 3, 2]] * (1, -1, 1, 1), trace)


def recorded_scene(trace: Trace, robot: Profile) -> Scene:
    """A tethered trial's path by odometry. Nothing on the wire says where the walls were."""
    travel_mm = trace.speed[0].astype(np.float64).cumsum(axis=0) * MM_PER_STEP_AT_UNIT_SPEED
    places_mm, headings = dead_reckoning(travel_mm, robot.wheel_base_mm)
    low, high = (
        places_mm.min(axis=0) - 3 * robot.radius_mm,
        places_mm.max(axis=0) + 3 * robot.radius_mm,
    )
    scene = Scene((tuple(low), tuple(high)), [], [], robot.radius_mm, robot.direction_deg)
    return scene.with_poses(np.column_stack([places_mm, np.cos(headings), np.sin(headings)]), trace)
