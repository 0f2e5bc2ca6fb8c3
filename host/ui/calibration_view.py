"""Measured against fitted, sensor by sensor."""

from functools import partial

import numpy as np
from rich.segment import Segments
from rich.text import Text

from ...sim import Profile
from ..calibration import Calibration
from .canvas import Strokes, draw
from .screen import Box, Screen, make_console
from .tables import print_table

ON_AXIS_RAD = np.radians(9)
PLOT_ROWS, PLOTS_IN_A_ROW, WIDEST = 7, 4, 120


def print_calibration(calibration: Calibration) -> None:
    profile, screen = calibration.profile, Screen(make_console())
    console = screen.console
    ascii_only = console.options.ascii_only or not console.is_terminal
    farthest_mm = float(calibration.samples.gap_mm.max())
    print(f"Readings against the gap, 0 to {farthest_mm:.0f} mm. Dots: measured. Line: fitted.")
    for first in range(0, profile.infrared_count, PLOTS_IN_A_ROW):
        boxes = [
            Box(f"Sensor {n}", partial(_plot, calibration, n, ascii_only), 0)
            for n in range(first, min(first + PLOTS_IN_A_ROW, profile.infrared_count))
        ]
        for line in screen.row(boxes, min(console.width, WIDEST), PLOT_ROWS):
            console.print(Segments(line, new_lines=False))
            console.line()
    print_table(
        {
            "sensor": sensor,
            "degrees": profile.direction_deg[sensor],
            "saturates mm": profile.saturation_mm[sensor],
            "decay /mm": profile.decay_per_mm[sensor],
            "cone": profile.cone_power[sensor],
            "floor": profile.floor[sensor],
            "levels off": _top(profile, sensor),
            "RMS": rms,
            "": "DEAD" if sensor in calibration.dead else "",
        }
        for sensor, rms in enumerate(calibration.sensor_rms)
    )
    if "noise_floor" in calibration.measured:
        print(f"Noise: {profile.noise_floor:g} to {profile.noise_peak:g} counts.")
    if "motor_gain" in calibration.measured:
        left, right = profile.motor_gain
        print(
            f"Wheels: gains {left:g} and {right:g}, noise {profile.speed_noise:.1%}, "
            f"slip {profile.slip:.0%}, lag {profile.lag_ms:.0f} ms, delay {profile.delay_ms} ms."
        )
    print(f"Fit error: {calibration.rms:.1f} counts RMS.", flush=True)


def _top(profile: Profile, sensor: int) -> int:
    gain = profile.sensor_gain[sensor] if profile.sensor_gain else 1
    return min(round(gain * profile.full_scale + profile.floor[sensor]), profile.ceiling)


def _plot(
    calibration: Calibration, sensor: int, ascii_only: bool, width: int, height: int
) -> list[Text]:
    gap_mm, bearing_rad, readings = calibration.samples
    axis_rad = np.radians(calibration.profile.direction_deg[sensor])
    on_axis = np.cos(bearing_rad - axis_rad) > np.cos(ON_AXIS_RAD)
    dots = np.column_stack([gap_mm, readings[:, sensor]])[on_axis, None]
    gaps_mm = np.linspace(0, gap_mm.max(), 2 * width)
    curve = np.column_stack(
        [gaps_mm, calibration.fitted(gaps_mm, 0 * gaps_mm + axis_rad)[:, sensor]]
    )
    layers = [Strokes([curve.tolist()], "blue", "-"), Strokes(dots.tolist(), "bold red", "o")]
    return draw(
        layers, ((0, 0), (gaps_mm[-1], calibration.profile.full_scale)), width, height, ascii_only
    )
