"""An arena and a robot's path as plain shapes, for the terminal, figures and animations alike."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...sim import Trace

Points = NDArray[np.float64]  # (count, 2)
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
    full_scale: float = 1  # of those sensors
    unit: str = "mm"
    poses: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 4)))  # x, y, cos, sin
    trace: Trace | None = None

    def with_poses(self, poses: ArrayLike, trace: Trace | None = None) -> "Scene":
        return replace(self, poses=np.asarray(poses, np.float64), trace=trace)

    def body(self, step: int) -> Points:
        """The robot's outline, with a spoke that points ahead."""
        x, y, cos, sin = self.poses[step]
        outline = np.concatenate([[(0, 0)], UNIT_CIRCLE]) @ [(cos, sin), (-sin, cos)]
        return np.asarray(outline * self.robot_radius + (x, y))

    def contacts(self, until_step: int | None = None) -> Points:
        """Where the robot's centre was as each contact began."""
        if self.trace is None or "contact" not in self.trace.channels:
            return np.empty((0, 2))
        began = np.flatnonzero(np.diff(self.trace.contact[0, :until_step], prepend=0) > 0)
        return self.poses[np.minimum(began + 1, len(self.poses) - 1), :2]

    def rays(self, step: int) -> list[Points]:
        """A line out of each proximity sensor that sees something; longer when nearer."""
        if self.trace is None or not self.sensor_directions_deg:
            return []
        x, y, cos, sin = self.poses[step]
        angles = np.arctan2(sin, cos) + np.radians(self.sensor_directions_deg)
        shares = self.trace.proximity[0, step] / self.full_scale
        return [
            np.outer([1, 1.2 + share], (np.cos(angle), np.sin(angle))) * self.robot_radius + (x, y)
            for angle, share in zip(angles, shares, strict=True)
            if share > 0.05
        ]
