import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import khevo
from khevo.host.calibration import measure
from khevo.host.calibration.samples import parse_samples
from khevo.host.calibration.twin import rehearse
from khevo.host.tether import Attendant, Rig
from khevo.sim import Arena, pose_from_degrees
from khevo.sim.faults import Faults
from khevo.sim.firmware import firmware_for
from khevo.sim.robot import Robot
from khevo.sim.virtual_time import run_in_virtual_time
from support import RobotOnPty, cabled, experiment, run_khevo, settings


def calibrated(hidden, faults=None, baud=38400, changes=None):
    e = experiment({"robot.diameter_mm": hidden.diameter_mm} | (changes or {}))

    async def go():
        async with cabled(firmware_for(Robot(e.arena, hidden, 1), faults), baud) as (robot, _):
            return await measure(Rig(robot, e, Attendant(print)))

    return run_in_virtual_time(go())


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("stock", ["paper", "khepera1", "khepera2"])
def test_a_robot_measures_its_own_parameters(stock, seed):
    hidden = experiment({"robot.profile": stock}).robot.sibling(seed, 2)
    hidden = replace(hidden, wheel_base_mm=51 + seed, delay_ms=10 + 10 * seed)
    found = calibrated(hidden, changes={"arena.start": [300, 65, 100 * seed]}).profile
    for key, tolerance in {
        "direction_deg": 1.5,
        "saturation_mm": 1.2,
        "floor": 4,
        "motor_gain": 0.02,
        "lag_ms": 5,
        "delay_ms": 5,
        "wheel_base_mm": 0.4,
        "noise_floor": 1,
        "noise_peak": 10,
    }.items():
        np.testing.assert_allclose(
            getattr(found, key), getattr(hidden, key), atol=tolerance, err_msg=key
        )
    for key in ("decay_per_mm", "cone_power"):
        np.testing.assert_allclose(
            getattr(found, key), getattr(hidden, key), rtol=0.15, err_msg=key
        )


def test_a_dead_sensor_is_flagged_through_a_slow_bad_cable():
    faults = Faults(dead_sensor=4, dead_band=4, double=0.002, corrupt=0.001)
    calibration = calibrated(experiment().robot, faults, baud=19200)
    assert calibration.dead == [4] and calibration.rms < 30


def test_a_wall_just_out_of_sight_is_looked_for():
    hidden = replace(experiment().robot, range_mm=38)
    assert calibrated(hidden).profile.saturation_mm == pytest.approx(hidden.saturation_mm, abs=1.5)


def test_with_no_wall_in_reach_there_is_no_profile():
    e = experiment({"arena.name": "box"})
    with RobotOnPty(firmware_for(Robot(e.arena, e.robot))) as robot:
        assert "no wall in reach" in run_khevo("calibrate", "--port", robot.port, status=1).stderr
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


def test_the_twin_needs_a_twentieth_of_the_papers_time():
    hidden = experiment({"robot.profile": "khepera2"})
    told = experiment({"robot.diameter_mm": 70}, "twin")
    evolution = rehearse(firmware_for(Robot(hidden.arena, hidden.robot)), told)
    assert evolution.experiment.robot.floor == pytest.approx(hidden.robot.floor, abs=4)
    assert evolution.latest.robot_seconds < 73 * 60 / 20
    assert hidden.simulation().retest(evolution.champion, 100).mean > 65  # the ES's median here


def test_the_twin_command_reports_the_gap(robot):
    short = settings(task__steps=5, stop__generations=2, robot_retest_trials=2)
    said = run_khevo("twin", "--port", robot.port, "--no-calibrate", "--out", "run", *short)
    assert "a gap of" in said.stderr
    assert [row.evaluations for row in khevo.Run("run").history()] == [3]
