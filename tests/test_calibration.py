import contextlib
import math
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from contact_counts import Watched
from hypothesis import given
from hypothesis import strategies as st
from robots_apart import hidden_robot, slipping, with_gains

import khevo
from bench import wired
from khevo.host.calibration import measure, profile_text
from khevo.host.calibration.samples import parse_samples
from khevo.host.tether import Attendant, Rig
from khevo.sim import Arena, pose_from_degrees
from khevo.sim.faults import Faults
from khevo.sim.firmware import KheperaFirmware, firmware_for
from khevo.sim.robot import Robot
from khevo.sim.virtual_time import run_in_virtual_time
from support import RobotOnPty, experiment, run_khevo

PAPER = experiment().robot


def measured(firmware, told=None, baud=None, seed=0):
    async def go():
        async with wired(firmware, baud or firmware.baud, seed) as (robot, _):
            return await measure(Rig(robot, told or experiment(), Attendant(print)))

    return run_in_virtual_time(go())


def calibrated(hidden, faults=None, baud=None, changes=None, seed=1):
    e = experiment({"robot.diameter_mm": hidden.diameter_mm} | (changes or {}))
    return measured(firmware_for(Robot(e.arena, hidden, seed), faults), e, baud, seed)


def wall_error(found, hidden):
    """How differently the two read a wall in the simulator: RMS, as a share of the full scale."""
    wall, views = Arena((0, 0, 0), walls=(((0, -999), (0, 999)),)), []
    for profile in (found, hidden):
        robot, view = Robot(wall, replace(profile, noise_floor=0, noise_peak=0)), []
        for gap, heading_deg in np.ndindex(8, 24):
            x_mm = -hidden.radius_mm - (gap + 0.5) * hidden.range_mm / 12
            robot.place(pose_from_degrees(x_mm, 0, 15 * heading_deg), 0)
            view.append(robot.read("proximity"))
        views.append(view)
    return np.sqrt(np.mean(np.subtract(*views) ** 2)) / hidden.full_scale


def assert_close(found, hidden, **tolerances):
    for key, tolerance in tolerances.items():
        np.testing.assert_allclose(
            getattr(found, key), getattr(hidden, key), atol=tolerance, err_msg=key
        )


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("stock", ["paper", "khepera1", "khepera2"])
def test_a_robot_measures_its_own_parameters(stock, seed):
    hidden = experiment({"robot.profile": stock}).robot.sibling(seed, 2)
    hidden = replace(hidden, wheel_base_mm=51 + seed, delay_ms=10 + 10 * seed)
    found = calibrated(hidden, changes={"arena.start": [300, 65, 100 * seed]}, seed=seed).profile
    assert_close(found, hidden, direction_deg=1.5, saturation_mm=1.2, floor=4, wheel_base_mm=0.4)
    assert_close(found, hidden, motor_gain=0.01, lag_ms=5, delay_ms=5, slip=0.02, speed_noise=0.01)
    assert_close(found, hidden, noise_floor=1, noise_peak=14)
    for key in ("decay_per_mm", "cone_power"):
        np.testing.assert_allclose(
            getattr(found, key), getattr(hidden, key), rtol=0.15, err_msg=key
        )


@pytest.mark.parametrize(
    "hidden",
    [
        hidden_robot("slip", 1)[1],
        hidden_robot("uneven", 1005)[1],  # its sensor 0 is so weak and narrow as to seem dead
        hidden_robot("both", 2)[1],
        slipping(with_gains(experiment({"robot.profile": "khepera1"}).robot, 3)),
        replace(with_gains(PAPER, 4), slip=0.5),
    ],
    ids=["slip", "uneven", "both", "weak and saturating", "half slip"],
)
def test_the_wall_is_found_with_no_stall_and_no_full_reading(hidden):
    calibration = calibrated(hidden)
    assert wall_error(calibration.profile, hidden) < 0.015 and not calibration.dead
    assert_close(calibration.profile, hidden, slip=0.05, speed_noise=0.015, floor=4)
    assert calibration.robot_seconds < 40


@pytest.mark.parametrize("name", ["epuck", "thymio"])
def test_other_robots_calibrate_and_their_files_load_whole(name):
    hidden = experiment({"robot.profile": name}).robot.sibling(1, 2)
    calibration = calibrated(hidden, changes={"robot.profile": name})
    stock = experiment({"robot.profile": name}).robot
    assert wall_error(calibration.profile, hidden) < wall_error(stock, hidden) / 2
    Path("mine.toml").write_text(profile_text(calibration))
    loaded = experiment({"robot.profile": "mine.toml"}).robot
    assert replace(loaded, profile="calibrated") == calibration.profile


