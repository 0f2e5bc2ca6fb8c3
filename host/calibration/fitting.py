"""From measurements to a profile."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...sim.profile import LIMITS
from ..base.errors import KhevoError
from ..tasks import Robot
from ..tasks.driving.odometry import Reals, dead_reckoning
from .least_squares import least_squares
from .samples import FULL_SCALE, SENSORS, Samples
from .survey import NOMINAL_CONE_POWER, NOMINAL_DIRECTIONS_RAD, PLACING, PULSE_MM, Survey

CURVE_KEYS = "direction_deg", "saturation_mm", "decay_per_mm", "cone_power", "floor"
CURVE_LIMITS = np.array([LIMITS[key] for key in CURVE_KEYS]).T.repeat(SENSORS, axis=1)
FIRST_CURVES = np.array(
    [
        (math.degrees(direction), 12, 0.1, NOMINAL_CONE_POWER, 0)
        for direction in NOMINAL_DIRECTIONS_RAD
    ]
).T
DEAD_SWING = 50  # counts between a sensor's usual reading and its high ones
FAINTEST_READING, RANGES_MM = 6, (45, 100)
FACING_COSINE = 0.2  # behind the robot there may be another wall
WORST_RMS = 120
MM_PER_S_AT_UNIT_SPEED = 100 * PULSE_MM
NINTH_DECILE = 1.28  # of a normal distribution


@dataclass(frozen=True)
class Calibration:
    profile: Robot
    samples: Samples
    used: NDArray[np.bool_]  # (rows, sensors): which readings the fit is judged on
    dead: list[int]
    measured_motors: bool

    def fitted(self, gap_mm: Reals, bearing_rad: Reals) -> Reals:
        curves = np.array([getattr(self.profile, key) for key in CURVE_KEYS])
        return _readings(curves, gap_mm, bearing_rad, self.profile.ceiling)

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


def _readings(curves: Reals, gap_mm: Reals, bearing_rad: Reals, ceiling: float) -> Reals:
    """What sim/_sensors.pxd gives for one wall, before noise and rounding."""
    direction_deg, saturation_mm, decay_per_mm, cone_power, floor = curves
    cosine = np.maximum(np.cos(bearing_rad[:, None] - np.radians(direction_deg)), 1e-9)
    exponent = cone_power * np.log(cosine) - decay_per_mm * (gap_mm[:, None] - saturation_mm)
    readings: Reals = np.minimum(FULL_SCALE * np.exp(np.minimum(exponent, 1)) + floor, ceiling)
    return readings


def fit_table(samples: Samples, base: Robot) -> Calibration:
    """A table's readings are averages at rest, so noise and motors stay as in `base`."""
    ceiling = _ceiling(samples.readings)

    def residuals(curves: Reals) -> Reals:
        fitted = _readings(curves.reshape(-1, SENSORS), *samples[:2], ceiling)
        return (fitted - samples.readings).ravel()

    curves = least_squares(residuals, FIRST_CURVES.ravel(), *CURVE_LIMITS)
    used = np.ones(samples.readings.shape, bool)
    return _calibration(curves, samples, used, replace(base, ceiling=ceiling), False)


def fit_survey(survey: Survey, base: Robot) -> Calibration:
    """Of `base`, only the diameter is kept: nothing on the wire shows it."""
    steps = slice(survey.touching, survey.motor_test)
    readings, ceiling = survey.readings[steps], _ceiling(survey.readings)

    def geometry(wall_rad: float, wheel_base_mm: float, skew_steps: float) -> tuple[Reals, Reals]:
        """The sensors are read a little after the counters."""
        travel_mm = survey.travel_mm + skew_steps * np.gradient(survey.travel_mm, axis=0)
        places_mm, headings = dead_reckoning(travel_mm, wheel_base_mm)
        gap_mm = (places_mm[survey.touching] - places_mm) @ (math.cos(wall_rad), math.sin(wall_rad))
        return gap_mm[steps], wall_rad - headings[steps]

    first = survey.wall_heading_rad, base.wheel_base_mm, 0.0
    used = np.cos(geometry(*first)[1][:, None] - NOMINAL_DIRECTIONS_RAD) > FACING_COSINE
    trust = used / (1 + readings / 200)  # the noise grows with the reading

    def residuals(unknowns: Reals) -> Reals:
        fitted = _readings(unknowns[:-3].reshape(-1, SENSORS), *geometry(*unknowns[-3:]), ceiling)
        return ((fitted - readings) * trust)[used]

    lows = first[0] - 1, LIMITS["wheel_base_mm"][0], -0.5
    highs = first[0] + 1, LIMITS["wheel_base_mm"][1], 0.5
    unknowns = least_squares(
        residuals,
        [*FIRST_CURVES.ravel(), *first],
        [*CURVE_LIMITS[0], *lows],
        [*CURVE_LIMITS[1], *highs],
    )
    profile = replace(
        base, ceiling=ceiling, wheel_base_mm=round(unknowns.item(-2), 1), **_motors(survey)
    )
    samples = Samples(*geometry(*unknowns[-3:]), readings)
    calibration = _calibration(unknowns[:-3], samples, used, profile, True)
    return replace(calibration, profile=replace(calibration.profile, **_noise(calibration)))


