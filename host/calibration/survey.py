"""The robot measures itself beside a straight wall. Touching it takes the place of a ruler."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...protocol.timing import PERIOD_MS
from ...sim import Profile
from ..base.errors import KhevoError
from ..link import Readings, Spoiled
from ..tasks.driving.creeping import CLEAR, Command, Creep
from ..tasks.driving.odometry import Reals
from .doubt import Doubt

SURVEY_SECONDS = 35.0  # typically
SPIN_RAD = math.radians(12)  # in a step
# Shares of the speed of a spin.
DRIVE_SHARE, TEST_SHARE = 1.15, 3.6
SLOWEST_SHARE = 0.6  # a real motor may ignore less
# Each gap gets one spin. They are shares of the farthest, which is in turn at most these shares
# of the sensors' range and of the body's diameter.
GAPS, FARTHEST_OF_RANGE, FARTHEST_OF_BODY = (0.11, 0.27, 0.44, 0.6, 0.78, 1.0), 0.68, 0.75
PASSING_GAP, PASSING_BODIES = 0.6, 0.7  # driving along the wall shows which way it really runs
STANDING_GAPS, STANDING_STEPS = (0.27, 0.44, 0.78), 6  # at rest, only noise changes a reading
SETTLING_STEPS, PRESSING_STEPS = 2, 4
TEST_REVERSALS, TEST_STEPS = 10, 3
# A heading in turns, and how many of the farthest gaps to go along it. Each spin adds a turn.
SEARCH_SPOTS = (0, 0), (1.25, 0.6), (2.58, 0.6), (3.92, 0.6)
REACH_GAPS, MOVING_ON_BODIES = 3, 1.5
LEAST_CORRELATION = 0.27  # noise alone stays under 0.2
STALLED_SHARE, STALLED_STEPS = 0.2, 4
TIMED_GROUPS = "speed", "counters", "proximity"


class Survey(NamedTuple):
    """The arrays have a row for each control step."""

    times_s: Reals  # at which each of the TIMED_GROUPS was asked for
    speeds: Reals
    travel_mm: Reals  # of each wheel: by its counter, or else by its speeds
    readings: Reals
    commands: Reals
    pressing: slice  # the steps in which it pushed the wall
    passing: slice
    spins: list[int]  # the first step of each, and last the step at which the motor test began
    stands: list[slice]
    wall_heading_rad: float  # roughly, from the heading at the end of `pressing`


def farthest_gap_mm(robot: Profile) -> float:
    return min(FARTHEST_OF_RANGE * robot.range_mm, FARTHEST_OF_BODY * robot.diameter_mm)


def placing(robot: Profile) -> str:
    return (
        f"Put it within {farthest_gap_mm(robot) / 10:.0f} cm of a pale, straight wall, "
        f"{2.2 * robot.diameter_mm / 10:.0f} cm or more from any corner, and try again."
    )


class Surveyor:
    """Call `step` each period until it is done. It ends facing along the wall, much as it began.

    `guess` is the profile of a robot of this kind, and `read_at` the driver's times. With
    `leaving_rad` it first turns by that and drives ahead, to leave the place of an earlier survey.
    """

    def __init__(
        self, guess: Profile, read_at: Mapping[str, float], leaving_rad: float | None
    ) -> None:
        self._robot, self._read_at = guess, read_at
        self._step_mm, self._half_base_mm = guess.step_mm(PERIOD_MS), guess.wheel_base_mm / 2
        self._directions_rad = np.radians(guess.layout_deg)
        self._spin_speed = SPIN_RAD * self._half_base_mm / self._step_mm
        self._rows: list[tuple[Reals, ...]] = []
        self._commands: list[Command] = []
        self._travel_mm, self._counters = np.zeros(2), np.zeros(2, int)
        self._spins: list[int] = []
        self._stands: list[slice] = []
        self._wall_rad = 0.0
        self.clearer_rad = 0.0  # the turn from where it ends to the clearer way along the wall
        self._plan = self._manoeuvres(leaving_rad)

    def step(self, readings: Readings) -> tuple[Command, bool]:
        self._speeds, self._proximity = np.array(readings.speed), np.array(readings.proximity)
        self._moved_mm = self._speeds * self._step_mm
        if readings.counters:
            before, self._counters = self._counters, np.array(readings.counters)
            pulses = (self._counters - before).astype(np.int32) if self._rows else np.zeros(2)
            self._moved_mm = pulses * self._robot.pulse_mm
        if np.abs(self._moved_mm).max() > 4 * self._speed(TEST_SHARE) * self._step_mm:
            raise Spoiled("a wheel's reading jumped")
        self._travel_mm = self._travel_mm + self._moved_mm
        times_s = np.array([self._read_at.get(g, self._read_at["speed"]) for g in TIMED_GROUPS])
        self._rows.append((times_s, self._speeds, self._travel_mm, self._proximity))
        command = next(self._plan, None)
        self._commands.append(command or (0, 0))
        return self._commands[-1], command is not None

    def result(self) -> Survey:
        times_s, speeds, travel_mm, readings = self._since(0)
        return Survey(
            times_s - times_s[0, 0],
            speeds,
            travel_mm,
            readings,
            np.array(self._commands, float),
            self._pressing,
            self._passing,
            self._spins,
            self._stands,
            self._wall_rad - float(self._headings_rad(travel_mm)[self._pressing.stop]),
        )

    def _manoeuvres(self, leaving_rad: float | None) -> Iterator[Command]:
        robot = self._robot
        if leaving_rad is not None:
            yield from self._turn_to(leaving_rad)
            self._floors = self._proximity
            yield from self._drive_while_clear(MOVING_ON_BODIES * robot.diameter_mm)
        yield from self._seek_wall()
        yield from self._turn_to(self._wall_rad)
        yield from self._touch_wall()
        touching_mm, facing_rad, way = self._forward_mm, self._wall_rad, -1
        for gap in GAPS:  # turn about, so that the cable ends nearly as it began
            yield from self._drive_to(touching_mm - gap * farthest_gap_mm(robot))
            self._spins.append(self._now)
            if gap == PASSING_GAP:
                yield from self._turn_to(facing_rad + way * math.pi / 2)
                yield from self._pass_along()
            facing_rad += way * math.tau
            yield from self._turn_to(facing_rad)
            if gap == GAPS[0] and (seen_rad := self._wall_seen_since(self._spins[0])) is not None:
                error_rad = math.remainder(seen_rad - facing_rad, math.tau)
                self._wall_rad, facing_rad = self._wall_rad + error_rad, facing_rad + error_rad
                yield from self._turn_to(facing_rad)
            if gap in STANDING_GAPS:
                yield from [(0, 0)] * (SETTLING_STEPS + STANDING_STEPS - 1)
                self._stands.append(slice(self._now + 1 - STANDING_STEPS, self._now + 1))
            way = -way
        yield from self._test_motors()
        side = -1 if math.sin(self._wall_rad) > 0 else 1
        self.clearer_rad = (self._clearer_side() - side) * math.pi / 2
        yield from self._turn_to(facing_rad + side * math.pi / 2)

    def _seek_wall(self) -> Iterator[Command]:
        """Spin here, and then at spots all round: a Khepera I sees little past 35 mm."""
        home_mm, first_rad = self._forward_mm, self._heading_rad
        for turns, gaps in SEARCH_SPOTS:
            yield from self._turn_to(first_rad + turns * math.tau)
            yield from self._drive_to(home_mm + gaps * farthest_gap_mm(self._robot))
            first_step = self._now
            yield from self._turn_to(first_rad + (turns + 1) * math.tau)
            if (wall_rad := self._wall_seen_since(first_step)) is not None:
                self._wall_rad = wall_rad
                self._floors = np.percentile(self._since(first_step)[3], 25, axis=0)
                return
            yield from self._drive_to(home_mm)
        raise KhevoError(f"the robot sees no wall in reach. {placing(self._robot)}")

    def _touch_wall(self) -> Iterator[Command]:
        """Then push on. How far the wheels still roll is the slip."""
        creep = Creep(self._robot, REACH_GAPS * farthest_gap_mm(self._robot), steering=0)
        while command := creep.step(self._speeds.mean(), self._proximity - self._floors):
            yield command
        if not creep.found_wall:
            raise Doubt("the robot saw a wall, but did not reach it")
        first_step = self._now
        yield from [(creep.speed, creep.speed)] * PRESSING_STEPS
        self._pressing = slice(first_step, self._now)
        yield from [(0, 0)] * SETTLING_STEPS

    def _pass_along(self) -> Iterator[Command]:
        """Both ways, so that a bend in the wall cannot pass for a slant."""
        first_step, middle_mm = self._now, self._forward_mm
        for way in (1, -1):
            yield from self._drive_while_clear(
                middle_mm + way * PASSING_BODIES * self._robot.diameter_mm
            )
        yield from self._drive_to(middle_mm)
        self._passing = slice(first_step, self._now)

    def _test_motors(self) -> Iterator[Command]:
        yield from [(0, 0)] * TEST_STEPS
        self._spins.append(self._now)
        for reversal in range(TEST_REVERSALS):
            speed = self._speed(TEST_SHARE) * (1 if reversal % 2 else -1)
            yield from [(speed, -speed)] * TEST_STEPS
        yield from [(0, 0)] * SETTLING_STEPS

    def _wall_seen_since(self, first_step: int) -> float | None:
        """The heading at which a wall best explains one spin's readings."""
        _, _, travel_mm, readings = self._since(first_step)
        headings = self._headings_rad(travel_mm)
        candidates = headings[-1] + np.radians(np.arange(-179, 181, 2))
        off_axis = candidates[:, None, None] - headings[:, None] - self._directions_rad
        expected = np.maximum(np.cos(off_axis), 0) ** np.median(self._robot.cone_power)
        expected -= expected.mean(axis=1, keepdims=True)
        readings -= readings.mean(axis=0)
        match = (expected * readings).sum(axis=(1, 2)) / np.linalg.norm(expected, axis=(1, 2))
        seen = match.max() > LEAST_CORRELATION * np.linalg.norm(readings)
        return float(candidates[match.argmax()]) if seen else None

    def _clearer_side(self) -> int:
        """Facing the wall: 1 if the spins so far saw less to the left, and -1 if to the right."""
        _, _, travel_mm, readings = self._since(self._spins[0])
        looks_rad = self._headings_rad(travel_mm)[:, None] + self._directions_rad - self._wall_rad
        left, right = (
            (readings - self._floors)[side * np.sin(looks_rad) > 0.9].mean() for side in (1, -1)
        )
        return 1 if left < right else -1

    def _drive_while_clear(self, forward_mm: float) -> Iterator[Command]:
        ahead = np.cos(self._directions_rad) * np.sign(forward_mm - self._forward_mm) > 0.9
        for command in self._drive_to(forward_mm):
            if (self._proximity - self._floors)[ahead].max(
                initial=0
            ) > 2 * CLEAR * self._robot.full_scale:
                return
            yield command

    def _turn_to(self, heading_rad: float) -> Iterator[Command]:
        return self._roll((-1, 1), heading_rad * self._half_base_mm, self._speed(1))

    def _drive_to(self, forward_mm: float) -> Iterator[Command]:
        return self._roll((1, 1), forward_mm, self._speed(DRIVE_SHARE))

    def _roll(self, ways: Command, target_mm: float, speed: int) -> Iterator[Command]:
        """Until the wheels' mean travel those ways is about that. The fit knows where they stop."""
        coasting_steps = min((self._robot.lag_ms + self._robot.delay_ms) / PERIOD_MS, 1)

        def remaining() -> int:
            at_mm = float((self._travel_mm + coasting_steps * self._moved_mm) @ ways) / 2
            return round((target_mm - at_mm) / self._step_mm)

        way, stalled_steps = 1 if remaining() > 0 else -1, 0
        while (size := min(way * remaining(), speed)) >= SLOWEST_SHARE * speed:
            yield way * size * ways[0], way * size * ways[1]
            stalled = (way * self._moved_mm * ways).min() < STALLED_SHARE * size * self._step_mm
            stalled_steps = stalled_steps + 1 if stalled else 0
            if stalled_steps >= STALLED_STEPS:
                raise Doubt("a wheel is held, or has no power")

    def _speed(self, share: float) -> int:
        return min(round(share * self._spin_speed) or 1, self._robot.speed_limit)

    def _since(self, first_step: int) -> list[Reals]:
        return [np.array(column, float) for column in zip(*self._rows[first_step:], strict=True)]

    def _headings_rad(self, travel_mm: Reals) -> Reals:
        return (travel_mm[..., 1] - travel_mm[..., 0]) / self._robot.wheel_base_mm

    @property
    def _now(self) -> int:
        return len(self._rows) - 1

    @property
    def _heading_rad(self) -> float:
        return float(self._headings_rad(self._travel_mm))

    @property
    def _forward_mm(self) -> float:
        return float(self._travel_mm.mean())
