"""A wheel's position controller: it speeds up, cruises and slows down onto a counter value."""

import math
from dataclasses import dataclass

TICK_MS = 10
ACCELERATION_UNIT = 1 / 256  # pulses a tick, each tick: 3.125 mm/s^2
FOLLOWING_GAIN = 0.1  # ours: well damped with a motor lag of 30 ms


@dataclass
class Trapezoid:
    target: int
    setpoint: float
    speed: float

    @property
    def arrived(self) -> bool:
        return self.setpoint == self.target and self.speed == 0

    def tick(self, counter: int, top_speed: int, acceleration: int) -> float:
        """Move the setpoint on, and return the speed that makes the wheel follow it."""
        change, left = acceleration * ACCELERATION_UNIT, self.target - self.setpoint
        if abs(left) <= change and abs(self.speed) <= 2 * change:
            self.setpoint, self.speed = self.target, 0
        else:
            stoppable = math.sqrt(change**2 / 4 + 2 * change * abs(left)) - change / 2
            wanted = math.copysign(min(top_speed, stoppable), left)
            self.speed += min(max(wanted - self.speed, -change), change)
        command = self.speed + FOLLOWING_GAIN * (self.setpoint - counter)
        self.setpoint += self.speed
        return command
