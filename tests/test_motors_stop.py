"""Real processes on a real pty. However the host ends, the robot is left standing."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import khevo
from bench import ROBOTS
from khevo.host.tether.simulated import make_firmware
from support import (
    RobotOnPty,
    experiment,
    json_lines,
    peek,
    run_khevo,
    settings,
    started,
    wait_until,
)

PROGRAM = """
import asyncio, os, sys, khevo
async def main():
    async with khevo.connect(sys.argv[1]) as robot:
        await robot.set_speeds(9, 9)
        await asyncio.to_thread(sys.stdin.read)
        {}
asyncio.run(main())
"""


@pytest.fixture(params=ROBOTS)
def any_robot(request):
    e = experiment(ROBOTS[request.param])
    with RobotOnPty(firmware := make_firmware(e), firmware.baud) as served:
        yield served


def always_driving(robot, steps=600):
    """No profile is named, so the robot gets its own."""
    neuron = {"bias": 0.2, "weights": [0] * robot.firmware.infrared_count}
    of_it = {"robot": {"profile": robot.firmware.robot.profile.profile}}
    Path("forward.json").write_text(
        json.dumps({"left": neuron, "right": neuron, "experiment": of_it})
    )
    changes = settings(start_from="forward.json", task__steps=steps)
    return "evolve", "salomon-constrained", "--port", robot.port, "--out", "run", *changes


def in_a_trial(robot):
    top_speed = robot.firmware.robot.profile.usual_top_speed
    wait_until(lambda: 0.19 < robot.firmware.commanded[0] / top_speed < 0.23)


def stays_stopped(robot):
    wait_until(lambda: not robot.driving, 20)
    time.sleep(0.4)
    return not robot.driving


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_to_the_whole_group_stops_the_motors(any_robot, name):
    number = getattr(signal, name)
    with started(*always_driving(any_robot)) as host:
        in_a_trial(any_robot)
        os.killpg(host.pid, number)
        assert host.wait() == (-number if name == "SIGKILL" else 128 + number)
        assert stays_stopped(any_robot)


@pytest.mark.parametrize("name", ["SIGTSTP", "SIGSTOP"])
def test_suspension_stops_the_motors_and_the_trial_runs_again(any_robot, name):
    with started(*always_driving(any_robot)) as host:
        in_a_trial(any_robot)
        host.send_signal(getattr(signal, name))
        assert stays_stopped(any_robot)
        host.send_signal(signal.SIGCONT)
        in_a_trial(any_robot)
        wait_until(lambda: "runs again" in str(peek(khevo.Run, "run", khevo.Run.events)))


@pytest.mark.parametrize("ending", ["pass", "1 / 0", "os._exit(3)", "os.abort()"])
def test_a_users_program_stops_the_motors_however_it_ends(any_robot, ending):
    words = "-c", PROGRAM.format(ending), any_robot.port
    with started(*words, program=sys.executable, stdin=subprocess.PIPE) as host:
        wait_until(lambda: any_robot.driving)
        host.stdin.close()
        host.wait()
        assert stays_stopped(any_robot)


def test_an_interrupted_run_goes_on_at_the_trial_where_it_stopped(robot):
    more = "--generations", 1, *settings(robot_retest_trials=1)
    with started(*always_driving(robot, steps=4), *more) as host:
        wait_until(lambda: len(peek(khevo.Run, "run", lambda r: list(r.robot_trials())) or ()) >= 2)
        host.send_signal(signal.SIGINT)
        host.wait()
    with khevo.Run("run") as run:
        before = [trial.trace.data.tolist() for trial in run.robot_trials()]
        [line] = json_lines(run_khevo("resume", "run", "--json").stdout)
        after = [trial.trace.data.tolist() for trial in run.robot_trials()]
    assert after[: len(before)] == before and len(after) == 7
    assert (line["generation"], line["evaluations"], line["steps"]) == (1, 6, 24)
    assert not robot.driving

    [score] = json_lines(
        run_khevo("score", "run", "--port", robot.port, "--trials", 2, "--json").stdout
    )
    assert score["trials"] == 2 and score["low"] <= score["mean"] <= score["high"]
    assert "The trial scored" in run_khevo("replay", "run", "--port", robot.port).stdout
    assert "as recorded" in run_khevo("replay", "run", "--recorded", 2).stdout
    assert len(run_khevo("export", "run", "--format", "traces").stdout.splitlines()) == 1 + 7 * 4
    run_khevo("report", "run")
    assert Path("run-report/traces.csv").exists()


def test_a_full_disk_is_waited_out_with_the_robot_stopped(robot):
    def trials():
        return peek(khevo.Run, "run", lambda run: list(run.robot_trials())) or []

    with started(*always_driving(robot, steps=5), stderr=subprocess.PIPE, text=True) as host:
        wait_until(trials)
        resource.prlimit(host.pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
        assert any("waiting: cannot write run" in line for line in host.stderr)
        assert stays_stopped(robot)
        count = len(trials())
        resource.prlimit(host.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_until(lambda: len(trials()) > count + 1)
    assert [trial.individual for trial in trials()[:3]] == [0, 1, 2]


def test_a_vanished_port_is_waited_for():
    words = "evolve", "--port", "robot", "--out", "run"
    with started("sim", "--link", "robot") as sim:
        wait_until(Path("robot").exists)
        with started(*words):
            wait_until(lambda: peek(khevo.Run, "run", lambda run: list(run.robot_trials())))
            sim.terminate()
            wait_until(lambda: peek(khevo.Run, "run", khevo.Run.status).phase == "waiting")
            count = peek(khevo.Run, "run", lambda run: len(list(run.robot_trials())))
            with started("sim", "--link", "robot"):
                wait_until(
                    lambda: peek(khevo.Run, "run", lambda r: len(list(r.robot_trials()))) > count
                )
