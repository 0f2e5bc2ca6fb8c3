"""A fit is held against what a robot of its kind can be, and what one straight wall looks like."""

import numpy as np

from ...sim import Profile
from ...sim.profile import LIMITS
from ..tasks.driving.odometry import Reals
from ..tether.contacts import Flags
from ..tether.wall import KEYS
from .curves import is_cut_off, reach_mm
from .doubt import Doubt

WORST_DIRECTION_DEG, WORST_TURN_DEG = 20, 8  # of one sensor, and of all together
FARTHEST_REACH = 2.5  # times that of the profile
WORST_WHEEL_BASE = 0.15
WORST_ERROR = 0.08  # RMS, beyond the noise, as a share of the full scale
FLANK_DEG, FEWEST_PASSING_STEPS = 40, 3
WORST_FLANK, WORST_BEND = 0.02, 0.03  # of the full scale
BEND_OF_LEVEL = 0.08
WORST_CUT_FLANK = 0.06  # sensors that are cut off leave only a few flank readings to judge by
DEVIATIONS = 4.5  # by which noise alone could hardly move a mean
WRONG_KIND = "if the robot is not of the kind that robot.profile names, set that"


def check_curves(curves: Reals, live: Flags, guess: Profile) -> None:
    if (reach := reach_mm(curves[:, live], guess)) > FARTHEST_REACH * guess.range_mm:
        raise Doubt(
            f"the sensors would see {reach:.0f} mm, and this kind's see {guess.range_mm:g} mm, so "
            f"that is a lamp or the like, and not a wall; {WRONG_KIND}"
        )
    off_deg = np.where(live, curves[0] - guess.layout_deg, 0)
    if abs(off_deg[worst := np.abs(off_deg).argmax()]) > WORST_DIRECTION_DEG:
        raise Doubt(
            f"sensor {worst} seems to look {abs(off_deg[worst]):.0f} degrees away from where it "
            f"should; {WRONG_KIND}"
        )
    if (turn_deg := abs(off_deg[live].mean())) > WORST_TURN_DEG:
        raise Doubt(f"every sensor seems turned by {turn_deg:.0f} degrees, as it does at a corner")
    for key, values in zip(KEYS[1:4], curves[1:4], strict=True):
        if (ended := live & np.isin(values, LIMITS[key])).any():
            raise Doubt(f"the readings of sensor {ended.argmax()} are like no wall's: see {key}")


def check_wheel_base(wheel_base_mm: float, guess: Profile) -> None:
    if abs(wheel_base_mm / guess.wheel_base_mm - 1) > WORST_WHEEL_BASE:
        raise Doubt(
            f"the robot turns as if its wheels were {wheel_base_mm:.0f} mm apart, and not "
            f"{guess.wheel_base_mm:g}; {WRONG_KIND}"
        )


def check_errors(errors: Reals, robot: Profile) -> None:
    """`errors` is NaN where a reading was not used."""
    rms = np.sqrt(np.nanmean(errors**2))
    if rms > np.hypot(WORST_ERROR * robot.full_scale, robot.noise_floor):
        raise Doubt(f"the readings do not fit a wall: they are off by {rms:.0f} counts RMS")


def check_flanks(errors: Reals, bearing_rad: Reals, robot: Profile) -> None:
    """One spin. A curve of the wrong shape errs alike on both sides; a second wall does not."""
    leftward = np.sin(np.radians(robot.direction_deg) - bearing_rad[:, None])
    left, right = (
        errors[(side * leftward > np.sin(np.radians(FLANK_DEG))) & np.isfinite(errors)]
        for side in (1, -1)
    )
    if not (len(left) and len(right)):
        return  # out of range
    scatter = max(robot.noise_floor, min(left.std(), right.std()))  # real cones are lopsided
    chance = DEVIATIONS * scatter * np.sqrt(1 / len(left) + 1 / len(right))
    worst = WORST_CUT_FLANK if is_cut_off(robot) else WORST_FLANK
    if abs(left.mean() - right.mean()) > max(worst * robot.full_scale, chance):
        raise Doubt("the robot sees a corner, or something else beside the wall")


def check_straightness(errors: Reals, readings: Reals, along_mm: Reals, robot: Profile) -> None:
    """The fit takes any slant out of the pass, so its ends must match its middle."""
    aside_mm = np.abs(along_mm - along_mm[0])
    outer = aside_mm > aside_mm.max() / 2
    if outer.sum() < FEWEST_PASSING_STEPS:
        raise Doubt("the robot has no room to drive along the wall")
    facing = np.isfinite(errors).all(axis=0)
    bend = errors[outer][:, facing].mean(axis=0) - errors[~outer][:, facing].mean(axis=0)
    level = readings[:, facing].mean(axis=0) / robot.full_scale
    noise = robot.noise_floor + (robot.noise_peak - robot.noise_floor) * level
    chance = DEVIATIONS * noise * np.sqrt(1 / outer.sum() + 1 / (~outer).sum())
    if (
        np.abs(bend) > np.maximum((WORST_BEND + BEND_OF_LEVEL * level) * robot.full_scale, chance)
    ).any():
        raise Doubt("the wall bends or ends beside the robot")
