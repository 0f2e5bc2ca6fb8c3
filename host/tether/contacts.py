"""Contacts on a port, where only the readings tell of them.

A contact begins when:

- the wheels fall short of their speed;
- or they roll on, for longer than they could in the open, while the view stays as it is;
- or, if the wheels slip, the surface is as near as it has seemed whenever that happened.

It lasts until the surface draws away.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...protocol.timing import PERIOD_MS
from ...sim import Profile
from ..tasks.driving.odometry import Reals
from .wall import WallFinder

Flags = NDArray[np.bool_]

# Free wheels may fall short by a speed unit, and by these shares of the speed and of its change.
LOST_SPEED, LOST_SHARE, LOST_OF_CHANGE = 1.0, 0.02, 0.03
SURELY = 3  # times that is a contact, whatever the gap seems
HEAD_ON_COSINE, WELL_SEEN_COSINE = 0.5, 0.87
STILL_SHARE = 0.03  # of the full scale, beyond the noise
# Lengths are in units of the sensors' range. The view cannot stay still while the robot rolls this
# far toward a surface, or turns this far, or rolls this far beside one that is this near.
BLOCKED, BLOCKED_RAD, SLIDING, SLIDING_GAP = 0.4, 0.8, 5, 0.33
TOUCHING, LEAVING, CLOSE = 0.01, 0.04, 0.08  # beyond the gap at which it seems to touch
FAINT_STEP_RAD = 0.04  # a faint view may stay by chance, so it must do so for twenty steps
NOSING_STEP = 0.1  # nor can it close on a near surface for a whole range, in ten steps or more
SLIPPING, NEVER_STALLING = 0.3, 0.9
REMEMBERED_STEPS = 200


class Motion(NamedTuple):
    """Unbroken driving, with a row for each step."""

    speeds: Reals
    proximity: Reals
    commands: Reals


class Touches(NamedTuple):
    touching: Flags  # for each step, whether its move met a surface
    lost_turns: float  # that the wheels made there, and the robot did not


class ContactEstimator:
    """From each motion it learns how the robot behaves at a wall, and what it reads there."""

    def __init__(self, robot: Profile) -> None:
        self._robot, self._finder = robot, WallFinder(robot)
        self._slips: deque[float] = deque(maxlen=REMEMBERED_STEPS)
        self._levels: deque[float] = deque(maxlen=REMEMBERED_STEPS)  # the gaps, as they seemed

    def estimate(self, motion: Motion) -> Touches:
        """The last move has no reading after it, so it counts as free."""
        robot, step_mm = self._robot, self._robot.step_mm(PERIOD_MS)
        gaps_mm, bearings_rad = self._finder.find(motion.proximity)
        gaps, expected = gaps_mm[1:] / robot.range_mm, self._expected_speeds(motion)
        near, measured = np.isfinite(gaps), motion.speeds.mean(axis=1)
        left, right = motion.speeds[1:].T
        skidding = left * right > 0  # wheels that turn opposite ways still turn the robot
        turns_rad = np.where(skidding, right - left, 0) * step_mm / robot.wheel_base_mm
        rolled, ahead = expected * step_mm / robot.range_mm, np.cos(bearings_rad[1:])
        head_on = np.sign(expected) * ahead > HEAD_ON_COSINE
        still = self._finder.sees_anything(motion.proximity[1:]) & self._is_still(motion)

        shortfall = self._shortfall(motion, expected)
        # A command that came late leaves the speed somewhere between the last and the expected.
        before = np.append(measured[0], expected[:-1])
        lagging = (measured[1:] - before) * (expected - measured[1:]) > 0
        shortfall = np.where(lagging, np.minimum(shortfall, SURELY), shortfall)
        # With nothing in view, as on a blind flank, one step might be a garbled reply.
        shortfall = np.where(near, shortfall, np.minimum(shortfall, np.append(0, shortfall[:-1])))
        blocked = _stretches(
            still & near, np.where(np.abs(ahead) > HEAD_ON_COSINE, rolled * ahead, 0), BLOCKED
        )
        blocked |= _stretches(still & near, turns_rad, BLOCKED_RAD)
        blocked |= _stretches(still, turns_rad.clip(-FAINT_STEP_RAD, FAINT_STEP_RAD), BLOCKED_RAD)
        blocked |= _stretches(still & (gaps < SLIDING_GAP), rolled, SLIDING)
        nosing = head_on & (gaps < SLIDING_GAP)
        blocked |= _stretches(nosing, (rolled * ahead).clip(-NOSING_STEP, NOSING_STEP), 1)
        pushing = (blocked | (shortfall > SURELY)) & head_on & (np.abs(expected) > 4 * LOST_SPEED)
        self._slips.extend(measured[1:][pushing] / expected[pushing])
        saturated = motion.proximity[1:].max(axis=1) >= robot.ceiling  # so it may be nearer
        levels = np.where(saturated, gaps.clip(max=0), gaps)
        self._levels.extend(levels[pushing & nosing & (expected > 0)])

        beyond = gaps - (np.percentile(self._levels, 40) if self._levels else 0)
        off_axis = np.cos(bearings_rad[1:, None] - np.radians(robot.direction_deg))
        at_wall = (beyond < TOUCHING) & (off_axis.max(axis=1) > WELL_SEEN_COSINE)
        begins = (shortfall > SURELY) | ((shortfall > 1) & (beyond < CLOSE))
        slips = not self._slips or np.median(self._slips) > SLIPPING  # until it is seen to stall
        # Wheels that were stopping anyway cannot show a stall.
        stopping = np.abs(expected) < np.abs(measured[:-1]) / 2
        begins |= blocked | at_wall if slips else at_wall & stopping
        touching = _lasting(begins, gaps, still & near)
        lost_rad = _lost_rad(touching & skidding, turns_rad, bearings_rad) if slips else 0
        return Touches(np.append(touching, False), float(lost_rad) / math.tau)

    def _expected_speeds(self, motion: Motion) -> Reals:
        """The forward speed at the end of each move but the last, had nothing been in the way."""
        robot, speed, speeds = self._robot, motion.speeds[0].mean(), []
        kept = math.exp(-(PERIOD_MS - robot.delay_ms) / max(robot.lag_ms, 1))
        for command in (motion.commands[:-1] * robot.motor_gain).mean(axis=1).tolist():
            speed = command + kept * (speed - command)
            speeds.append(speed)
        return np.array(speeds)

    def _shortfall(self, motion: Motion, expected: Reals) -> Reals:
        """Of the forward speed, as a multiple of what free wheels may show."""
        if self._robot.speeds == "echoed" or self._robot.slip > NEVER_STALLING:
            return np.zeros(len(expected))
        change = np.abs(np.diff(expected, prepend=motion.speeds[0].mean()))
        size = np.abs(motion.commands[:-1]).mean(axis=1)
        usual = LOST_SPEED + (LOST_SHARE + self._robot.speed_noise) * size + LOST_OF_CHANGE * change
        lost: Reals = (expected - motion.speeds[1:].mean(axis=1)) * np.sign(expected) / usual
        return lost

    def _is_still(self, motion: Motion) -> Flags:
        """For each move, whether no reading changed by more than noise might."""
        robot, shares = self._robot, motion.proximity[1:] / self._robot.full_scale
        noise = robot.noise_floor + (robot.noise_peak - robot.noise_floor) * shares
        limits, still = 5 * noise + STILL_SHARE * robot.full_scale, []
        since = motion.proximity[0]
        for readings, limit in zip(motion.proximity[1:], limits, strict=True):
            still.append((np.abs(readings - since) < limit).all())
            since = since if still[-1] else readings
        return np.array(still, bool)


def _runs(flags: Flags) -> list[list[int]]:
    """The first step of each unbroken run, and the step after its last."""
    runs: list[list[int]] = (
        np.flatnonzero(np.diff(flags, prepend=0, append=0)).reshape(-1, 2).tolist()
    )
    return runs


def _stretches(flags: Flags, amounts: Reals, least: float) -> Flags:
    """Those runs of `flags` over which `amounts` add up to more than `least`, either way."""
    kept = np.zeros_like(flags)
    for first, last in _runs(flags):
        kept[first:last] = abs(amounts[first:last].sum()) > least
    return kept


def _lasting(begins: Flags, gaps: Reals, still: Flags) -> Flags:
    touching, leaving_gap = begins.copy(), -math.inf
    for step, gap in enumerate(gaps.tolist()):
        if begins[step]:
            leaving_gap = gap + LEAVING
        elif gap < leaving_gap or (still[step] and gap < leaving_gap + 2 * CLOSE):
            touching[step] = True
        else:
            leaving_gap = -math.inf
    return touching


def _lost_rad(skidding: Flags, turns_rad: Reals, bearing_rad: Reals) -> float:
    """Over each skid, the wheels' turn less that by which the wall's bearing changed."""
    lost_rad = 0.0
    for first, last in _runs(skidding):
        first += np.isnan(bearing_rad[first])  # it may have come from out of sight
        rolled_rad = turns_rad[first:last].sum()
        seen_rad = math.remainder(bearing_rad[first] - bearing_rad[last], math.tau)
        if not math.isnan(seen_rad):  # on a blind flank, nothing shows what was lost
            lost_rad += np.clip(rolled_rad - seen_rad, min(rolled_rad, 0), max(rolled_rad, 0))
    return lost_rad
