"""From measurements to a profile. A fit that cannot be right raises Doubt."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...sim.profile import LIMITS
from ..base.errors import InputError
from ..tasks import Robot
from ..tasks.driving.odometry import Reals, dead_reckoning
from ..tether.contacts import Flags
from ..tether.wall import KEYS, curves_of, mean_readings, sensor_gaps_mm
from ..tether.winding import has_true_counters
from .checks import check_curves, check_errors, check_flanks, check_straightness, check_wheel_base
from .curves import Unknowns, fit_curves, is_cut_off, reach_mm, with_curves
from .doubt import Doubt
from .motors import fit_motors
from .noise import fit_noise
from .samples import Samples
from .survey import SETTLING_STEPS, Survey

SENSOR_KEYS = (*KEYS, "range_mm", "ceiling")
DEAD_SWING = 0.04  # of the full scale, between a sensor's usual reading and its high ones
FACING_COSINE = 0.2  # behind the robot there may be another wall
TRUSTED_RANGE = 0.85  # past this share of it, some sensors cut out
EDGE_RAD = math.radians(25)  # a beam's half width, and the doubt in a heading
PILE = 5  # more readings than this at the very highest are cut off there
# How far each of these may well be from its first guess.
WALL_RAD, WHEEL_BASE_SHARE, SKEW_STEPS = 0.3, 0.1, 0.5
VEER, MISSED_RAD = 0.02, 0.05
COUNTED_SHARE = 0.1  # of those two, with counters


@dataclass(frozen=True)
class Calibration:
    profile: Robot
    samples: Samples
    used: Flags  # (rows, sensors): which readings the fit is judged on
    dead: list[int]
    measured: tuple[str, ...]  # the profile's keys that are not just assumed
    robot_seconds: float = 0.0
    cable_turns: float = 0.0

    def fitted(self, gap_mm: Reals, bearing_rad: Reals) -> Reals:
        robot = self.profile  # a table's readings are averages of unknown noise
        robot = robot if "noise_floor" in self.measured else replace(robot, noise_floor=0)
        return mean_readings(curves_of(robot), gap_mm, bearing_rad, robot)

    @property
    def errors(self) -> Reals:
        """Measured less fitted; NaN where a reading was not used."""
        return np.where(self.used, self.samples.readings - self.fitted(*self.samples[:2]), np.nan)

    @property
    def rms(self) -> float:
        return math.sqrt(np.nanmean(self.errors**2))

    @property
    def sensor_rms(self) -> list[float]:
        return [math.sqrt(square) for square in np.nanmean(self.errors**2, axis=0)]


def fit_table(samples: Samples, guess: Robot) -> Calibration:
    """A table's readings are shares of the full scale. Noise and motors stay as in `guess`."""
    if (count := samples.readings.shape[1]) != guess.infrared_count:
        raise InputError(
            f"the table is for {count} sensors, and this robot has {guess.infrared_count}; name "
            "its kind with --set robot.profile=NAME"
        )
    samples = samples._replace(readings=samples.readings * guess.full_scale)
    known = Unknowns(np.zeros(0), np.zeros(0), lambda _: samples[:2])
    used, quiet = np.ones(samples.readings.shape, bool), replace(guess, noise_floor=0, noise_peak=0)
    try:
        calibration, _ = _fit_sensors(samples.readings, used, known, quiet, averaged=True)
        _check_sensors(calibration, guess)
    except Doubt as doubt:
        raise InputError(f"{doubt}. The table must be of one straight wall.") from None
    noise = {"noise_floor": guess.noise_floor, "noise_peak": guess.noise_peak}
    return replace(calibration, profile=replace(calibration.profile, **noise))  # type: ignore[arg-type]


def fit_survey(survey: Survey, guess: Robot) -> Calibration:
    """What the wire cannot show, such as the body's size, stays as in `guess`."""
    motors = fit_motors(survey, guess)
    steps = slice(survey.pressing.stop, survey.spins[-1])
    readings, path = survey.readings[steps], _path(survey, guess, steps)
    stands = np.array([survey.readings[stand] for stand in survey.stands])
    floors = np.percentile(readings, 25, axis=0)
    noise = fit_noise(stands, floors, replace(guess, ceiling=_ceiling(readings, guess)))
    gap_mm, bearing_rad = path.geometry(path.first)
    facing = np.cos(bearing_rad[:, None] - np.radians(guess.layout_deg))
    seen_mm = np.full(facing.shape, TRUSTED_RANGE * guess.range_mm)
    if is_cut_off(guess):  # its echo is lost sooner at a slant, and flickers before that
        seen_mm = guess.range_mm * np.cos(np.arccos(facing) + EDGE_RAD)
    used = (facing > FACING_COSINE) & (sensor_gaps_mm(gap_mm, bearing_rad, guess) < seen_mm)
    calibration, found = _fit_sensors(readings, used, path, replace(guess, **noise))
    errors, bearing_rad = calibration.errors, calibration.samples.bearing_rad
    for first, last in pairwise(np.subtract(survey.spins, steps.start)):
        check_flanks(errors[first:last], bearing_rad[first:last], calibration.profile)
    passing = slice(survey.passing.start - steps.start, survey.passing.stop - steps.start)
    along_mm = survey.travel_mm[survey.passing].mean(axis=1)
    check_straightness(errors[passing], readings[passing], along_mm, calibration.profile)
    _check_sensors(calibration, guess)
    check_wheel_base(wheel_base_mm := round(found.item(1), 1), guess)
    return replace(
        calibration,
        profile=replace(calibration.profile, wheel_base_mm=wheel_base_mm, **motors),
        measured=(*SENSOR_KEYS, *noise, "wheel_base_mm", *motors),
    )


