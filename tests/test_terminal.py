"""The views in a real terminal."""

import signal
from pathlib import Path

import pytest

import khevo
from support import Terminal, json_lines, peek, run_khevo, started, wait_until

ENDLESS = "--generations", 10**8, "--out", "run"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_live_view_follows_a_resize_and_restores_the_terminal(stop):
    with Terminal("evolve", "phototaxis", *ENDLESS) as terminal:
        terminal.expect("running", "Fitness", "Champion's trail", "Grid", "diversity", "left")
        terminal.resize(160, 50)
        wait_until(lambda: terminal.text.splitlines()[49].startswith("Ctrl-C"))
        assert terminal.text.splitlines()[48].endswith("╯")
        terminal.process.send_signal(stop)
        assert terminal.finish() == 128 + stop


def test_an_ascii_terminal_without_colour_gets_neither():
    khevo.evolve(out="run")
    with Terminal("watch", "run", env={"LC_ALL": "C", "NO_COLOR": "1"}) as terminal:
        terminal.expect("finished", "Re-tested fitness", "weights", "q quit")
        terminal.press("q")
        assert terminal.finish() == 0
        assert terminal.raw.isascii() and b"\\u" not in terminal.raw and b"[32m" not in terminal.raw


def test_watch_tells_the_states_apart(robot):
    with Terminal("evolve", "--port", robot.port, "--out", "run") as host:
        host.expect("Robot", "wheels", "period", "generation 1, trial")
        with Terminal("watch", "run") as watcher:
            watcher.expect("running", "wheels")
            host.press("p")
            watcher.expect("paused", "the motors are off")
            assert not robot.driving
            host.press("p")
            watcher.expect("running")
            answer, robot.firmware.answer = robot.firmware.answer, lambda *_: b""
            watcher.expect("waiting for the robot")
            robot.firmware.answer = answer
            watcher.expect("running")
            host.process.kill()
            host.process.wait()
            watcher.expect("dead")
            watcher.process.send_signal(signal.SIGINT)
            assert watcher.finish() == 130


def test_watch_in_a_pipe_follows_to_the_end():
    words = "evolve", "salomon-constrained", "--seed", 1, "--generations", 15_000
    with started(*words, "--out", "run"):
        wait_until(lambda: peek(khevo.Run, "run", lambda run: run.latest().generation))
        lines = json_lines(run_khevo("watch", "run", "--json").stdout)
    assert [line["generation"] for line in lines] == list(range(15_001 - len(lines), 15_001))


def test_replay_pauses_steps_and_changes_speed():
    khevo.evolve(out="run")
    with Terminal("replay", "run") as terminal:
        terminal.expect("Arena", "speed", "x1")
        terminal.press("+" * 6)
        terminal.expect("step 240/240, ended")
        terminal.press(",\x1b[D")
        terminal.expect("step 238/240, paused")
        terminal.press("q")
        assert terminal.finish() == 0


def test_a_study_shows_its_progress_to_both_terminals():
    Path("s.toml").write_text('seeds = 100_000\nvary.algorithm.name = ["es", "ga"]')
    with Terminal("study", "s.toml", "--threads", 1) as host:
        host.expect("/200,000 runs", "left", "Medians so far")
        with Terminal("watch", "s.study") as watcher:
            watcher.expect("running", "quartiles")
            host.process.send_signal(signal.SIGINT)
            assert host.finish() == 130
            watcher.expect("stopped")


def test_the_simulated_robot_and_the_probe_show_its_sensors():
    with Terminal("sim", "--link", "robot") as sim:
        sim.expect("Arena", "requests 0")
        with Terminal("probe", "--port", "robot") as probe:
            probe.expect("Proximity: larger is nearer")
            probe.process.send_signal(signal.SIGINT)
            assert probe.finish() == 130
        sim.process.send_signal(signal.SIGINT)
        assert sim.finish() == 130
