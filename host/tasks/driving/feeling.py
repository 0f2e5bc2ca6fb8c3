"""Before a guarded evolution the robot feels for a wall, to learn what each sensor reads near one.

It creeps up to the wall, backs off by the guard's distance, and turns round once. That needs no
stall, no particular reading and no two sensors alike.
"""

import math
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....fastcore import Guard, RecoveryPlan
from ....protocol.timing import PERIOD_MS, PERIOD_S
from ....sim import Arena, Profile
from ....sim.robot import Robot
from .creeping import CREEP_MM, FAINT, Command, Creep

# Shares of the full scale.
OPEN, TOUCHING = 220 / 1023, 700 / 1023  # for a robot that has felt nothing; floors reach 180
# Shares of what a sensor read at the guard's distance.
BRAKING, FELT_OPEN, FELT_ROOMY = 0.9, 0.25, 0.6
GROWTH_PER_MM = 0.08  # of a reading, as a wall comes nearer: the guard's guess, on any robot
SLACK_MM = 2  # the guard lets a step end this far inside its distance
BACKING_MM = 30  # and the robot back so far

FLOOR_PERCENTILE = 20  # of a spin's readings: the lowest would be mostly noise
DEAD_SHARE = 0.15  # of what the other sensors make of the wall
SEARCH_MM = 1500
FACING_COSINE = 0.85  # another wall may be nearer than the one that was touched


class WallReadings(NamedTuple):
    """Each infrared sensor's reading with nothing in view, and with a wall at a known gap."""

    floors: tuple[float, ...]
    nears: tuple[float, ...]

    def at_share(self, robot: Profile, share: float) -> tuple[float, ...]:
        """Readings that far from the floor to the near one. A dead sensor never gets there."""
        rises = np.subtract(self.nears, self.floors)
        live = rises > max(FAINT * robot.full_scale, DEAD_SHARE * np.median(rises))
        return tuple(np.where(live, self.floors + share * rises, math.inf).tolist())

    def guard(self, robot: Profile, period_ms: int) -> Guard:
        doublings_per_mm = GROWTH_PER_MM / math.log(2)
        growths = np.cos(np.radians(robot.layout_deg)) * robot.step_mm(period_ms) * doublings_per_mm
        limits = self.at_share(robot, BRAKING)
        slack, backing = SLACK_MM * doublings_per_mm, BACKING_MM / robot.step_mm(period_ms)
        return Guard(self.floors, limits, tuple(growths.tolist()), slack, backing)


def recovery_plan(robot: Profile, felt: WallReadings | None) -> RecoveryPlan:
    """A guarded robot must also leave itself room, or its next trial would end at once."""
    if felt:
        levels = [felt.at_share(robot, share) for share in (FELT_OPEN, BRAKING, FELT_ROOMY)]
    else:
        readings = (round(OPEN * robot.full_scale), round(TOUCHING * robot.full_scale), math.inf)
        levels = [(reading,) * robot.infrared_count for reading in readings]
    open_at, touching_at, roomy_at = levels
    return RecoveryPlan(
        robot.layout_deg, open_at, touching_at, roomy_at, robot.manoeuvre_speed, robot.patient_steps
    )


