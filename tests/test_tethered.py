"""Tethered runs in virtual time."""

import asyncio
import math
from pathlib import Path

import numpy as np
import pytest

import khevo
from bench import ROBOTS, every_robot, wired
from khevo.host.link import ControlLoop, Spoiled
from khevo.host.runs.session import begin
from khevo.host.tether import Attendant, Rig, expected_seconds, run_tethered
from khevo.host.tether.simulated import make_firmware
from khevo.sim.faults import Faults
from khevo.sim.virtual_time import run_in_virtual_time
from soak import soak
from support import cabled, experiment

SHORT = {"task.steps": 30, "stop.generations": 2, "robot_retest_trials": 2}


def tethered_run(changes, meanwhile=None, faults=None):
    """`meanwhile` is a coroutine function of the rig and the firmware."""
    session = begin(experiment(SHORT | changes), Path("run"), "socket://test")
    firmware = make_firmware(session.experiment, faults)

    async def run():
        async with wired(firmware, firmware.baud) as (robot, _):
            rig = Rig(robot, session.experiment, Attendant(print, has_keyboard=True))
            with session.open_recorder() as recorder:
                rig.attendant.report_to(recorder)
                others = [meanwhile(rig, firmware)] if meanwhile else []
                await asyncio.gather(run_tethered(session, recorder, rig), *others)
            return asyncio.get_running_loop().time()

    expected = expected_seconds(session.evolution)
    seconds = run_in_virtual_time(run())
    return khevo.Run("run"), seconds / expected


def events(run):
    return " / ".join(text for _, _, text in run.events())


@every_robot
def test_a_run_records_every_trial_and_ends_with_a_retest(kind):
    run, share_of_estimate = tethered_run(ROBOTS[kind])
    trials = list(run.robot_trials())
    assert [t.generation for t in trials] == [1] * 6 + [2] * 6 + [0] * 2
    assert all(t.fitness == pytest.approx(t.trace.step_fitness.sum(), abs=1e-4) for t in trials)
    assert run.latest().best == max(t.fitness for t in trials[6:12])
    assert run.latest().robot_seconds == pytest.approx(sum(t.robot_seconds for t in trials[:12]))
    assert run.retests()[-1].port == "socket://test"
    assert 0.7 < share_of_estimate < 1.2


@every_robot
def test_a_bad_cable_loses_no_trial_and_spoils_none_unnoticed(kind):
    cable, rig, witness = soak(Path("run"), robot_minutes=15, chance=0.001, steps=60, kind=kind)
    assert len(cable.faults_acted) == 6 and min(cable.faults_acted.values()) >= 10
    assert 0 < rig.telemetry.spoiled_trials < cable.faults_acted.total()
    assert witness.checked_trials > 50


def test_a_late_step_is_counted_and_never_followed_by_a_burst():
    async def run(delay_seconds):
        async with cabled(make_firmware(experiment()), 38400) as (robot, _):
            loop, starts, read = ControlLoop(robot), [], robot.read

            async def slow_read(groups):
                starts.append(asyncio.get_running_loop().time())
                await asyncio.sleep(delay_seconds * (len(starts) == 5))
                return await read(groups)

            robot.read = slow_read
            await loop.run(lambda _: ((5, 5), len(starts) < 20))
            return np.diff(starts), loop.timing.overruns

    periods, overruns = run_in_virtual_time(run(0))
    assert periods == pytest.approx(0.1) and overruns == 0
    with pytest.raises(Spoiled):
        run_in_virtual_time(run(0.3))

    async def late_wakeup():
        async with cabled(make_firmware(experiment()), 0) as (robot, _):
            loop, starts, event_loop = ControlLoop(robot), [], asyncio.get_running_loop()

            def step(_):
                starts.append(event_loop.time())
                if len(starts) == 5:
                    event_loop.call_later(
                        0.09, setattr, event_loop._clock, "now", starts[-1] + 0.16
                    )
                return (5, 5), len(starts) < 12

            await loop.run(step)
            return np.diff(starts), loop.timing.overruns

    periods, overruns = run_in_virtual_time(late_wakeup())
    assert overruns == 1 and periods.max() == pytest.approx(0.16) and periods.min() > 0.0999


def test_a_flat_battery_pauses_the_run_and_its_trial_is_run_again():
    async def change_battery(rig, firmware):
        await asyncio.sleep(8)
        firmware.faults = Faults(battery=0)
        await asyncio.sleep(3600)
        with khevo.Run("run") as run:
            rig.attendant.recorder.flush()
            assert run.status().phase in ("paused", "running") and not run.latest().generation
            assert all(np.abs(t.trace.speed).max() > 0 for t in run.robot_trials())
            assert len(list(run.robot_trials())) <= 2
        firmware.faults = Faults()

    run, _ = tethered_run({}, change_battery)
    assert "a wheel does not turn" in events(run) and run.status().phase == "finished"


def test_the_keys_pause_redo_and_stop():
    async def attend(rig, firmware):
        await asyncio.sleep(2)
        rig.attendant.press("p")
        await asyncio.sleep(0.3)
        steps = rig.loop.steps
        await asyncio.sleep(100)
        assert firmware.commanded == (0, 0) and rig.loop.steps == steps
        for key in "prs":
            rig.attendant.press(key)
            await asyncio.sleep(2.5)

    run, _ = tethered_run({}, attend)
    assert "paused; the trial runs again" in events(run) and "redo asked for" in events(run)
    assert (run.status().phase, run.latest().generation) == ("stopped", 1)
    assert [t.trace.steps[0] for t in run.robot_trials()] == [30] * 6


def test_prompt_waits_for_a_person_before_each_trial():
    async def attend(rig, firmware):
        for done in range(6):
            await asyncio.sleep(60)
            with khevo.Run("run") as run:
                assert len(list(run.robot_trials())) == done
            rig.attendant.press("\n")

    changes = {"task.reset": "prompt", "stop.generations": 1, "robot_retest_trials": 0}
    assert tethered_run(changes, attend)[0].latest().robot_seconds > 330


def test_the_cable_is_unwound():
    Path("spin.json").write_text(
        '{"left": {"bias": 0.5, "weights": [0,0,0,0,0,0,0,0]},'
        ' "right": {"bias": -0.5, "weights": [0,0,0,0,0,0,0,0]}}'
    )
    wound = []

    async def measure(rig, firmware):
        for _ in range(300):
            left, right = firmware.robot.pulses
            wound.append(abs(left - right) * 0.08 / 53 / math.tau)
            await asyncio.sleep(0.2)

    changes = {"start_from": "spin.json", "controller.symmetric": False, "stop.generations": 1}
    run, _ = tethered_run(changes | {"task.cable_turns": 4}, measure)
    assert "unwinding" in events(run)
    assert 4 < max(wound) < 4 + 3.5  # six trials of three turns each


def test_a_robot_that_only_echoes_its_speeds_earns_nothing_with_dead_motors():
    weights = '{"bias": 1, "weights": [0,0,0,0,0,0,0,0]}'
    Path("ahead.json").write_text(f'{{"left": {weights}, "right": {weights}}}')

    async def mend(rig, firmware):
        await asyncio.sleep(600)
        with khevo.Run("run") as run:
            rig.attendant.recorder.flush()
            assert not list(run.robot_trials())
        firmware.faults = Faults()

    changes = {"start_from": "ahead.json", "algorithm.step_size": 0.01, "stop.generations": 1}
    run, _ = tethered_run(ROBOTS["epuck"] | changes, mend, Faults(battery=0))
    assert "a wheel does not turn" in events(run) and run.status().phase == "finished"