def _ceiling(readings: Reals) -> int:
    """The highest reading, if it is one at which sensors pile up."""
    highest = round(readings.max())
    return highest if highest > 900 and (readings.round() == highest).sum() > 5 else FULL_SCALE


def _calibration(
    flat_curves: Reals, samples: Samples, used: NDArray[np.bool_], base: Robot, motors: bool
) -> Calibration:
    curves = flat_curves.reshape(-1, SENSORS).copy()
    usual, high = np.percentile(samples.readings, (25, 99), axis=0)
    dead = high - usual < DEAD_SWING
    if dead.all():
        raise KhevoError("no sensor responds to the wall, so there is nothing to fit")
    curves[:, dead] = FIRST_CURVES[:, dead]
    curves[1, dead], curves[2, dead] = LIMITS["saturation_mm"][0], LIMITS["decay_per_mm"][1]
    curves[4, dead] = usual[dead]
    reach_mm = (curves[1] + math.log(FULL_SCALE / FAINTEST_READING) / curves[2]).max()
    range_mm = min(max(reach_mm, RANGES_MM[0]), RANGES_MM[1])
    rounded: dict[str, Any] = {
        key: tuple(row.round(digits).tolist())
        for key, row, digits in zip(CURVE_KEYS, curves, (1, 2, 4, 2, 0), strict=True)
    }
    profile = replace(base, profile="calibrated", spread=0.0, range_mm=round(range_mm), **rounded)
    calibration = Calibration(profile, samples, used, np.flatnonzero(dead).tolist(), motors)
    if calibration.rms > WORST_RMS:
        advice = PLACING if motors else "It must be of one straight wall."
        raise KhevoError(
            f"the readings do not fit a wall: {calibration.rms:.0f} counts RMS. {advice}"
        )
    return calibration


def _noise(calibration: Calibration) -> dict[str, Any]:
    """Near zero only the upper half of the noise shows, since readings cannot go below it."""
    errors = calibration.errors[calibration.used]
    level = (calibration.fitted(*calibration.samples[:2]) - calibration.profile.floor)[
        calibration.used
    ]
    faint, middling = errors[level < 10], (level > 100) & (level < 800)
    if not (len(faint) and middling.any()):
        return {}
    floor = np.ptp(np.percentile(faint, (50, 90))) / NINTH_DECILE
    growth = (np.abs(errors[middling]) * math.sqrt(math.pi / 2) - floor).sum() / level[
        middling
    ].sum()
    peak = floor + max(growth, 0) * FULL_SCALE
    highest = LIMITS["noise_peak"][1]
    return {
        "noise_floor": round(min(float(floor), highest), 1),
        "noise_peak": round(min(peak, highest)),
    }


def _motors(survey: Survey) -> dict[str, Any]:
    """Each change of command adds a delayed first-order response to the speed and the travel."""
    test = slice(survey.motor_test, None)
    asked_speeds_s, asked_counters_s, asked_sensors_s = survey.times_s[test].T
    changes = np.diff(survey.commands[test], axis=0, prepend=0)
    travel_mm = survey.travel_mm[test] - survey.travel_mm[survey.motor_test]

    def residuals(unknowns: Reals) -> Reals:
        gains, lag_s, delay_s = unknowns[:2], unknowns[2] / 1000, unknowns[3] / 1000
        since_s = np.maximum(asked_speeds_s[:, None] - asked_sensors_s - delay_s, 0)
        speeds = -np.expm1(-since_s / lag_s) @ changes * gains
        since_s = np.maximum(asked_counters_s[:, None] - asked_sensors_s - delay_s, 0)
        rolled = (since_s + lag_s * np.expm1(-since_s / lag_s)) @ changes * gains
        errors = speeds - survey.speeds[test], rolled * MM_PER_S_AT_UNIT_SPEED - travel_mm
        return np.concatenate(errors).ravel()

    limits = np.array([LIMITS[key] for key in ("motor_gain", "motor_gain", "lag_ms", "delay_ms")])
    left, right, lag_ms, delay_ms = least_squares(residuals, (1, 1, 40, 20), *limits.T).tolist()
    gains = round(left, 3), round(right, 3)
    return {"motor_gain": gains, "lag_ms": round(lag_ms, 1), "delay_ms": round(delay_ms)}
