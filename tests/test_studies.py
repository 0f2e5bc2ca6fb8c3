import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import khevo
from khevo import extract, study
from khevo.host.tether.simulated import make_firmware
from support import (
    ROOT,
    RobotOnPty,
    Terminal,
    experiment,
    json_lines,
    peek,
    run_khevo,
    started,
    wait_until,
)

STUDY = """
experiment = "salomon-constrained"
seeds = 6
budgets.generations = [2, 10]
vary.algorithm.name = ["es", "ga"]
vary.algorithm.population = [6, 12]
"""
LOGGING_FITNESS = """
import os, time
def fitness(trace):
    if len(trace.steps) == 7:  # the re-test, so once in each run
        with open({log!r}, "a") as file:
            print(os.getpid(), file=file)
        time.sleep(0.05)
    return trace.step_fitness.sum(axis=1)
"""


def results(path):
    with khevo.Study(path) as study:
        numbers = range(len(study.plan.conditions))
        return [
            {k: np.nan_to_num(v).tolist() for k, v in study.measures(n).items()} for n in numbers
        ]


def done(path):
    return peek(khevo.Study, path, khevo.Study.done_count) or 0


@pytest.fixture
def slow_study():
    Path("mine.py").write_text(LOGGING_FITNESS.format(log=str(Path("log").absolute())))
    Path("s.toml").write_text(
        STUDY + 'set = { task.fitness = "mine.py:fitness", retest_trials = 7 }'
    )
    return lambda: len(Path("log").read_text().split())