def _path(survey: Survey, guess: Robot, steps: slice) -> Unknowns:
    """The wall's heading, the wheel base, the sensors' delay, and what odometry missed.

    That is a veer, from wheels that differ unseen, and some turn in each part of the path.
    """
    travel_mm = survey.travel_mm[steps].copy()
    travel_mm[:SETTLING_STEPS] = travel_mm[SETTLING_STEPS]  # the wall still held it
    rates_mm = np.gradient(travel_mm, axis=0)
    ends = np.sort([*survey.spins, survey.passing.start, survey.passing.stop]) - steps.start

    def geometry(unknowns: Reals) -> tuple[Reals, Reals]:
        wall_rad, wheel_base_mm, skew_steps, veer = unknowns[:4]
        missed_rad = np.interp(np.arange(len(travel_mm)), ends, [0, *unknowns[4:].cumsum()])
        rolled_mm = (travel_mm + skew_steps * rates_mm) * (1 - veer, 1 + veer)
        rolled_mm += np.outer(missed_rad, (-wheel_base_mm / 2, wheel_base_mm / 2))
        places_mm, headings = dead_reckoning(rolled_mm, wheel_base_mm)
        return -places_mm @ (math.cos(wall_rad), math.sin(wall_rad)), wall_rad - headings

    parts, doubt = len(ends) - 1, COUNTED_SHARE if has_true_counters(guess) else 1
    first = survey.wall_heading_rad, guess.wheel_base_mm, 0, 0, *[0] * parts
    usual = WALL_RAD, WHEEL_BASE_SHARE * guess.wheel_base_mm, SKEW_STEPS
    missed = doubt * np.array([VEER, *[MISSED_RAD] * parts])
    return Unknowns(np.array(first), np.append(usual, missed), geometry)


def _fit_sensors(
    readings: Reals, used: Flags, unknowns: Unknowns, guess: Robot, averaged: bool = False
) -> tuple[Calibration, Reals]:
    guess = replace(guess, ceiling=_ceiling(readings, guess))
    # A weak, narrow sensor shows in only a few readings, and one or two may be garbled.
    usual, high = np.percentile(readings, 25, axis=0), np.sort(readings, axis=0)[-3]
    live = high - usual > DEAD_SWING * guess.full_scale + 3 * guess.noise_floor
    if live.sum() <= len(live) / 2:
        raise Doubt(f"only {live.sum()} of the {len(live)} sensors respond to the wall")
    curves, found = fit_curves(readings, used & live, unknowns, guess, averaged)
    samples = Samples(*unknowns.geometry(found), readings)
    range_mm = guess.range_mm
    if not is_cut_off(guess):
        range_mm = np.clip(reach_mm(curves[:, live], guess), samples.gap_mm.max(), 2 * range_mm)
    curves[1, ~live], curves[2, ~live] = LIMITS["saturation_mm"][0], LIMITS["decay_per_mm"][1]
    curves[4, ~live] = np.median(readings, axis=0)[~live]
    profile = replace(
        guess,
        profile="calibrated",
        spread=0.0,
        range_mm=round(min(range_mm, LIMITS["range_mm"][1])),
    )
    dead = np.flatnonzero(~live).tolist()
    calibration = Calibration(with_curves(profile, curves), samples, used, dead, SENSOR_KEYS)
    return calibration, found


def _check_sensors(calibration: Calibration, guess: Robot) -> None:
    live = ~np.isin(range(guess.infrared_count), calibration.dead)
    check_curves(curves_of(calibration.profile), live, guess)
    check_errors(calibration.errors, calibration.profile)


def _ceiling(readings: Reals, robot: Robot) -> int:
    """The highest reading at which sensors pile up, or else the full scale."""
    values, counts = np.unique(readings.round().clip(0, robot.full_scale), return_counts=True)
    if values[-1] > 0.85 * robot.full_scale and counts[-1] > PILE:
        return int(values[-1])
    return robot.full_scale