class Feeling:
    """Call `step` each period until it says that it is done. `readings` is then the result."""

    def __init__(self, robot: Profile, gap_mm: float) -> None:
        self._robot, self._gap_mm, self._step_mm = robot, gap_mm, robot.step_mm(PERIOD_MS)
        self._directions_rad = np.radians(robot.layout_deg)
        self._plan = self._manoeuvres()
        self.found_wall = False
        self.readings = _as_the_profile_says(robot, gap_mm)

    def step(self, speeds: Sequence[float], proximity: Sequence[float]) -> tuple[Command, bool]:
        self._speed, self._proximity = sum(speeds) / 2, np.array(proximity, float)
        command = next(self._plan, None)
        return command or (0, 0), command is not None

    def _manoeuvres(self) -> Iterator[Command]:
        headings_rad, seen = yield from self._spin(math.tau, self._robot.manoeuvre_speed)
        self._floors = np.percentile(seen, FLOOR_PERCENTILE, axis=0)
        step, sensor = np.unravel_index((seen - self._floors).argmax(), seen.shape)
        if seen[step, sensor] - self._floors[sensor] > FAINT * self._robot.full_scale:
            bearing_rad = math.remainder(
                headings_rad[step] + self._directions_rad[sensor], math.tau
            )
            yield from self._spin(bearing_rad, self._robot.manoeuvre_speed)
        yield from self._creep_to_wall()
        if not self.found_wall:
            return
        yield 0, 0  # or the wheels would lose some of the way back in slowing down
        yield from self._roll((-1, -1), self._gap_mm, CREEP_MM / self._step_mm * 1.5)
        headings_rad, seen = yield from self._spin(-math.tau, self._robot.manoeuvre_speed * 0.6)
        self._floors = np.minimum(self._floors, np.percentile(seen, FLOOR_PERCENTILE, axis=0))
        facing = np.cos(headings_rad[:, None] + self._directions_rad) > FACING_COSINE
        nears = np.where(facing, seen, 0).max(axis=0)
        self.readings = WallReadings(tuple(self._floors.tolist()), tuple(nears.tolist()))

    def _creep_to_wall(self) -> Iterator[Command]:
        creep = Creep(self._robot, SEARCH_MM)
        while command := creep.step(self._speed, self._proximity - self._floors):
            yield command
        self.found_wall = creep.found_wall

    def _spin(
        self, angle_rad: float, speed: float
    ) -> Generator[Command, None, tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """Returns the heading at each step, from where it began, and the readings there."""
        way, half_base_mm = (1 if angle_rad > 0 else -1), self._robot.wheel_base_mm / 2
        lag_steps = (self._robot.lag_ms + self._robot.delay_ms) / PERIOD_MS
        headings_rad, seen, asked_rad = [], [], 0.0
        for command in self._roll((-way, way), abs(angle_rad) * half_base_mm, speed):
            yield command
            turn_rad = command[1] * self._step_mm / half_base_mm
            asked_rad += turn_rad
            headings_rad.append(asked_rad - lag_steps * turn_rad)
            seen.append(self._proximity)
        return np.array(headings_rad), np.array(seen)

    def _roll(self, ways: Command, distance_mm: float, speed: float) -> Iterator[Command]:
        """By the commands alone, in even steps that add up to the distance."""
        total = round(distance_mm / self._step_mm)
        steps = math.ceil(total / speed)
        for step in range(steps):
            size = (step + 1) * total // steps - step * total // steps
            yield ways[0] * size, ways[1] * size


def _as_the_profile_says(robot: Profile, gap_mm: float) -> WallReadings:
    """For a robot that finds no wall to feel."""
    shares = np.exp(np.multiply(robot.decay_per_mm, np.subtract(robot.saturation_mm, gap_mm)))
    levels = np.minimum(shares, 1) * robot.full_scale * (robot.sensor_gain or 1)
    return WallReadings(
        robot.floor, tuple(np.minimum(levels + robot.floor, robot.ceiling).tolist())
    )


class Felt(NamedTuple):
    readings: WallReadings | None
    seconds: float
    contacts: int


def feel_in_simulation(arena: Arena, profile: Profile, gap_mm: float, key: int) -> Felt:
    robot, feeling = (
        Robot(arena, profile, key, 2 * profile.manoeuvre_speed),
        Feeling(profile, gap_mm),
    )
    steps, going = 0, True
    while going:
        command, going = feeling.step(robot.read("speed"), robot.read("proximity"))
        robot.drive(command, robot.time_ms + profile.delay_ms)
        robot.advance_to(robot.time_ms + PERIOD_MS)
        steps += 1
    return Felt(feeling.readings, steps * PERIOD_S, robot.contacts)
