"""Contacts on a port, where only the readings tell of them."""

import numpy as np
from numpy.typing import NDArray

from ...protocol.timing import PERIOD_MS
from ...sim import Profile, Trace

LOST_SHARE, LOST_SPEED = 0.15, 1.5  # of the expected speed, and in speed units
NEAR = 0.3  # of the full scale


class ContactEstimator:
    def __init__(self, robot: Profile) -> None:
        self._robot = robot

    def estimate(self, trace: Trace) -> NDArray[np.bool_]:
        """For each step of one trial, whether its move met a surface: the wheels fell short."""
        robot = self._robot
        kept = np.exp(-(PERIOD_MS - robot.delay_ms) / max(robot.lag_ms, 1))
        expected, speed = [], 0.0
        for command in trace.command[0].mean(axis=1):
            speed = command + kept * (speed - command)
            expected.append(speed)
        wanted, measured = np.array(expected[:-1]), trace.speed[0, 1:].mean(axis=1)
        lost = (wanted - measured) * np.sign(wanted)
        near = trace.proximity[0, 1:].max(axis=1, initial=0) > NEAR * robot.full_scale
        return np.append(near & (lost > LOST_SHARE * np.abs(wanted) + LOST_SPEED), False)
