"""What release 0.1.0 wrote and computed. Nothing in released/0.1.0 may ever be changed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import khevo
from released import cases
from support import ROOT, json_lines

RELEASE = ROOT / "tests/released/0.1.0"
FITNESS, SAID = (json.loads((RELEASE / f"{name}.json").read_text()) for name in ("fitness", "said"))
RUNS = [name for name in SAID if name.endswith(".khevo")]
# These pass through NumPy's exp or BLAS in double precision, which round by the processor.
INEXACT = "step_size", "diversity", "laps", "step_noise"


@pytest.fixture(autouse=True)
def released_files(in_an_empty_folder):
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)


def assert_holds(now, then):
    """Later releases may say more, but nothing else."""
    for key, value in then.items():
        inexact = value is not None and key in INEXACT
        assert now.get(key) == (pytest.approx(value, rel=1e-5) if inexact else value), key


@pytest.mark.parametrize("task", [*cases.KHEPERA_TASKS, *cases.OTHER_TASKS])
def test_fixed_weights_score_the_same_bits(task):
    names = [name for name in FITNESS if name.split()[0] == task]
    assert len(names) >= len(cases.CONTROLLERS)
    for name in names:
        assert cases.scores(cases.CASES[name]) == FITNESS[name], name


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole_and_looking_leaves_it_unchanged(cli, name):
    then = SAID[name]
    history = json_lines(cli("show", name, "--json").out)
    assert [row["best"] for row in history] == then["best"]
    assert_holds(history[-1], then["last"])
    assert_holds(json.loads(cli("score", name, "--json", "--trials", 10).out), then["score"])
    with khevo.Run(name) as run:
        assert run.champion.tolist() == then["champion"]
        retest = run.retests()[-1]
        assert_holds({key: getattr(retest, key, None) for key in then["retest"]}, then["retest"])
    for command in (["show"], ["watch"], ["replay"], ["export", "--format", "csv"]):
        cli(*command, name)
    assert Path(name).read_bytes() == (RELEASE / name).read_bytes()


@pytest.mark.parametrize("name", [name for name in RUNS if "left_wheel_at_17" in SAID[name]])
def test_an_earlier_champion_is_worked_out_again(cli, name, request):
    with khevo.Run(name) as run:
        if run.experiment.algorithm.name == "cma" and run.versions[0]["numpy"] != np.__version__:
            request.applymarker(pytest.mark.xfail(reason="CMA-ES rounds as NumPy's BLAS does"))
    exported = json.loads(cli("export", name, "--format", "json", "--generation", 17).out)
    assert exported["left"] == SAID[name]["left_wheel_at_17"]


@pytest.mark.parametrize("name", [name for name in RUNS if "resumed" in SAID[name]])
def test_a_run_resumes_as_the_release_resumed_it(cli, name):
    then = SAID[name]
    cli("resume", name, "--generations", then["resumed"]["generation"])
    history = json_lines(cli("show", name, "--json").out)
    assert [row["best"] for row in history[:-3]] == then["best"]
    assert_holds(history[-1], then["resumed"])


def recorded_trials(run):
    return [
        [
            *(t.generation, t.individual, t.trial, t.fitness, t.robot_seconds),
            int(t.trace.steps[0]),
            *(float(t.trace[name].sum()) for name in ("proximity", "speed", "command")),
        ]
        for t in run.robot_trials()
    ]


def test_a_tethered_run_keeps_its_trials_and_goes_on(cli, robot):
    then = SAID["tethered.khevo"]["trials"]
    with khevo.Run("tethered.khevo") as run:
        assert recorded_trials(run) == then
    rows = cli("export", "tethered.khevo", "--format", "traces").out.splitlines()
    assert len(rows) == 1 + sum(trial[5] for trial in then)
    cli("replay", "tethered.khevo", "--recorded")
    more = {"stop.generations": 3, "robot_retest_trials": 0}
    with khevo.resume("tethered.khevo", more, port=robot.port) as run:
        now = recorded_trials(run)
    assert now[: len(then)] == then and [trial[0] for trial in now[len(then) :]] == [3] * 4


@pytest.mark.parametrize("name", ["corridor.json", "phototaxis.json"])
def test_a_controller_file_scores_the_same(cli, name):
    assert_holds(json.loads(cli("score", name, "--json", "--trials", 10).out), SAID[name]["score"])


def test_a_calibrated_profile_gives_the_same_bits():
    assert cases.scores({"robot.profile": "profile.toml"}) == SAID["profile.toml"]["scores"]


@pytest.mark.parametrize("source", ["small.study", "small.toml"])
def test_a_study_opens_unchanged_and_takes_more_seeds(cli, source):
    def check(said, then):
        for row, old_row in zip(json_lines(said.out), SAID["small.study"][then], strict=True):
            assert_holds(row, old_row)

    check(cli("show", "small.study", "--json"), "summary")
    cli("extract", "small.study", "--condition", 3, "--out", "one.khevo")
    cli("resume", "one.khevo", "--generations", 5)
    assert Path("small.study").read_bytes() == (RELEASE / "small.study").read_bytes()
    check(cli("study", source, "--seeds", 3, "--json", "--threads", 1), "with_3_seeds")
