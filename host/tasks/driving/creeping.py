"""Reach a wall gently, and know it, whether the wheels stall there or roll on."""

import math

import numpy as np

from ....protocol.timing import PERIOD_MS
from ....sim import Profile
from .odometry import Reals

Command = tuple[int, int]

FAINT, CLEAR = 0.025, 0.12  # of the full scale: something is in view; it is surely near
CREEP_MM = 5  # in a step
RISE, PRESSING_MM = 1.06, 20  # the wall is reached when the readings rise no more over this far
FALL = 1.15  # after a fall by this much, what went before was a flicker


class Creep:
    """Drive ahead until the wheels stall, or the view stops changing, with something near.

    `steering` is how hard it turns toward whatever is in view.
    """

    def __init__(self, robot: Profile, search_mm: float, steering: float = 0.8) -> None:
        self._robot, self._search_mm, self._steering = robot, search_mm, steering
        self._directions_rad, self._step_mm = np.radians(robot.layout_deg), robot.step_mm(PERIOD_MS)
        self._strongest = self._pressed_mm = self._gone_mm = 0.0
        self.speed = math.ceil(CREEP_MM / self._step_mm)
        self.found_wall = False

    def step(self, forward_speed: float, above_floors: Reals) -> Command | None:
        """The next command, or None at the wall or at the end of the search."""
        shares = above_floors / self._robot.full_scale * (np.cos(self._directions_rad) > 0)
        total, near = shares.sum(), shares.max() > CLEAR
        if not (near and self._strongest / FALL <= total <= RISE * self._strongest):
            self._strongest, self._pressed_mm = total, 0
        stalled = near and self._gone_mm > 0 and forward_speed < self.speed / 4
        self.found_wall = stalled or self._pressed_mm >= PRESSING_MM
        if self.found_wall or self._gone_mm >= self._search_mm:
            return None
        speed, turn = self._robot.manoeuvre_speed, 0
        if shares.max() > FAINT:
            leftward = shares @ np.sin(self._directions_rad) / np.abs(shares).sum()
            speed, turn = self.speed, round(self._steering * self.speed * leftward)
        self._gone_mm += speed * self._step_mm
        self._pressed_mm += speed * self._step_mm
        return speed - turn, speed + turn
