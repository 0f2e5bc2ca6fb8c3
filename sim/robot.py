"""One simulated Khepera on a clock: the batch's physics, advanced to whenever it is asked."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from ..fastcore import PERIOD_MS, SENSORS, Network, TrialRules, Wiring
from ._khepera import Fleet
from ._world import World
from .arena import Arena, Pose, pose_from_degrees
from .profile import PULSE_MM, Profile
from .trace import KHEPERA_CHANNELS

TOP_SPEED = 127
ALL_SENSES = TrialRules(ambient_inputs=True).as_struct(Network(Wiring.SHORTCUT, 2 * SENSORS))


class Robot:
    def __init__(self, arena: Arena, profile: Profile, noise_key: int = 0) -> None:
        self.arena, self.profile = arena, profile
        self._fleet = Fleet(World(arena, profile, TOP_SPEED), 1)
        self.time_ms = 0
        self.place(pose_from_degrees(*arena.start), noise_key)

    def place(self, pose: Pose, noise_key: int) -> None:
        """Put the robot at rest and restart its noise. Nothing on the wire can do this."""
        self._fleet.place(0, pose, noise_key)
        self._targets = np.zeros((1, 2), np.float32)
        self._coming: deque[tuple[int, Sequence[float]]] = deque()
        self._sensed = False

    def drive(self, speeds: Sequence[float], from_ms: int) -> None:
        """Set the wheels' targets from a time on, replacing any set for then or later."""
        while self._coming and self._coming[-1][0] >= from_ms:
            self._coming.pop()
        self._coming.append((max(from_ms, self.time_ms), speeds))

    def advance_to(self, time_ms: int) -> None:
        """In the batch's own intervals when asked every 100 ms, so that both round alike."""
        while self.time_ms < time_ms:
            end_ms, change_ms = min(time_ms, self.time_ms + PERIOD_MS), self.time_ms
            if self._coming and self._coming[0][0] <= end_ms:
                change_ms, self._targets[0] = self._coming.popleft()
                end_ms = min(end_ms, self._coming[0][0]) if self._coming else end_ms
            self._fleet.advance(self._targets, end_ms - self.time_ms, change_ms - self.time_ms)
            self.time_ms, self._sensed = end_ms, False

    def read(self, quantity: str) -> list[int]:
        """The "proximity", "ambient" or "speed" readings."""
        return [int(value) for value in self._channels(quantity)]

    @property
    def pose(self) -> Pose:
        x_mm, y_mm, cos, sin = self._channels("pose")
        return x_mm, y_mm, cos, sin

    @property
    def pulses(self) -> list[int]:
        """How far each wheel has rolled."""
        return [math.floor(mm / PULSE_MM) for mm in self._fleet.travel_mm[0].tolist()]

    def _channels(self, quantity: str) -> list[float]:
        if not self._sensed:
            self._fleet.sense(ALL_SENSES)
            self._sensed = True
        values: list[float] = self._fleet.state[KHEPERA_CHANNELS[quantity], 0].tolist()
        return values
