"""An arena and a robot's path as plain shapes, for the terminal, figures and animations alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...protocol.timing import PERIOD_S
from ...sim import Trace
from .measures import total_in_words

Points = NDArray[np.float64]  # (count, 2)
Poses = NDArray[np.float64]  # (steps, 4): x, y, and the heading's cosine and sine
_ANGLES = np.linspace(0, 2 * np.pi, 49)
UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
FAINTEST_READING = 0.05  # of the full scale; less is noise, and is not drawn


class Zone(NamedTuple):
    """A patch of floor."""

    outline: Points
    shade: float  # from 0, black, to 1, white
    charger: bool = False


class FloorLine(NamedTuple):
    points: Points
    width: float
    shade: float = 0.0


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    @property
    def outline(self) -> Points:
        return np.asarray(UNIT_CIRCLE * self.radius + (self.x, self.y))


class Ray(NamedTuple):
    """A sensor of distance along a line, in the robot's frame."""

    direction_deg: float
    length: float  # the farthest that it sees
    origin: tuple[float, float] = (0.0, 0.0)


class MovingBody(NamedTuple):
    """Something that moves besides the first robot. It has a pose for each of that one's."""

    poses: Poses
    radius: float
    kind: Literal["robot", "rival", "disc"] = "robot"

    def outline(self, step: int) -> Points:
        """A robot's begins with a spoke that points ahead."""
        x, y, cos, sin = self.poses[step]
        if self.kind == "disc":
            return np.asarray(UNIT_CIRCLE[::2] * self.radius + (x, y))
        spoked = np.concatenate([[(0, 0)], UNIT_CIRCLE[::2]]) @ [(cos, sin), (-sin, cos)]
        return np.asarray(spoked * self.radius + (x, y))


@dataclass(frozen=True)
class Scene:
    """y points up, and headings run anticlockwise from x. In the robot's frame, x points ahead."""

    corners: tuple[tuple[float, float], tuple[float, float]]
    walls: list[Points]
    lights: list[Points]
    robot_radius: float
    sensor_directions_deg: tuple[float, ...] = ()  # of the trace's "proximity" readings
    full_scale: float = 1  # of those sensors
    unit: str = "mm"
    poses: Poses = field(default_factory=lambda: np.empty((0, 4)))
    trace: Trace | None = None
    zones: Sequence[Zone] = ()  # later ones lie on top
    lines: Sequence[FloorLine] = ()
    goals: Sequence[Circle] = ()
    outline: Sequence[tuple[float, float]] = ()  # in the robot's frame; empty for a disc
    sensor_positions: Sequence[tuple[float, float]] = ()  # likewise; empty: on the rim
    rays: Sequence[Ray] = ()  # one for each of the trace's "ray" readings, which are distances
    bodies: Sequence[MovingBody] = ()
    period_s: float = PERIOD_S
    variant: str = ""  # what sets this kind of trial apart, such as "light on the left"

    def with_poses(self, poses: ArrayLike, trace: Trace | None = None) -> "Scene":
        """Where no wall keeps a recorded trial in, the scene grows to hold it."""
        poses, (low, high) = np.asarray(poses, np.float64), self.corners
        places, margin = poses[:, :2], 2 * self.robot_radius
        if trace is not None and ((places < low) | (places > high)).any():
            low = tuple(np.minimum(low, places.min(axis=0) - margin).tolist())
            high = tuple(np.maximum(high, places.max(axis=0) + margin).tolist())
        return replace(self, corners=(low, high), poses=poses, trace=trace)

    def reading(self, channel: str, step: int) -> NDArray[np.float32]:
        """A channel's values at one step; none if it was not recorded."""
        if self.trace is None or channel not in self.trace.channels:
            return np.empty(0, np.float32)
        return np.asarray(self.trace[channel][0, step])

    @property
    def seconds(self) -> float:
        return len(self.poses) * self.period_s

    @property
    def counts_contacts(self) -> bool:
        return self.trace is not None and "contact" in self.trace.channels

    @property
    def by_odometry(self) -> bool:
        """Whether it was recorded on a port, so that its path and its contacts are estimates."""
        return self.trace is not None and "pose" not in self.trace.channels

    def contacts_in_words(self, until_step: int | None = None) -> str:
        return total_in_words("contacts", len(self.contacts(until_step)), self.by_odometry)

    def cropped(self, outline: Points) -> Points:
        """A closed outline, less what lies outside the scene, as a disc in a corner does."""
        return np.asarray(np.clip([*outline, outline[0]], *self.corners))

    def body(self, step: int) -> Points:
        """The robot's outline."""
        rim = np.array(self.outline) if len(self.outline) else UNIT_CIRCLE * self.robot_radius
        return self._placed([*rim, rim[0]], step)

    def others(self, kind: str, step: int) -> list[Points]:
        """The outlines of the other bodies of one kind."""
        return [body.outline(step) for body in self.bodies if body.kind == kind]

    def spoke(self, step: int) -> Points:
        """From the robot's centre to its front."""
        front = max((x for x, _ in self.outline), default=self.robot_radius)
        return self._placed([(0, 0), (front, 0)], step)

    def contacts(self, until_step: int | None = None) -> Points:
        """Where the robot's centre was as each contact began."""
        if self.trace is None or not self.counts_contacts:
            return np.empty((0, 2))
        began = np.flatnonzero(np.diff(self.trace.contact[0, :until_step], prepend=0) > 0)
        return self.poses[np.minimum(began + 1, len(self.poses) - 1), :2]

    def marked_contacts(self, until_step: int | None = None) -> Points:
        """None among other bodies, where pushing is the job and marks would hide it."""
        return np.empty((0, 2)) if self.bodies else self.contacts(until_step)

    def sensors(self, step: int) -> Points:
        """Where the proximity sensors are."""
        on_the_rim = [_unit(angle) * self.robot_radius for angle in self.sensor_directions_deg]
        return self._placed(self.sensor_positions or on_the_rim, step)

    def glows(self, step: int) -> list[Points]:
        """A line out of each proximity sensor that sees something; longer when nearer."""
        _, _, cos, sin = self.poses[step]
        aims = [_unit(angle) @ [(cos, sin), (-sin, cos)] for angle in self.sensor_directions_deg]
        shares = self.reading("proximity", step) / self.full_scale
        return [
            np.array([place, place + aim * (0.2 + share) * self.robot_radius])
            for place, aim, share in zip(self.sensors(step), aims, shares, strict=False)
            if share > FAINTEST_READING
        ]

    def beams(self, step: int) -> list[Points]:
        """Each ray, as far as what it meets. Some read below 0 when they meet nothing."""
        distances = self.reading("ray", step)
        return [
            self._placed([origin, origin + _unit(direction) * min(distance, length)], step)
            for (direction, length, origin), distance in zip(
                self.rays, np.where(distances < 0, np.inf, distances).tolist(), strict=False
            )
        ]

    def _placed(self, points: Sequence[ArrayLike], step: int) -> Points:
        x, y, cos, sin = self.poses[step]
        return np.asarray(
            np.array(points, float).reshape(-1, 2) @ [(cos, sin), (-sin, cos)] + (x, y)
        )


def _unit(direction_deg: float) -> NDArray[np.float64]:
    return np.array([np.cos(np.radians(direction_deg)), np.sin(np.radians(direction_deg))])
