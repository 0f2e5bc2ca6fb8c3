"""The robot measures itself beside a straight wall. Touching it takes the place of a ruler."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...sim import Profile
from ..base.errors import KhevoError
from ..link import ControlLoop, Driver, Khepera, Readings, Spoiled, Wheels
from ..tasks.driving.odometry import Reals
from ..tether import Rig

PULSE_MM, MM_PER_STEP_AT_UNIT_SPEED = 0.08, 0.8
SURVEY_SECONDS = 35.0  # typically
NOMINAL_DIRECTIONS_RAD = np.radians([72, 44, 10, -10, -44, -72, -168, 168])
NOMINAL_CONE_POWER = 7
SPIN_SPEED, DRIVE_SPEED, TEST_SPEED = 7, 8, 25
GAPS_MM = 4, 11, 17, 22, 27, 33, 41  # each gets one spin
PASSING_GAP_MM, PASSING_MM = 22, 70  # driving along the wall shows which way it really runs
REACH_MM = 90
# A heading, and how far to go along it. Each spin adds a turn.
SEARCH_SPOTS = (0, 0), *((math.tau * turns, 25) for turns in (1.25, 2.58, 3.92))
LEAST_CORRELATION = 0.27  # noise alone stays under 0.2
TOUCHING_READING = 400
TEST_REVERSALS, TEST_STEPS = 10, 3
COASTING_STEPS = 0.9  # a stop takes about half a step to bite, and may be half a step late
STALLED_SHARE, STALLED_STEPS = 0.2, 3
MAX_STEP_PULSES = 4 * 10 * TEST_SPEED
PLACING = "Put it within 4 cm of a straight wall, 12 cm or more from any corner, and try again."

Command = tuple[int, int]


class Survey(NamedTuple):
    """One row for each control step. Times are of the requests for speeds, counters and sensors."""

    times_s: Reals
    speeds: Reals
    travel_mm: Reals
    readings: Reals
    commands: Reals
    touching: int  # the step at which it stood against the wall
    wall_heading_rad: float  # roughly
    motor_test: int  # the step at which that began


class _TimedLoop(ControlLoop):
    """Also reads the counters, and notes when it asked for what."""

    def __init__(self, robot: Driver) -> None:
        super().__init__(robot)
        self.times_s, self.counters = (0.0, 0.0, 0.0), (0, 0)

    async def read(self) -> Readings:
        robot, clock = self.robot, asyncio.get_running_loop().time
        first, speeds = clock(), await robot.read_speeds()
        second, self.counters = clock(), Wheels(*(await robot.read(["counters"]))["counters"])
        self.times_s = first, second, clock()
        return Readings(speeds, await robot.read_proximity(), ())


async def survey(rig: Rig, guess: Profile) -> Survey:
    """Raises KhevoError if there is no wall in reach. Of `guess`, only the wheel base is used."""
    usual, rig.loop = rig.loop, _TimedLoop(rig.robot)
    loop = rig.loop

    async def attempt() -> Survey:
        assert isinstance(rig.robot, Khepera)
        await rig.robot.set_counters(0, 0)
        surveyor = _Surveyor(loop, guess.wheel_base_mm)
        await rig.run(surveyor.step)
        return surveyor.result()

    rig.telemetry.activity = "measuring the sensors and motors"
    try:
        return await rig.persist(attempt)
    finally:
        usual.steps, rig.loop = usual.steps + loop.steps, usual


class _Surveyor:
    def __init__(self, loop: _TimedLoop, wheel_base_mm: float) -> None:
        self._loop, self._wheel_base_mm = loop, wheel_base_mm
        self._rows: list[tuple[tuple[float, ...], ...]] = []
        self._commands: list[Command] = []
        self._counters: tuple[int, int] = (0, 0)
        self._plan = self._manoeuvres()

    def step(self, readings: Readings) -> tuple[Command, bool]:
        before, self._counters = self._counters, self._loop.counters
        if np.abs(np.subtract(self._counters, before)).max() > MAX_STEP_PULSES:
            raise Spoiled("a wheel counter jumped")
        travel_mm = tuple(pulses * PULSE_MM for pulses in self._counters)
        self._rows.append((self._loop.times_s, readings.speed, travel_mm, readings.proximity))
        command = next(self._plan, None)
        self._commands.append(command or (0, 0))
        return self._commands[-1], command is not None

    def result(self) -> Survey:
        times_s, speeds, travel_mm, readings = (
            np.array(c, float) for c in zip(*self._rows, strict=True)
        )
        return Survey(
            times_s - times_s[0, 0],
            speeds,
            travel_mm,
            readings,
            np.array(self._commands, float),
            self._touching,
            self._wall_rad,
            self._motor_test,
        )

    def _heading_rad(self, step: int = -1) -> float:
        left_mm, right_mm = self._rows[step][2]
        return (right_mm - left_mm) / self._wheel_base_mm

    @property
    def _forward_mm(self) -> float:
        return sum(self._rows[-1][2]) / 2

    def _manoeuvres(self) -> Iterator[Command]:
        yield from self._seek_wall()
        yield from self._turn_to(self._wall_rad)
        yield from self._touch_wall()
        self._touching, touching_mm = len(self._rows) - 1, self._forward_mm
        facing_rad, way = self._wall_rad, -1
        for gap_mm in GAPS_MM:  # turn about, so that the cable ends as it began
            yield from self._drive_to(touching_mm - gap_mm)
            facing_rad += way * math.tau
            if gap_mm == PASSING_GAP_MM:
                yield from self._turn_to(facing_rad - way * 0.75 * math.tau)
                yield from self._drive_to(touching_mm - gap_mm + PASSING_MM)
                yield from self._drive_to(touching_mm - gap_mm)
            yield from self._turn_to(facing_rad)
            way = -way
        yield from [(0, 0)] * TEST_STEPS
        self._motor_test = len(self._rows) - 1
        for reversal in range(TEST_REVERSALS):
            speed = TEST_SPEED if reversal % 2 else -TEST_SPEED
            yield from [(speed, -speed)] * TEST_STEPS
        yield from [(0, 0)] * 2

    def _seek_wall(self) -> Iterator[Command]:
        """Spin here, and then at spots all round: a Khepera I sees little past 35 mm."""
        for heading_rad, offset_mm in SEARCH_SPOTS:
            yield from self._turn_to(heading_rad)
            yield from self._drive_to(offset_mm)
            first_step = len(self._rows) - 1
            yield from self._turn_to(heading_rad + math.tau)
            if (wall_rad := self._wall_seen_since(first_step)) is not None:
                self._wall_rad = wall_rad
                return
            yield from self._drive_to(0)
        raise KhevoError(f"the robot sees no wall in reach. {PLACING}")

    def _wall_seen_since(self, first_step: int) -> float | None:
        """The heading at which a wall best explains one spin's readings."""
        headings = np.array(
            [self._heading_rad(step) for step in range(first_step, len(self._rows))]
        )
        readings = np.array([row[3] for row in self._rows[first_step:]], float)
        candidates = headings[-1] + np.radians(np.arange(-179, 181, 2))
        off_axis = candidates[:, None, None] - headings[:, None] - NOMINAL_DIRECTIONS_RAD
        expected = np.maximum(np.cos(off_axis), 0) ** NOMINAL_CONE_POWER
        expected -= expected.mean(axis=1, keepdims=True)
        readings -= readings.mean(axis=0)
        match = (expected * readings).sum(axis=(1, 2)) / np.linalg.norm(expected, axis=(1, 2))
        seen = match.max() > LEAST_CORRELATION * np.linalg.norm(readings)
        return float(candidates[match.argmax()]) if seen else None

    def _touch_wall(self) -> Iterator[Command]:
        with suppress(_Stalled):
            yield from self._drive_to(self._forward_mm + REACH_MM)
            raise KhevoError(f"the robot met no wall in reach, in {REACH_MM} mm. {PLACING}")
        if max(self._rows[-1][3][1:5]) < TOUCHING_READING:
            raise KhevoError("the robot is held, but sees nothing ahead. Use a pale wall.")

    def _turn_to(self, heading_rad: float) -> Iterator[Command]:
        speed = SPIN_SPEED if heading_rad > self._heading_rad() else -SPIN_SPEED
        distance_mm = abs(heading_rad - self._heading_rad()) * self._wheel_base_mm / 2
        return self._roll((-speed, speed), distance_mm)

    def _drive_to(self, forward_mm: float) -> Iterator[Command]:
        speed = DRIVE_SPEED if forward_mm > self._forward_mm else -DRIVE_SPEED
        return self._roll((speed, speed), abs(forward_mm - self._forward_mm))

    def _roll(self, command: Command, distance_mm: float) -> Iterator[Command]:
        """Until both wheels have gone about that far. Odometry records where they really stop."""
        step_mm = abs(command[0]) * MM_PER_STEP_AT_UNIT_SPEED
        start_mm, rolled_mm, stalled_steps = self._rows[-1][2], np.zeros(2), 0
        while rolled_mm.mean() < distance_mm - COASTING_STEPS * step_mm:
            yield command
            before_mm, rolled_mm = (
                rolled_mm,
                np.subtract(self._rows[-1][2], start_mm) * np.sign(command),
            )
            stalled = (rolled_mm - before_mm).min() < STALLED_SHARE * step_mm
            if (stalled_steps := (stalled_steps + 1) * stalled) >= STALLED_STEPS:
                raise _Stalled(f"a wheel is held or has no power. Check the robot. {PLACING}")


class _Stalled(KhevoError):
    pass
