"""What a rig makes of walls that only the readings tell of, against the simulator's own count."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from contact_counts import Watched, champion_of, counts
from robots_apart import hidden_robot, slipping

import khevo
from bench import wired
from khevo.fastcore import RecoveryState
from khevo.host.runs.session import begin
from khevo.host.tether import Attendant, Rig, run_tethered
from khevo.host.tether.contacts import ContactEstimator, Motion, _lost_rad
from khevo.sim import pose_from_degrees
from khevo.sim.faults import Faults
from khevo.sim.firmware import firmware_for
from khevo.sim.robot import Robot
from khevo.sim.virtual_time import run_in_virtual_time
from support import experiment

ROBOTS = [(kind, calibrate) for kind in ("paper", "slip", "both") for calibrate in (True, False)]


def wheels(left, right):
    """The weights of a controller that heeds no sensor."""
    return np.array([left, *[0] * 8, right, *[0] * 8], np.float32)


def driven(kind, calibrate, candidates, steps=120):
    stock, hidden = hidden_robot(kind, 1)
    told = experiment({"robot.profile": stock, "task.steps": steps, "task.cable_turns": 0})
    return counts(Watched(told.arena, hidden, 1), told, candidates, calibrate)


@pytest.mark.parametrize(("kind", "calibrate"), ROBOTS)
def test_a_robot_that_pushes_a_wall_is_never_called_clean(kind, calibrate):
    pushers = wheels(0.5, 0.5), wheels(0.1, 0.1), wheels(0.5, 0.6), wheels(0.9, 0.8)
    found = driven(kind, calibrate, pushers)
    assert found.true.all() and found.pushing.any()
    assert found.estimated.all()


@pytest.mark.parametrize(("kind", "calibrate"), ROBOTS)
def test_a_clean_driver_is_called_clean(kind, calibrate):
    wary = experiment({"stop.generations": 30}, "twin")
    driver = champion_of(wary, replace(hidden_robot(kind, 1)[1], spread=1.5))
    found = driven(kind, calibrate, [driver, driver, wheels(0.5, 0.5), driver])
    assert found.true[:2].tolist() == [0, 0] and found.true[2]
    assert (found.estimated > 0).tolist() == (found.true > 0).tolist()


@pytest.mark.parametrize(("kind", "calibrate"), ROBOTS[:4])
def test_a_bumper_cars_contacts_are_counted_within_a_factor_of_two(kind, calibrate):
    bumper_car = champion_of(experiment(seed=2), hidden_robot(kind, 1)[1])
    found = driven(kind, calibrate, [bumper_car] * 2, steps=240)
    assert found.true.sum() > 20
    assert 0.5 < found.estimated.sum() / found.true.sum() < 2


@pytest.mark.parametrize("calibrate", [True, False])
def test_turns_that_a_skid_loses_do_not_count_as_wound_cable(calibrate):
    _, hidden = hidden_robot("slip", 1)
    told = experiment({"task.cable_turns": 0})
    robot = Watched(told.arena, hidden, 1)
    found = counts(robot, told, [wheels(0.5, 0.6), wheels(0.7, 0.8)], calibrate)
    left, right = robot.pulses
    wheel_turns = (right - left) * hidden.pulse_mm / hidden.wheel_base_mm / (2 * np.pi)
    assert abs(wheel_turns - robot.turns) > 2
    assert abs(found.turns_error) < 0.5


@pytest.mark.parametrize("name", ["epuck", "thymio"])
def test_the_cable_is_counted_and_unwound_without_true_counters(name):
    told = experiment({"robot.profile": name, "task.steps": 100, "task.cable_turns": 2})
    spin = np.zeros(told.network.weight_count, np.float32)
    spin[0], spin[len(spin) // 2] = -0.9, 0.9
    robot = Watched(told.arena, told.robot, 1)
    found = counts(robot, told, [spin] * 2, calibrate=True)
    assert abs(found.turns_error) < 0.3 and abs(robot.turns) < 1


def recovered(robot, faults=None):
    async def recover():
        async with wired(firmware_for(robot, faults), 38400) as (driver, _):
            return await Rig(driver, experiment(), Attendant(print))._recover()

    return run_in_virtual_time(recover())


@pytest.mark.parametrize("kind", ["slip", "both"])
@pytest.mark.parametrize(
    "pose", [(300, 27.7, -90), (300, 27.7, -40), (300, 27.7, 90), (27.7, 72, -160)], ids=str
)
def test_recovery_frees_a_robot_whose_wheels_slip(kind, pose):
    robot = Robot(experiment().arena, hidden_robot(kind, 1)[1])
    robot.place(pose_from_degrees(*pose), 1)
    assert recovered(robot) == RecoveryState.FREED
    contacts = robot.contacts
    robot.drive((10, 10), robot.time_ms)
    robot.advance_to(robot.time_ms + 200)
    assert robot.contacts == contacts and not robot.touching


def test_the_motor_check_finds_a_flat_battery_under_slip():
    e = experiment()
    robot = Robot(e.arena, slipping(e.robot))
    robot.place(pose_from_degrees(300, 27.7, -90), 1)
    assert recovered(robot, Faults(battery=0)) == RecoveryState.MOTOR_DEAD


def test_a_run_whose_robot_skids_is_saved_with_its_contacts():
    Path("push.json").write_text(
        '{"left": {"bias": 3, "weights": [0,0,0,0,0,0,0,0]},'
        ' "right": {"bias": 3, "weights": [0,0,0,0,0,0,0,0]}}'
    )
    changes = {"robot.slip": 1, "start_from": "push.json", "task.steps": 40, "stop.generations": 1}
    session = begin(experiment(changes | {"robot_retest_trials": 0}), Path("run"), "socket://test")
    firmware = firmware_for(Robot(session.experiment.arena, session.experiment.robot))

    async def run():
        async with wired(firmware, 38400) as (driver, _):
            rig = Rig(driver, session.experiment, Attendant(print))
            with session.open_recorder() as recorder:
                rig.attendant.report_to(recorder)
                await run_tethered(session, recorder, rig)

    run_in_virtual_time(run())
    assert khevo.Run("run").latest().contacts >= 6


def test_a_skid_on_a_blind_flank_leaves_the_count_a_number():
    blind = np.full(4, np.nan)
    assert _lost_rad(np.ones(3, bool), np.full(3, 0.1), blind) == 0


def test_a_late_command_beside_a_wall_is_no_contact():
    """The wheels were told to reverse, and had got only a third of the way."""
    near = np.array([[20, 90, 20, 0, 0, 0, 0, 0], [60, 300, 60, 30, 0, 0, 0, 0]], float)
    motion = Motion(np.array([[39.0, 38], [28, 2]]), near, np.array([[15.0, -40], [0, 0]]))
    assert not ContactEstimator(experiment().robot).estimate(motion).touching.any()


def test_a_push_that_only_one_sensor_faintly_sees_is_found():
    estimator, curve = ContactEstimator(slipping(experiment().robot)), np.tile([-6.0, -5], (100, 1))
    estimator.estimate(Motion(curve[:2], np.zeros((2, 8)), curve[:2]))  # it learns the floors
    for reading, is_pushing in ((120, True), (0, False)):
        view = np.tile([0, 0, 0, 0, 0, 0, 0, reading], (100, 1)).astype(float)
        assert estimator.estimate(Motion(curve, view, curve)).touching.any() == is_pushing