def test_the_turns_of_a_calibration_count_as_wound_cable():
    robot = Watched(experiment().arena, slipping(PAPER))
    turns = measured(firmware_for(robot)).cable_turns
    assert abs(robot.turns) > 0.5 and turns == pytest.approx(robot.turns, abs=0.1)


@pytest.mark.parametrize("start", [[90, 90, 180], [85, 85, 225], [60, 225, 0]], ids=str)
def test_near_a_corner_it_moves_on_and_is_right(start):
    found = calibrated(PAPER, changes={"arena.start": start}).profile
    assert_close(found, PAPER, direction_deg=2.5, saturation_mm=1.5)


def test_beside_a_cylinder_alone_it_refuses():
    arena = Arena((300, 240, 0), cylinders=((300, 300, 25),))
    firmware = firmware_for(Robot(arena, PAPER))
    with pytest.raises(khevo.KhevoError, match="straight wall"):
        measured(firmware)
    assert firmware.commanded == (0, 0)


@pytest.mark.parametrize("seed", [1, 7, 11])
def test_after_a_pulled_cable_it_is_right_or_refuses(seed):
    try:
        found = calibrated(PAPER, Faults(unplug=0.002), seed=seed).profile
    except khevo.KhevoError as error:
        assert "straight wall" in str(error)
    else:
        assert_close(found, PAPER, direction_deg=2.5, saturation_mm=1.5)


def test_a_robot_of_another_kind_is_refused():
    turned = replace(PAPER, direction_deg=(90, 45, 0, -45, -90, -135, 180, 135))
    with pytest.raises(khevo.KhevoError):
        calibrated(turned)
    with pytest.raises(khevo.KhevoError, match="speed asked for"):
        calibrated(replace(PAPER, motor_gain=(0.45, 0.45)))


def test_flat_noise_is_fitted_as_flat_and_raises_no_floor():
    hidden = replace(PAPER, noise_floor=20, noise_peak=20)
    assert_close(calibrated(hidden).profile, hidden, noise_floor=4, noise_peak=9, floor=7)


class BusyFirmware(KheperaFirmware):
    """It gets to a request late, and then catches up, as a simulator on a busy computer does."""

    def __init__(self, robot, latest_ms):
        super().__init__(robot)
        self._random, self._latest_ms = random.Random(1), latest_ms

    def answer(self, request, time_ms):
        late_ms = self._random.randrange(self._latest_ms) if self._random.random() < 0.25 else 0
        return super().answer(request, max(time_ms + late_ms, self.robot.time_ms))


def test_late_replies_change_neither_the_gains_nor_the_lag():
    hidden = replace(PAPER, motor_gain=(1, 1), lag_ms=0)
    found = measured(BusyFirmware(Robot(experiment().arena, hidden), 30)).profile
    assert_close(found, hidden, motor_gain=0.01, lag_ms=8, speed_noise=0.01)


def test_a_dead_sensor_is_flagged_through_a_slow_bad_cable():
    faults = Faults(dead_sensor=4, dead_band=4, double=0.002, corrupt=0.001)
    calibration = calibrated(experiment().robot, faults, baud=19200)
    assert calibration.dead == [4] and calibration.rms < 30


def test_a_wall_just_out_of_sight_is_looked_for():
    hidden = replace(experiment().robot, range_mm=38)
    assert calibrated(hidden).profile.saturation_mm == pytest.approx(hidden.saturation_mm, abs=1.5)


def test_with_no_wall_in_reach_it_refuses_and_stops():
    firmware = firmware_for(Robot(experiment({"arena.name": "box"}).arena, PAPER))
    with pytest.raises(khevo.KhevoError, match="no wall in reach"):
        measured(firmware)
    assert firmware.commanded == (0, 0)


def test_a_robot_that_cannot_be_measured_gets_no_profile():
    with RobotOnPty(firmware_for(Robot(experiment().arena, PAPER), Faults(battery=0))) as robot:
        assert "no power" in run_khevo("calibrate", "--port", robot.port, status=1).stderr
        assert not robot.driving
    assert not list(Path().iterdir())


