"""One simulated robot on a clock: the batch's physics, advanced to whenever it is asked."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from ..fastcore import TrialRules
from ..protocol.timing import PERIOD_MS
from ._driving import Fleet
from ._world import World
from .arena import Arena, Pose, pose_from_degrees
from .batch import TALLIES, channels_of
from .layouts import turns_of
from .profile import Profile


class Robot:
    def __init__(
        self, arena: Arena, profile: Profile, noise_key: int = 0, top_speed: float | None = None
    ) -> None:
        """A `top_speed` below the robot's limit spares indexing the arena for long moves."""
        self.arena, self.profile = arena, profile
        top_speed, groups = top_speed or profile.speed_limit, profile.sensor_groups.values()
        every = tuple(reading for group in groups for reading in group.readings)
        rules = TrialRules(1, top_speed, (), every, profile.infrared_count, profile.full_scale)
        self._fleet = Fleet(World(arena, profile, top_speed, PERIOD_MS), rules.pack(), 1)
        self._where = channels_of(groups)
        self.time_ms = 0
        self._layout = next(turns_of(arena, profile.radius_mm)).draw(noise_key)
        drawn_round = arena.start_region or arena.drawn  # then the drawn start is the clear one
        first = arena.variants[0].start if arena.variants else None
        start = self._layout.pose if drawn_round else pose_from_degrees(*(first or arena.start))
        self.place(start, noise_key)

    def place(self, pose: Pose, noise_key: int) -> None:
        """Put the robot at rest and restart its noise. Nothing on the wire can do this."""
        row, keys = (
            self._layout._replace(pose=pose).row(self.arena),
            np.array([noise_key], np.uint64),
        )
        self._fleet.place(np.arange(1), np.array([row], np.float32), keys)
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
        """A group of sensors by its name, or "speed"."""
        return [int(value) for value in self._channels(quantity)]

    @property
    def pose(self) -> Pose:
        x_mm, y_mm, cos, sin = self._channels("pose")
        return x_mm, y_mm, cos, sin

    @property
    def pulses(self) -> list[int]:
        """How far each wheel has rolled."""
        return [math.floor(mm / self.profile.pulse_mm) for mm in self._fleet.travel_mm[0].tolist()]

    @property
    def touching(self) -> bool:
        """Whether its last move met a surface. Nothing on the wire shows this."""
        return bool(self._channels("contact")[0])

    @property
    def contacts(self) -> int:
        """Since it was placed."""
        return int(self._fleet.tallies()[TALLIES.index("contacts"), 0])

    def _channels(self, quantity: str) -> list[float]:
        if not self._sensed:
            self._fleet.sense()
            self._sensed = True
        values: list[float] = self._fleet.state[self._where[quantity], 0].tolist()
        return values
