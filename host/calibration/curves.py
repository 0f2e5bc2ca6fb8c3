"""Each sensor's reading against a wall's gap and bearing, and the fit of that curve."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...sim import Profile
from ...sim.profile import LIMITS
from ..tasks.driving.odometry import Reals
from ..tether.contacts import Flags
from ..tether.wall import KEYS, curves_of, levels, mean_readings
from .least_squares import NUDGE, least_squares, softened

P = TypeVar("P", bound=Profile)

DIGITS = 1, 2, 4, 2, 0, 3  # that are kept of each of the KEYS
# Shares of the full scale.
KNEE = 0.2  # above this, errors count in proportion to the reading
USUAL_ERROR, FAINTEST = 0.01, 0.006
PLATEAU_READINGS, PLATEAU_RISE = 3, 1.1  # a curve levels off if so many would be so much higher
CUT_OFF = 0.05  # curves this strong at the end of their range are cut off there
WIDEST_CONE = 0.75  # times the guess's power: such sensors are fitted only near their axes
USUAL_TURN_DEG = 4  # of all the sensors together, from where their maker put them


class Unknowns(NamedTuple):
    """Of the wall and the robot's path, fitted along with the curves."""

    first: Reals
    usual: Reals  # how far each may well be from that
    geometry: Callable[[Reals], tuple[Reals, Reals]]  # gives each row's gap and bearing


def fit_curves(
    readings: Reals, used: Flags, unknowns: Unknowns, guess: Profile, averaged: bool
) -> tuple[Reals, Reals]:
    """The curves and the other unknowns. `guess` has the noise and the ceiling.

    Errors count by how noisy their readings are likely to be, unless those are `averaged`.
    """
    scale, count = guess.full_scale, guess.infrared_count
    first, live = curves_of(guess), used.any(axis=0)
    floors, highest = np.percentile(readings, (25, 97), axis=0)
    first[0], first[4], first[5] = guess.layout_deg, floors, 1
    rows, sensors = np.nonzero(used)
    usual_error = USUAL_ERROR + 2 * guess.noise_floor / scale

    def compressed(values: Reals) -> Reals:
        logarithms: Reals = np.log(KNEE + ((values - floors) / scale).clip(-0.9 * KNEE))
        return KNEE * logarithms

    wanted = compressed(readings)

    def residuals(flat: Reals) -> Reals:
        curves, others = flat[: first.size].reshape(first.shape), flat[first.size :]
        fitted = mean_readings(curves, *unknowns.geometry(others), guess)
        if averaged:
            errors = (fitted - readings)[rows, sensors] / scale
        else:
            errors = softened((compressed(fitted) - wanted)[rows, sensors], usual_error)
        turn = (curves[0] - first[0])[live].mean() / USUAL_TURN_DEG
        strays = np.append((others - unknowns.first) / unknowns.usual, turn)
        return np.concatenate([errors, usual_error / 3 * strays])

    def slopes_at(flat: Reals, errors: Reals) -> Reals:
        """A sensor's curve moves only its own errors, so all the sensors are nudged at once."""
        slopes = np.zeros((len(flat), len(errors)))
        for start in (*range(0, first.size, count), *range(first.size, len(flat))):
            nudged = flat.copy()
            nudged[start : start + (count if start < first.size else 1)] += NUDGE
            slope = (residuals(nudged) - errors) / NUDGE
            if start < first.size:
                slopes[start + sensors, np.arange(len(rows))] = slope[: len(rows)]
                slopes[start : start + count, -1] = slope[-1] * live / live.sum()
            else:
                slopes[start] = slope
        return slopes

    low, high = np.array([LIMITS[key] for key in KEYS]).T.repeat(count, axis=1)
    # A wide cone's tail could pass for a floor, but the readings that face away are lower.
    high[4 * count :] = np.append(floors + guess.noise_floor / 2 + 0.4, np.ones(count))
    if is_cut_off(guess):
        low[3 * count : 4 * count] = np.maximum(WIDEST_CONE * first[3], LIMITS["cone_power"][0])
    free = np.full(len(unknowns.first), np.inf)
    limits, tops = (np.append(low, -free), np.append(high, free)), slice(5 * count, 6 * count)
    # A curve that is cut off from the start can settle for being flat, so the cuts come second.
    flat = least_squares(residuals, np.append(first, unknowns.first), *limits, slopes_at)
    flat[tops] = np.where(highest < guess.ceiling, np.minimum((highest - floors) / scale, 0.99), 1)
    flat = least_squares(residuals, flat, *limits, slopes_at)
    curves, others = flat[: first.size].reshape(first.shape), flat[first.size :]
    above = used & (levels(curves, *unknowns.geometry(others), guess) > PLATEAU_RISE * curves[5])
    levels_off = above.sum(axis=0) >= PLATEAU_READINGS
    levels_off &= curves[5] * scale + curves[4] < guess.ceiling - guess.noise_peak
    curves[5] = np.where(levels_off, curves[5], 1)
    return curves, others


def last_level(robot: Profile) -> float:
    """The share of the full scale that its strongest curve has at the end of its range."""
    _, saturation_mm, decay_per_mm = curves_of(robot)[:3]
    return max(float(np.exp(decay_per_mm * (saturation_mm - robot.range_mm)).max()), FAINTEST)


def is_cut_off(robot: Profile) -> bool:
    return last_level(robot) > CUT_OFF


def reach_mm(curves: Reals, guess: Profile) -> float:
    """The gap at which the strongest curve is as faint as `guess` is at the end of its range."""
    return float((curves[1] - math.log(last_level(guess)) / curves[2]).max())


def with_curves(robot: P, curves: Reals) -> P:
    curves = curves.copy()
    curves[1] = np.clip(curves[1] - np.log(curves[5]) / curves[2], *LIMITS["saturation_mm"])
    fields: dict[str, Any] = {
        key: tuple(row.round(digits).tolist())
        for key, row, digits in zip(KEYS, curves, DIGITS, strict=True)
    }
    if (curves[5] == 1).all():
        fields["sensor_gain"] = ()
    return replace(robot, **fields)