def table_of(profile):
    """A table in the Evorobot format, measured on the simulated robot."""
    robot = Robot(Arena((0, 0, 0), walls=(((0, -999), (0, 999)),)), profile)
    lines = ["8 36 10 5 4"]
    for block in range(10):
        lines.append(f"TURN {block}")
        for turn in range(36):
            robot.place(pose_from_degrees(-profile.radius_mm - 5 - 4 * block, 0, 10 * turn), turn)
            lines.append(" ".join(f"{reading / 1023:.4f}" for reading in robot.read("proximity")))
    return "\n".join([*lines, "END", ""])


TABLE = table_of(experiment({"robot.profile": "khepera1"}).robot)


def test_a_table_of_a_lamp_is_refused(cli):
    lines = ["8 36 20 5 20"]
    for block in range(20):
        lines.append(f"TURN {block}")
        for turn in range(36):
            aims = (max(math.cos(math.radians(deg + 10 * turn)), 0) for deg in PAPER.direction_deg)
            level = math.exp((125 - 20 * block) / 50)
            lines.append(" ".join(f"{min(level * aim**15, 1):.4f}" for aim in aims))
    Path("lamp.sample").write_text("\n".join([*lines, "END"]))
    assert "lamp" in cli("calibrate", "--samples", "lamp.sample", status=2).err
    assert not list(Path().glob("*.toml"))


def test_a_table_that_turns_the_other_way_is_refused(cli):
    mirrored = replace(PAPER, direction_deg=tuple(-deg for deg in PAPER.direction_deg))
    Path("wall.sample").write_text(table_of(mirrored))
    assert "straight wall" in cli("calibrate", "--samples", "wall.sample", status=2).err


def test_a_key_that_calibration_would_overwrite_is_refused(cli, robot):
    said = cli("calibrate", "--port", robot.port, "--set", "robot.lag_ms=90", status=2)
    assert "robot.lag_ms would have no effect" in said.err


def test_a_table_gives_a_profile_that_experiments_can_use(cli):
    Path("wall.sample").write_bytes(
        ("\ufeff" + TABLE.replace("\n", " \r\n").replace(" ", "\t")).encode()
    )
    assert "Fit error" in cli("calibrate", "--samples", "wall.sample", "--out", "mine.toml").out
    found, truth = (experiment({"robot.profile": name}).robot for name in ("mine.toml", "khepera1"))
    np.testing.assert_allclose(found.direction_deg, truth.direction_deg, atol=0.5)
    np.testing.assert_allclose(found.saturation_mm, truth.saturation_mm, atol=0.5)


@pytest.mark.parametrize("length", [0, 12, 5000, 5003, -5])
def test_a_table_that_is_cut_short_gives_no_profile(cli, length):
    Path("wall.sample").write_text(TABLE[:length])
    assert "cut short" in cli("calibrate", "--samples", "wall.sample", status=2).err
    assert not list(Path().glob("*.toml"))


@given(
    st.integers(0, 60),
    st.integers(0, 9),
    st.text(max_size=5) | st.sampled_from(["nan", "1e9", "\n"]),
)
def test_a_damaged_table_is_read_or_refused_in_words(at, length, text):
    with contextlib.suppress(khevo.InputError):
        samples = parse_samples(TABLE[:at] + text + TABLE[at + length :], "table")
        assert np.isfinite(samples.readings).all() and len(samples.readings) == len(samples.gap_mm)


def test_a_curve_that_the_model_cannot_express_is_not_taken_for_noise_or_a_floor():
    """Its sensors lie deep in the body, and the profile that it is told does not say so."""
    inside = [(12 * math.cos(rad), 12 * math.sin(rad)) for rad in np.radians(PAPER.direction_deg)]
    curves = {"cone_power": (2,) * 8, "decay_per_mm": (0.06,) * 8, "range_mm": 90}
    hidden = replace(PAPER, position_mm=tuple(inside), noise_floor=20, noise_peak=20, **curves)
    found = calibrated(hidden, changes={"arena.name": "box", "arena.start": [300, 60, 0]}).profile
    assert_close(found, hidden, noise_floor=4, noise_peak=14, floor=11)


class Lopsided(Robot):
    """Half its sensors' cones are cut short on one side, as real ones may be."""

    def read(self, quantity):
        values = super().read(quantity)
        if quantity == "proximity":
            values[::2] = [
                round(own * (0.6 if other > 300 else 1))
                for own, other in zip(values[::2], values[1::2], strict=True)
            ]
        return values


def test_lopsided_sensors_are_not_taken_for_a_corner():
    assert measured(firmware_for(Lopsided(experiment().arena, PAPER))).robot_seconds < 40
