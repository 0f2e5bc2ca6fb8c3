"""What a flat wall reads, for those that work back from readings to the wall."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...sim import Profile
from ..tasks.driving.odometry import Reals

# Curves are an array with a row for each of these and a column for each sensor. Unlike in a
# profile, saturation_mm takes in the gain, and sensor_gain is only where the curve is cut off.
KEYS = "direction_deg", "saturation_mm", "decay_per_mm", "cone_power", "floor", "sensor_gain"

# Shares of the sensors' range.
GAPS = np.concatenate([np.arange(0.6, 0.3, -0.04), np.arange(0.3, -0.2, -1 / 60)])
BEARINGS_RAD = np.radians(np.arange(-180, 180, 5))
# Shares of the full scale.
FAINT, RESPONSE, HIGHEST_FLOOR, NEAR = 0.02, 0.08, 0.18, 0.2
EXCESS = 0.35  # in the square root of such a share
NEARNESS_COST = 0.03  # where the readings leave it open, the wall is taken to be far
ROWS_AT_ONCE = 16


def curves_of(robot: Profile) -> Reals:
    gains = robot.sensor_gain or (1,) * robot.infrared_count
    curves = np.array([*(getattr(robot, key) for key in KEYS[:-1]), gains], float)
    curves[1] += np.log(curves[5]) / curves[2]
    return curves


def sensor_gaps_mm(gap_mm: Reals, bearing_rad: Reals, robot: Profile) -> Reals:
    """From the gap to the circle that the robot sweeps, a row for each and a column a sensor."""
    if not robot.position_mm:
        return gap_mm[:, None]
    return gap_mm[:, None] + robot.radius_mm - _extents_mm(robot.position_mm, bearing_rad)


def _extents_mm(points_mm: Sequence[Sequence[float]], bearing_rad: Reals) -> Reals:
    ways = np.column_stack([np.cos(bearing_rad), np.sin(bearing_rad)])
    extents_mm: Reals = ways @ np.transpose(points_mm)
    return extents_mm


def levels(curves: Reals, gap_mm: Reals, bearing_rad: Reals, robot: Profile) -> Reals:
    """What sim/_sensors.pxd gives before any cut, as a share of the full scale."""
    direction_deg, saturation_mm, decay_per_mm, cone_power = curves[:4]
    cosine = np.maximum(np.cos(bearing_rad[:, None] - np.radians(direction_deg)), 1e-9)
    beyond_mm = sensor_gaps_mm(gap_mm, bearing_rad, robot) - saturation_mm
    exponent = cone_power * np.log(cosine) - decay_per_mm * beyond_mm
    shares: Reals = np.exp(exponent.clip(-30, 3))
    return shares


def mean_readings(curves: Reals, gap_mm: Reals, bearing_rad: Reals, robot: Profile) -> Reals:
    """Noise cannot take a reading below 0, so it raises the mean of a faint one."""
    tops = np.where(curves[5] < 1, curves[5], np.inf)
    readings = np.minimum(levels(curves, gap_mm, bearing_rad, robot), tops) * robot.full_scale
    readings += curves[4]
    half_width = max(math.sqrt(6) * robot.noise_floor, 1e-9)  # of the model's triangular noise
    raised = np.maximum(half_width - readings, 0) ** 3 / (6 * half_width**2)
    means: Reals = np.minimum(readings + raised, robot.ceiling)
    return means


class WallFinder:
    """The gap and bearing of the wall that best explains each step's readings."""

    def __init__(self, robot: Profile) -> None:
        self._robot, curves = robot, curves_of(robot)
        grid = np.meshgrid(GAPS * robot.range_mm, BEARINGS_RAD)
        self._gaps_mm, self._bearings_rad = (each.ravel() for each in grid)
        self._nearness_costs = (-NEARNESS_COST / robot.range_mm * self._gaps_mm).astype(np.float32)
        rim_gaps_mm = self._gaps_mm
        if robot.outline_mm:
            body_mm = _extents_mm(robot.outline_mm, self._bearings_rad).max(axis=1)
            rim_gaps_mm = rim_gaps_mm + body_mm - robot.radius_mm
        walls = rim_gaps_mm, self._bearings_rad, robot
        in_range = sensor_gaps_mm(*walls) <= robot.range_mm
        self._table = np.where(in_range, mean_readings(curves, *walls) - curves[4], 0)
        self._floors = np.maximum(curves[4], HIGHEST_FLOOR * robot.full_scale)
        self._highest = np.zeros(robot.infrared_count)

    def sees_anything(self, proximity: Reals) -> NDArray[np.bool_]:
        """It may be too faint to place, as on a flank."""
        return np.asarray(
            (proximity - self._floors).max(axis=1) > RESPONSE * self._robot.full_scale
        )

    def find(self, proximity: Reals) -> tuple[Reals, Reals]:
        """NaN with nothing near. A robot that reads more than its profile gets gaps below 0."""
        scale = self._robot.full_scale
        self._floors = np.minimum(self._floors, np.percentile(proximity, 20, axis=0))
        self._highest = np.maximum(self._highest, proximity.max(axis=0))
        shares = np.maximum(proximity - self._floors, 0) / scale
        table = np.minimum(self._table, self._robot.ceiling - self._floors) / scale
        seen, expected = (np.sqrt(each + FAINT).astype(np.float32) for each in (shares, table.T))
        live = np.flatnonzero(self._highest - self._floors > RESPONSE * scale)
        found = np.full((2, len(proximity)), np.nan)
        near = np.flatnonzero(shares.max(axis=1) > NEAR)
        for first in range(0, len(near), ROWS_AT_ONCE):
            rows = near[first : first + ROWS_AT_ONCE]
            costs = np.tile(self._nearness_costs, (len(rows), 1))
            for sensor in live:  # one that reads too much may just see a second surface
                costs += np.minimum(seen[rows, sensor, None] - expected[sensor], EXCESS) ** 2
            best = costs.argmin(axis=1)
            found[:, rows] = self._gaps_mm[best], self._bearings_rad[best]
        return found[0], found[1]
