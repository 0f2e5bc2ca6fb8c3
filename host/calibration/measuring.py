"""Calibrate the robot on a rig: survey, fit, and go again if the fit cannot be right."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ..base.errors import InputError, KhevoError
from ..base.files import read_toml
from ..base.validation import validate
from ..experiments.catalogue import PROFILES
from ..tasks import Robot
from ..tether import Rig
from .doubt import Doubt
from .fitting import SENSOR_KEYS, Calibration, fit_survey
from .survey import Survey, Surveyor, placing

ATTEMPTS = 3
MEASURED_KEYS = (
    "noise_floor",
    "noise_peak",
    "motor_gain",
    "slip",
    "speed_noise",
    "lag_ms",
    "delay_ms",
)


def check_guess(robot: Robot) -> None:
    """Refuse a change to a built-in profile that the measurement would only overwrite."""
    if robot.profile not in PROFILES.names():
        return
    path = PROFILES.folder / f"{robot.profile}.toml"
    stock = validate(read_toml(path), Robot, lambda _: str(path))
    for key in (*SENSOR_KEYS, *MEASURED_KEYS):
        if key != "range_mm" and getattr(robot, key) != getattr(stock, key):  # it sets the gaps
            raise InputError(
                f"robot.{key} would have no effect, since calibration measures it. Remove it, or "
                "change it afterwards in the profile that calibration writes."
            )


async def measure(rig: Rig) -> Calibration:
    """Raises KhevoError if there is no wall in reach, or no survey gives a believable robot."""
    guess, began_seconds = rig.profile, rig.robot_seconds
    rig.telemetry.activity = "measuring the sensors and motors"
    surveyor: Surveyor | None = None
    leaving_rad: float | None = None

    async def survey() -> Survey:
        nonlocal surveyor
        surveyor = Surveyor(guess, rig.robot.read_at, leaving_rad)
        await rig.run(surveyor.step)
        return surveyor.result()

    for attempt in range(1, ATTEMPTS + 1):
        try:
            calibration = await asyncio.to_thread(fit_survey, await _driven(rig, survey), guess)
            break
        except Doubt as doubt:
            if attempt == ATTEMPTS:
                raise KhevoError(
                    f"{ATTEMPTS} tries gave nothing believable. At the last, {doubt}. "
                    + placing(guess)
                ) from None
            rig.attendant.announce(f"{doubt}; measuring again, further along")
            leaving_rad = surveyor.clearer_rad if surveyor else None
    seconds = rig.robot_seconds - began_seconds
    return replace(calibration, robot_seconds=seconds, cable_turns=rig.winding.turns)


async def _driven(rig: Rig, attempt: Callable[[], Awaitable[Survey]]) -> Survey:
    count_turns, usual_groups = partial(rig.winding.update, rig.robot), rig.loop.groups
    await rig.persist(count_turns)
    rig.loop.groups = {
        "speed",
        "proximity",
        *(["counters"] if rig.profile.pulse_mm else []),  # even an e-puck's: a late step shows
    }
    try:
        survey = await rig.persist(attempt)
    except Doubt:
        await rig.persist(rig.robot.stop)
        raise
    finally:
        rig.loop.groups = usual_groups
    await rig.persist(count_turns)
    return survey
