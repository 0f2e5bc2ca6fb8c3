"""What a cable needs of any robot's firmware, and what all do with their motors and sensors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ...protocol import RELATIVES_BAUD
from ...protocol.timing import PERIOD_MS
from ..faults import Faults
from ..robot import Robot


class Firmware(ABC):
    name: str
    infrared_count: int
    ceiling: int  # of a reading
    baud = RELATIVES_BAUD  # the usual rate
    bits_per_byte = 10
    has_uart = False  # over USB or Bluetooth, the rate that a host sets makes no difference

    def __init__(self, robot: Robot, faults: Faults | None = None) -> None:
        self.robot, self.faults = robot, faults or Faults()
        self.commanded: tuple[float, float] = 0, 0
        self.leds: list[bool] = []
        self._sensed_ms = -PERIOD_MS
        self.restart()

    @abstractmethod
    def restart(self) -> bytes:
        """Boot, and return the banner."""

    @abstractmethod
    def hear(self, data: bytes) -> Sequence[Any]:
        """The requests that these bytes complete."""

    @abstractmethod
    def answer(self, request: Any, time_ms: int) -> bytes:
        """Advance to the time, and act."""

    @abstractmethod
    def host_changed(self) -> None:
        """The port was closed or opened."""

    def unprompted(self) -> bytes:
        """What it has had to say since it was last asked."""
        return b""

    def advance_to(self, time_ms: int) -> None:
        self.robot.advance_to(time_ms)

    def catch_up(self, time_ms: int) -> None:
        """Advance by whole periods only, which leaves later results as they would have been."""
        behind_ms = time_ms - self.robot.time_ms
        self.advance_to(time_ms - behind_ms % PERIOD_MS if behind_ms > 0 else time_ms)

    def read_proximity(self) -> list[int]:
        self._sensed_ms = self.robot.time_ms
        return self.faults.with_dead_sensor(self.robot.read("proximity"))

    def _read(self, group: str, count: int) -> list[int]:
        """Sensors that the profile lacks read 0."""
        readings = self.robot.read(group) if group in self.robot.profile.sensor_groups else []
        return (readings + [0] * count)[:count]

    def _command(self, left: float, right: float, time_ms: int = 0) -> None:
        self.commanded = left, right
        # The profile's delay counts from the last reading, and a paced wire uses up most of it.
        self._drive(self.commanded, max(time_ms, self._sensed_ms + self.robot.profile.delay_ms))

    def _drive(self, speeds: Sequence[float], from_ms: int) -> None:
        self.robot.drive([self.faults.delivered_speed(speed, from_ms) for speed in speeds], from_ms)