def test_a_study_holds_the_runs_that_evolve_would_make(cli):
    Path("s.toml").write_text(STUDY)
    lines = json_lines(run_khevo("study", "s.toml", "--json").stdout)
    assert [(line["condition"], line["runs"]) for line in lines] == [
        (n // 2, 6) for n in range(2, 10)
    ]
    assert json_lines(cli("show", "s.study", "--json").out) == lines
    assert "khevo extract" in cli("score", "s.study", status=2).err

    cli("extract", "s.study", "--condition", "ga, population 12", "--seed", 5, "--out", "one")
    changes = {"algorithm.name": "ga", "algorithm.population": 12, "stop.generations": 10}
    alone = khevo.evolve("salomon-constrained", changes, seed=5)
    assert khevo.Run("one").retests() == alone.retests()
    further = [khevo.resume(path, {"stop.generations": 15}) for path in ("one", alone.path)]
    assert further[0].latest() == further[1].latest()


def test_killing_or_extending_a_study_redoes_only_the_runs_in_flight(slow_study):
    with started("study", "s.toml", "--threads", 2, "--seeds", 8) as process:
        wait_until(lambda: done("s.study") >= 8)
        process.kill()
    workers = set(map(int, Path("log").read_text().split()))
    wait_until(lambda: not any(is_alive(worker) for worker in workers))
    saved, began = done("s.study"), slow_study()
    assert saved < 32
    run_khevo("study", "s.study", "--seeds", 10)
    assert slow_study() - began == 2 * (40 - saved)  # a re-test at each of two budgets
    run_khevo("study", "s.toml", "--seeds", 10, "--out", "whole")
    assert results("s.study") == results("whole")
    Path("s.toml").write_text(STUDY)
    assert "other settings" in run_khevo("study", "s.toml", status=2).stderr


def is_alive(process):
    stat = Path(f"/proc/{process}/stat")
    return stat.exists() and " Z " not in stat.read_text()


@pytest.mark.parametrize("fault", ["1 / 0", "__import__('os')._exit(1)"])
def test_a_failing_run_is_reported_and_does_not_sink_the_rest(fault):
    code = f"def fitness(t):\n    return {fault} if len(t.steps) == 12 else t.steps"
    Path("mine.py").write_text(code)
    Path("s.toml").write_text(STUDY.replace('"es", ', "") + 'set.task.fitness = "mine.py:fitness"')
    said = run_khevo("study", "s.toml", "--seeds", 2, status=1)
    assert (
        "2 runs failed, such as seed 1 of ga, population 12" in said.stderr and done("s.study") == 2
    )


def test_a_study_runs_on_one_port(cli, robot):
    short = "seeds = 2\nset = { task.steps = 2, robot_retest_trials = 1, algorithm.population = 3 }"
    Path("s.toml").write_text(
        f'experiment = "salomon-constrained"\nbudgets.generations = [1]\n{short}'
    )
    run_khevo("study", "s.toml", "--port", robot.port)
    [columns] = results("s.study")
    assert columns["stored"] == [
        khevo.Run(f"s-runs/1-{seed}.khevo").latest().best for seed in (1, 2)
    ]
    [line] = json_lines(cli("show", "s.study", "--json").out)
    assert line["estimated"] == ["contacts", "clean", "total_contacts"]
    assert "contacts (estimated)" in cli("show", "s.study").out
    assert extract("s.study").retests()[0].estimated == ["contacts", "clean"]
    assert "on a port" in run_khevo("study", "s.toml", status=2).stderr


def test_on_a_port_a_mended_function_must_give_the_recorded_trials_their_scores(robot):
    changes = {"task.steps": 2, "robot_retest_trials": 0, "algorithm.population": 3}
    table = OWN | {"experiment": "salomon-constrained", "budgets.generations": [1]}
    code = "import os\ndef f(t):\n    {}\n    return {} * t.steps"
    Path("mine.py").write_text(code.format("assert not os.path.exists('study-runs/1-2.khevo')", 1))
    with pytest.raises(khevo.KhevoError, match="AssertionError"):
        study(table, changes, port=robot.port)
    Path("mine.py").write_text(code.format("pass", 2))
    with pytest.raises(khevo.InputError, match="other scores"):
        study(table, changes, port=robot.port)
    Path("mine.py").write_text(code.format("pass", 1))
    assert study(table, changes, port=robot.port).measures(0)["stored"].tolist() == [2, 2]


def test_a_study_on_a_port_takes_that_robots_profile_unless_it_names_one():
    changes = {"task.steps": 1, "robot_retest_trials": 0, "algorithm.population": 3}
    table = {"experiment": "salomon-constrained", "seeds": 1, "budgets.generations": [1]}
    with RobotOnPty(make_firmware(experiment({"robot.profile": "epuck"})), 115200) as served:
        with pytest.raises(khevo.InputError, match="another kind of robot"):
            study(table, changes | {"robot.profile": "paper"}, port=served.port)
        assert not Path("study.study").exists()
        with study(table, changes, port=served.port) as finished:
            assert finished.done_count() == 1
            assert finished.plan.conditions[0].experiment.robot.profile == "epuck"


def test_a_new_measure_reaches_every_view_of_a_study(cli):
    measures = "{'fitness': t.steps, 'dash': t.speed.max(axis=(1, 2)), 'runs': t.steps}"
    Path("mine.py").write_text(f"def f(t):\n    return {measures}")
    changes = {"task.fitness": "mine.py:f", "task.steps": 30, "stop.generations": 3}
    table = {"experiment": "salomon-constrained", "seeds": 3, "set": changes}
    with study(table, out="s.study", threads=1) as done:
        columns = done.measures(0)
    alone = [khevo.evolve("salomon-constrained", changes, seed=seed) for seed in (1, 2, 3)]
    for name in ("dash", "contacts", "clean"):
        assert columns[name].tolist() == [run.retests()[0].measures[name] for run in alone]
    assert columns["total_contacts"].tolist() == [run.latest().contacts for run in alone]
    [line] = json_lines(cli("show", "s.study", "--json").out)
    assert line["dash"] == np.median(columns["dash"]) and "estimated" not in line
    assert (line["runs"], line["mean_runs"], line["success"]) == (3, 30, None)
    header = cli("show", "s.study").out.splitlines()[0].split()
    assert {"dash", "contacts", "clean"} <= set(header) and "success" not in header
    taken = extract("s.study", seed=2)
    assert (taken.retests(), taken.code_digest) == (alone[1].retests(), alone[1].code_digest)


def test_the_table_keeps_to_one_line_a_row_in_80_columns():
    Path("s.toml").write_text(STUDY)
    study("s.toml", seeds=1, threads=1).close()
    with Terminal("show", "s.study") as terminal:
        assert terminal.finish() == 0
        header, *lines = terminal.text.splitlines()
    assert {"generations", "re-tested", "contacts", "clean"} <= set(header.split())
    assert [line.split()[0] for line in lines[:8]] == list("11223344")
    assert "adds" in lines[9]


def test_a_study_of_format_1_is_converted_by_its_next_writer(cli):
    Path("old.study").write_bytes((ROOT / "tests/released/0.1.0/small.study").read_bytes())

    def rows(sql):
        with closing(sqlite3.connect("old.study")) as connection:
            return connection.execute(sql).fetchall()

    kept = "condition, seed, budget, stored, retested, low, high, step_noise, weights"
    then = rows(f"SELECT {kept} FROM results ORDER BY rowid")
    laps = rows("SELECT laps FROM results WHERE condition = 0 ORDER BY seed, budget")
    with khevo.Study("old.study") as watcher:
        assert watcher.measures(0)["laps"].tolist() == [each for (each,) in laps]
        assert rows("PRAGMA user_version") == [(1,)]
        lines = json_lines(cli("study", "old.study", "--seeds", 3, "--json").out)
        columns = watcher.measures(0)
    assert rows("PRAGMA user_version") == [(2,)]
    assert rows(f"SELECT {kept} FROM results ORDER BY rowid")[: len(then)] == then
    assert columns["laps"].tolist()[:4] == [each for (each,) in laps]
    # Only the new seed counted its contacts, and it does not speak for all three.
    assert np.isnan(columns["contacts"]).tolist() == [True] * 4 + [False] * 2
    assert "contacts" not in lines[0]


def test_a_script_needs_no_main_guard_and_its_prints_stay_out_of_the_pipes():
    Path("mine.py").write_text("def f(t):\n    print('noise')\n    return t.steps")
    Path("script.py").write_text(
        "import khevo\nprint('once')\n"
        "table = {'seeds': 2, 'budgets.generations': [1], 'set.task.fitness': 'mine.py:f'}\n"
        "print(khevo.study(table).done_count())"
    )
    ran = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["once", "2"] and "noise" in ran.stderr


def test_ctrl_c_while_the_workers_start_is_one_message(slow_study):
    def workers():
        tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
        return [int(child) for task in tasks for child in task.read_text().split()]

    with started("study", "s.toml", "--threads", 2, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: Path("s.study").exists() and len(workers()) >= 2)
        children = workers()
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        said = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in said and "goes on" in said
    assert not any(map(is_alive, children))


def test_fewer_seeds_take_effect_or_are_refused(cli):
    Path("s.toml").write_text("seeds = 3\nbudgets.generations = [1]")
    cli("study", "s.toml", "--threads", 1)
    assert "has reached seed 3" in cli("study", "s.toml", "--seeds", 2, status=2).err


SCORED = "import scale\ndef f(t):\n    return scale.FACTOR * t.step_fitness.sum(axis=1)\n"
OWN = {"seeds": 2, "budgets.generations": [2], "set.task.fitness": "mine.py:f"}


@pytest.mark.parametrize(("file", "old", "new"), [("mine", "sum", "max"), ("scale", "1", "9")])
def test_results_of_edited_code_are_not_mixed(file, old, new):
    Path("mine.py").write_text(SCORED)
    Path("scale.py").write_text("FACTOR = 1")
    study(OWN, threads=1)
    before, text = Path("study.study").read_bytes(), Path(f"{file}.py").read_text()
    Path(f"{file}.py").write_text(text.replace(old, new))
    for source in (OWN, "study.study"):
        with pytest.raises(khevo.InputError, match="not the code that scored"):
            study(source, seeds=3)
    assert Path("study.study").read_bytes() == before
    Path(f"{file}.py").write_text(text + "  # as it was")
    assert study(OWN, seeds=3, threads=1).done_count() == 3


def test_an_edit_during_a_study_stops_it():
    Path("scale.py").write_text("FACTOR = 1")
    edit = "def f(t):\n    open('scale.py', 'w').write('FACTOR = 9')\n"
    Path("mine.py").write_text(SCORED.replace("def f(t):\n", edit))
    with pytest.raises(khevo.InputError, match="finds other code"):
        study(OWN, threads=1)
    assert done("study.study") <= 1


def test_a_function_that_failed_may_be_mended_but_not_changed():
    table = OWN | {"vary.algorithm.population": [6, 8]}
    Path("scale.py").write_text("FACTOR = 1")
    Path("mine.py").write_text(SCORED.replace("):\n", "):\n    assert len(t.steps) != 8\n"))
    with pytest.raises(khevo.KhevoError, match="2 runs failed"):
        study(table, threads=1)
    Path("mine.py").write_text(SCORED.replace("return", "return 2 *"))
    with pytest.raises(khevo.InputError, match="other scores"):
        study(table)
    Path("mine.py").write_text(SCORED)
    assert study(table, threads=1).done_count() == 4
