"""A robot model's parameters. The stock profiles are files in host/experiments/profiles."""

import math
from dataclasses import dataclass, replace
from typing import Self

from ..fastcore import uniforms

PULSE_MM = 0.08
MM_PER_STEP_AT_UNIT_SPEED = 10 * PULSE_MM  # a speed is pulses per 10 ms

PerSensor = tuple[float, float, float, float, float, float, float, float]

# The kernels' polynomials and grid hold over these ranges.
LIMITS = {
    "direction_deg": (-360, 360),
    "saturation_mm": (-100, 100),
    "decay_per_mm": (0.005, 2),
    "cone_power": (0.5, 50),
    "floor": (0, 1023),
    "range_mm": (1, 300),
    "ceiling": (1, 1023),
    "noise_floor": (0, 200),
    "noise_peak": (0, 200),
    "diameter_mm": (30, 200),
    "wheel_base_mm": (48, 200),
    "motor_gain": (0, 1.2),
    "lag_ms": (1, 1000),
    "delay_ms": (0, 100),
}


@dataclass(frozen=True)
class Profile:
    direction_deg: PerSensor
    saturation_mm: PerSensor  # g0: the gap at which a wall dead ahead reads 1023
    decay_per_mm: PerSensor  # k
    cone_power: PerSensor  # p
    floor: PerSensor  # the reading with nothing in view
    range_mm: float  # nothing is sensed past this gap
    ceiling: int
    noise_floor: float  # standard deviations in counts, with nothing in view and near saturation
    noise_peak: float
    diameter_mm: float
    wheel_base_mm: float
    motor_gain: tuple[float, float]
    lag_ms: float  # the wheels' time constant
    delay_ms: int  # from reading the sensors to the command taking effect

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            for number in value if isinstance(value, tuple) else (value,):
                if not low <= number <= high:
                    raise ValueError(f"{name} must be from {low} to {high}, not {number:g}")

    @property
    def radius_mm(self) -> float:
        return self.diameter_mm / 2

    def sibling(self, key: int, spread: float = 1.0) -> Self:
        """Another robot off the same line, with each part drawn within its tolerance.

        At a spread of 1 the sensors differ about as much as those of one measured Khepera I.
        """
        draws = iter(2 * draw - 1 for draw in uniforms(key, 36))

        def vary(name: str, value: float, added: float = 0, share: float = 0) -> float:
            draw = spread * next(draws)
            low, high = LIMITS[name]
            return min(max(value * math.exp(share * draw) + added * draw, low), high)

        def vary_all(name: str, added: float = 0, share: float = 0) -> tuple[float, ...]:
            return tuple(vary(name, value, added, share) for value in getattr(self, name))

        changes = {
            "direction_deg": vary_all("direction_deg", added=4),
            "saturation_mm": vary_all("saturation_mm", added=3),
            "decay_per_mm": vary_all("decay_per_mm", share=0.15),
            "cone_power": vary_all("cone_power", share=0.25),
            "motor_gain": vary_all("motor_gain", share=0.02),
            "lag_ms": vary("lag_ms", self.lag_ms, share=0.25),
        }
        return replace(self, **changes)  # type: ignore[arg-type]
