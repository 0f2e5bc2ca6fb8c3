"""The drive, from what the wheels made of a survey's commands."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...protocol.timing import PERIOD_MS, PERIOD_S
from ...sim import Profile
from ...sim.profile import LIMITS
from ..tasks.driving.odometry import Reals
from .doubt import Doubt
from .least_squares import least_squares, softened
from .survey import Survey

SETTLED_STEPS, BLOCK_STEPS = 3, 4
SMOOTHED_STEPS = 0.5  # the lag takes about this much from the noise of a block
WILD = 6  # times the median error
LEAST_GAIN = 0.5
USUAL_ERROR = 0.02  # of the test's speed
DELAY_PULL = 0.002  # for each ms. A lag too short to see could pass for delay, and the reverse
WORST_JITTER_MS = 12


def fit_motors(survey: Survey, guess: Profile) -> dict[str, Any]:
    """Nothing, for a robot that only echoes its commands."""
    if guess.speeds == "echoed":
        return {}
    seconds = np.diff(survey.times_s[:, 1:2], axis=0) if guess.pulse_mm else PERIOD_S
    asked_mm = survey.commands[:-1] * guess.speed_unit_mm_s * seconds
    rolled_mm = np.diff(survey.travel_mm, axis=0)
    asked_blocks, rolled_blocks = (_steady_blocks(survey, mm) for mm in (asked_mm, rolled_mm))
    shares = rolled_blocks / asked_blocks
    gains = np.array([_tame(wheel - np.median(wheel)).mean() for wheel in shares.T])
    gains += np.median(shares, axis=0)
    if not LEAST_GAIN <= gains.min() <= gains.max() <= LIMITS["motor_gain"][1]:
        raise Doubt(
            f"the wheels turn at {gains[0]:.0%} and {gains[1]:.0%} of the speed asked for; check "
            "the battery, and that robot.profile is of this kind of robot"
        )
    pressed = slice(survey.pressing.start + 1, survey.pressing.stop)
    slip = rolled_mm[pressed].sum() / (asked_mm[pressed] * gains).sum()
    return {
        "motor_gain": tuple(gains.round(3).tolist()),
        "slip": round(float(np.clip(slip, 0, 1)), 2),
        "speed_noise": _speed_noise(shares / gains, float(np.abs(asked_blocks).mean()), guess),
        **_lag_and_delay(survey, gains, guess),
    }


def _steady_blocks(survey: Survey, per_step: Reals) -> Reals:
    """Sums over a few steps, wherever the spins had long kept one command."""
    spins, length = slice(survey.spins[0], survey.spins[-1]), SETTLED_STEPS + BLOCK_STEPS
    commands = sliding_window_view(survey.commands[spins], length, axis=0)
    steady = (np.ptp(commands, axis=2) == 0).all(axis=1) & (commands[:, :, 0].prod(axis=1) < 0)
    windows = sliding_window_view(per_step[spins], length, axis=0)
    blocks: Reals = windows[steady, :, SETTLED_STEPS:].sum(axis=2)
    return blocks


def _tame(errors: Reals) -> Reals:
    """Without those of a garbled or late reply."""
    sizes: Reals = np.abs(errors)
    return errors.compress(sizes <= WILD * np.median(sizes) + 1e-9)


def _speed_noise(shares: Reals, block_mm: float, robot: Profile) -> float:
    """From how the wheels differ, since an error of the clock moves both alike."""
    variance = (_tame(shares[:, 0] - shares[:, 1]) ** 2).mean() / 2
    rounding_mm = robot.pulse_mm or robot.step_mm(PERIOD_MS) * math.sqrt(BLOCK_STEPS)
    variance = max(variance - (rounding_mm / block_mm) ** 2 / 6, 0)
    deviation = BLOCK_STEPS * math.sqrt(variance / (BLOCK_STEPS - SMOOTHED_STEPS))
    return round(min(math.sqrt(3) * deviation, LIMITS["speed_noise"][1]), 3)  # it is uniform


def _lag_and_delay(survey: Survey, gains: Reals, guess: Profile) -> dict[str, Any]:
    """Each change of command adds a delayed first-order response to the speed and the travel."""
    test = slice(survey.spins[-1], None)
    speeds_s, counters_s, sensors_s = survey.times_s[test].T
    top_speed = np.abs(survey.commands[test]).max()
    changes = np.diff(survey.commands[test], axis=0, prepend=0) * gains / top_speed
    rolled = np.diff(survey.travel_mm[test], axis=0) / guess.step_mm(PERIOD_MS) / top_speed

    def errors(lag_ms: float, delay_ms: float) -> list[Reals]:
        lag_s, effects_s = max(lag_ms, 0.01) / 1000, sensors_s + delay_ms / 1000
        since_s = np.maximum(speeds_s[:, None] - effects_s, 0)
        found = [-np.expm1(-since_s / lag_s) @ changes - survey.speeds[test] / top_speed]
        if guess.pulse_mm:
            since_s = np.maximum(counters_s[:, None] - effects_s, 0)
            travel = (since_s + lag_s * np.expm1(-since_s / lag_s)) @ changes / PERIOD_S
            found.append(np.diff(travel, axis=0) - rolled)
        return found

    def residuals(unknowns: Reals) -> Reals:
        misses = softened(np.concatenate(errors(*unknowns)).ravel(), USUAL_ERROR)
        return np.append(misses, DELAY_PULL * (unknowns[1] - guess.delay_ms))

    limits = np.array([LIMITS["lag_ms"], LIMITS["delay_ms"]]).T
    lag_ms, delay_ms = least_squares(residuals, (40, guess.delay_ms), *limits).tolist()
    both_wheels = (errors(lag_ms, delay_ms)[-1] @ (1, -1)) / 2
    if (jitter_ms := np.percentile(np.abs(both_wheels), 75) * PERIOD_MS) > WORST_JITTER_MS:
        raise Doubt(
            f"the robot's replies are timed only to about {jitter_ms:.0f} ms; close other "
            "programs, and check the link"
        )
    return {"lag_ms": round(lag_ms, 1), "delay_ms": round(delay_ms)}
