"""A calibration as a profile that people can read and experiments can name."""

from dataclasses import asdict

from ...sim import Profile
from ..experiments.template import toml_line
from .fitting import Calibration

COMMENTS = {
    "direction_deg": "anticlockwise from straight ahead",
    "saturation_mm": "the gap at which a wall reads full scale; below 0, none does",
    "sensor_gain": "below 1, the reading levels off at this share of full scale",
    "slip": "how much the wheels roll on against a wall",
    "speed_noise": "a wheel runs fast or slow by up to this share",
    "range_mm": "nothing is seen past this",
    "noise_floor": "in counts, with nothing in view",
    "noise_peak": "and near saturation",
    "lag_ms": "the wheels' time constant",
    "delay_ms": "from reading the sensors to a command's effect",
}


def profile_text(calibration: Calibration) -> str:
    by_sensor = ", ".join(f"{rms:.0f}" for rms in calibration.sensor_rms)
    lines = [
        "# A robot profile from `khevo calibrate`. Use it with: --set robot.profile=FILE",
        f"# Fit error: {calibration.rms:.1f} counts RMS. By sensor: {by_sensor}.",
        *(f"# Sensor {sensor} is dead, and is modelled so." for sensor in calibration.dead),
    ]
    for key, value in asdict(calibration.profile).items():
        if key not in ("profile", "spread") and value != getattr(Profile, key, None):
            comment = (
                COMMENTS.get(key, "") if key in calibration.measured else "assumed, not measured"
            )
            lines.append(toml_line(key, value, comment))
    return "\n".join(lines) + "\n"
