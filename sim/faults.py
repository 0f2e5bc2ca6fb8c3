"""What can go wrong with a robot and its cable, for the simulated one to act out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Kind(NamedTuple):
    default: float  # when no value is given
    highest: float
    meaning: str


KINDS = {
    "drop": Kind(0.002, 1, "chance that a reply is lost"),
    "corrupt": Kind(0.002, 1, "chance that one byte of a reply changes"),
    "late": Kind(0.0005, 1, "chance that a reply is held up for 50 to 400 ms"),
    "double": Kind(0.002, 1, "chance that a reply comes twice"),
    "reboot": Kind(0.0002, 1, "chance that a request reboots the robot"),
    "unplug": Kind(0.0002, 1, "chance that the cable is out for 1 to 5 s"),
    "usb-latency": Kind(16, 1000, "an adapter's latency timer, in ms"),
    "round-trip": Kind(60, 1000, "time that a radio adds to an exchange, in ms"),
    "dead-sensor": Kind(2, 7, "the proximity sensor that reads 0"),
    "dead-band": Kind(4, 1000, "highest speed command that leaves a wheel standing"),
    "battery": Kind(30, 1e6, "minutes until the motors have faded to nothing"),
}


@dataclass(frozen=True)
class Faults:
    drop: float = 0
    corrupt: float = 0
    late: float = 0
    double: float = 0
    reboot: float = 0
    unplug: float = 0
    usb_latency: float = 0
    round_trip: float = 0
    dead_sensor: float | None = None
    dead_band: float = 0
    battery: float = math.inf

    @classmethod
    def parse(cls, specifications: Iterable[str]) -> "Faults":
        """From texts such as "drop" and "late=0.01". Raises ValueError."""
        values = {}
        for specification in specifications:
            name, _, text = (part.strip() for part in specification.partition("="))
            if (kind := KINDS.get(name.lower().replace("_", "-"))) is None:
                raise ValueError(f"there is no fault {name!r}; choose from {', '.join(KINDS)}")
            try:
                value = float(text or kind.default)
            except ValueError:
                value = math.nan
            if not 0 <= value <= kind.highest:
                raise ValueError(
                    f"{specification}: give the {kind.meaning}, from 0 to {kind.highest:g}"
                )
            values[name.lower().replace("-", "_")] = value
        return cls(**values)

    def delivered_speed(self, speed: float, time_ms: int) -> float:
        """What the motor makes of a command. A cell holds up, then falls away fast."""
        used = time_ms / 60_000 / self.battery if self.battery else 1
        return speed * (1 - min(used, 1) ** 16) if abs(speed) > self.dead_band else 0

    def with_dead_sensor(self, readings: list[int]) -> list[int]:
        if self.dead_sensor is not None and self.dead_sensor < len(readings):
            readings[int(self.dead_sensor)] = 0
        return readings
