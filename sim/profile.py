"""A robot as data: its body, its drive and its sensors. host/experiments/profiles has files."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

from ..fastcore import uniforms
from ..fastcore.rules import MAX_INFRARED, MAX_READINGS
from .arena import Point
from .sensors import SensorGroup, Sensors, mirror_of

PerSensor = tuple[float, ...]
MAX_READING = 65_535
MAX_OUTLINE = 16  # as in _world.pxd

# The kernels' polynomials and grid hold over these ranges.
LIMITS = {
    "direction_deg": (-360, 360),
    "saturation_mm": (-100, 100),
    "decay_per_mm": (0.005, 2),
    "cone_power": (0.5, 50),
    "floor": (0, MAX_READING),
    "sensor_gain": (0.05, 4),
    "range_mm": (1, 300),
    "full_scale": (1, MAX_READING),
    "ceiling": (1, MAX_READING),
    "dark_reading": (0, MAX_READING),
    "noise_floor": (0, 200),
    "noise_peak": (0, 200),
    "diameter_mm": (10, 500),
    "wheel_base_mm": (10, 500),
    "motor_gain": (0, 1.2),
    "lag_ms": (0, 1000),
    "delay_ms": (0, 100),
    "slip": (0, 1),
    "speed_noise": (0, 0.3),
    "speed_unit_mm_s": (0.001, 1000),
    "speed_limit": (1, 32_767),
    "manoeuvre_speed": (1, 32_767),
    "patient_steps": (1, 1000),
    "pulse_mm": (0, 100),
    "usual_top_speed": (1, 32_767),
    "arena_scale": (0.1, 20),
    "trial_scale": (0.1, 20),
}
CURVE_KEYS = "saturation_mm", "decay_per_mm", "cone_power", "floor"
# At a spread of 1: what may be added to each part, and the share by which it may be scaled. The
# order is that of the draws, so a new part goes last.
TOLERANCES = {
    "direction_deg": (4, 0),
    "saturation_mm": (3, 0),
    "decay_per_mm": (0, 0.15),
    "cone_power": (0, 0.25),
    "motor_gain": (0, 0.02),
    "lag_ms": (0, 0.25),
    "slip": (0, 0.25),
    "speed_noise": (0, 0.25),
    "sensor_gain": (0, 0.1),
}
SHORTEST_DRAWN_LAG_MS = 1


@dataclass(frozen=True)
class Profile:
    """The defaults are the Khepera's. Stored runs rely on them, so they never change."""

    direction_deg: PerSensor  # of each infrared sensor
    saturation_mm: PerSensor  # g0: the gap at which a wall reads full scale; below 0, it never does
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
    sensor_gain: PerSensor = ()  # scales each curve, so that a weak one levels off below full scale
    slip: float = 0.0  # how much blocked wheels keep turning
    speed_noise: float = 0.0  # a wheel runs fast or slow by up to this share
    protocol: str = "khepera"  # that it speaks on a port
    full_scale: int = 1023
    dark_reading: int = 500  # of the infrared sensors as light sensors; 0 if they cannot be used so
    # Where the maker put the sensors. Mirroring and manoeuvres go by these, if there are as many.
    nominal_direction_deg: PerSensor = (72, 44, 10, -10, -44, -72, -168, 168)
    speed_unit_mm_s: float = 8.0
    speed_limit: int = 127
    whole_speeds: bool = True
    speeds: Literal["measured", "echoed"] = "measured"
    pulse_mm: float = 0.08  # of the wheels' counters; 0 if there are none
    manoeuvre_speed: int = 15  # between trials
    patient_steps: int = 20  # for a turn and a half at that speed
    position_mm: tuple[Point, ...] = ()  # of each infrared sensor; unset, they lie on the rim
    sensors: tuple[Sensors, ...] = ()  # of other kinds
    outline_mm: tuple[Point, ...] = ()  # a convex body's corners, all within the diameter
    contact: Literal["slide", "freeze"] = "slide"
    usual_top_speed: int = 40  # for a task that gives none
    arena_scale: float = 1.0  # by which the built-in arenas grow to suit it
    trial_scale: float = 1.0  # and their first trials lengthen

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if name in ("floor", "ceiling"):
                high = self.full_scale
            for number in value if isinstance(value, tuple) else (value,):
                if not low <= number <= high:
                    raise ValueError(f"{name} must be from {low} to {high}, not {number:g}")
        count = self.infrared_count
        if count > MAX_INFRARED:
            raise ValueError(f"a robot has at most {MAX_INFRARED} infrared sensors, not {count}")
        optional = [name for name in ("sensor_gain", "position_mm") if getattr(self, name)]
        for name in (*CURVE_KEYS, *optional):
            if (given := len(getattr(self, name))) != count:
                raise ValueError(
                    f"{name} has {given} values and direction_deg {count}; give one for each sensor"
                )
        if len({each.kind for each in self.sensors}) < len(self.sensors):
            raise ValueError("sensors: give each kind once, with all its sensors together")
        if self.first_probe + sum(each.count for each in self.sensors) > MAX_READINGS:
            raise ValueError(f"a robot gives at most {MAX_READINGS} readings")
        if not (3 <= len(self.outline_mm) <= MAX_OUTLINE or not self.outline_mm):
            raise ValueError(f"outline_mm needs 3 to {MAX_OUTLINE} corners")
        for name in ("outline_mm", "position_mm"):
            if any(math.hypot(*point) > self.radius_mm + 1e-6 for point in getattr(self, name)):
                raise ValueError(f"{name} must lie within diameter_mm, around the axle's middle")
        if self.outline_mm and "bumper" in self.sensor_groups:
            raise ValueError("bumpers need a body that is a disc; remove outline_mm")

    @property
    def radius_mm(self) -> float:
        return self.diameter_mm / 2

    @property
    def infrared_count(self) -> int:
        return len(self.direction_deg)

    @property
    def layout_deg(self) -> PerSensor:
        nominal = self.nominal_direction_deg
        return nominal if len(nominal) == self.infrared_count else self.direction_deg

    def step_mm(self, period_ms: float) -> float:
        """How far a wheel rolls in one period, at unit speed."""
        return self.speed_unit_mm_s * period_ms / 1000

    @cached_property
    def sensor_groups(self) -> dict[str, SensorGroup]:
        """In the order of the kernel's readings."""
        count, mirror = self.infrared_count, mirror_of([(0, 0, deg) for deg in self.layout_deg])
        ring = SensorGroup(
            "proximity", "N", range(count), self.full_scale, 0, mirror, (0, self.full_scale), True
        )
        groups = [ring]
        if self.dark_reading:  # as brightness: 0 in the dark
            light = ring._replace(name="ambient", letter="O", readings=range(count, 2 * count))
            groups.append(light._replace(divisor=-self.dark_reading, offset=1))
        for sensors in self.sensors:
            groups.append(sensors.group(groups[-1].readings.stop))
        return {group.name: group for group in groups if group.readings}

    @property
    def first_probe(self) -> int:
        """Where the readings of `sensors` begin."""
        return self.infrared_count * (2 if self.dark_reading else 1)

    @property
    def reach_mm(self) -> float:
        """How far past its radius the robot senses surfaces."""
        return self._reach_mm(("ray", "sight"))

    @property
    def body_reach_mm(self) -> float:
        """How far past its radius it senses other bodies as surfaces; -1 if it does not."""
        senses = self.infrared_count or self.sensor_groups.keys() & {"ray", "bumper"}
        return self._reach_mm(("ray",)) if senses else -1

    def _reach_mm(self, kinds: tuple[str, ...]) -> float:
        rays = [each for each in self.sensors if each.kind in kinds]
        ends_mm = [math.hypot(x, y) + ray.range_mm for ray in rays for x, y, _ in ray.mounts]
        return max([self.range_mm, *(end_mm - self.radius_mm for end_mm in ends_mm)])

    @property
    def closest_mm(self) -> float:
        """The least distance from a surface at which its centre is sure to stay."""
        return 0 if self.outline_mm or self.contact == "freeze" else self.radius_mm

    def sibling(self, key: int, spread: float = 1.0) -> Self:
        """Another robot off the same line, with each part drawn within its tolerance.

        At a spread of 1 the sensors differ about as much as those of one measured Khepera I. A
        part that this robot lacks, such as slip, its siblings lack too.
        """
        draws = iter(uniforms(key, len(TOLERANCES) * (self.infrared_count + 2)))

        def vary(name: str, value: float) -> float:
            (added, share), (low, high) = TOLERANCES[name], LIMITS[name]
            if name == "lag_ms":
                low = min(value, SHORTEST_DRAWN_LAG_MS)
            draw = spread * (2 * next(draws) - 1)
            return min(max(value * math.exp(share * draw) + added * draw, low), high)

        changes: dict[str, Any] = {}
        for name in TOLERANCES:
            value = getattr(self, name)
            is_list = isinstance(value, tuple)
            changes[name] = tuple(vary(name, v) for v in value) if is_list else vary(name, value)
        return replace(self, **changes)
