"""A new task and a new robot work everywhere, with no change to khevo."""

import csv
import json
import os
import re
from pathlib import Path

import pytest
from beacon import FIVE_SENSORS, BeaconTask
from PIL import Image

import khevo
from khevo.host.tasks import Task, register
from support import Terminal, json_lines

TASKS = {  # each one's table, a measure that it gives, and that measure in words
    "beacon": ('name = "beacon"', "gap_mm", "gap mm"),
    "khepera": ("steps = 40", "contacts", "contacts"),
}


@pytest.fixture(params=TASKS)
def task(request, monkeypatch):
    """Writes new.toml, with the five sensors in a new task and then in a built-in one."""
    monkeypatch.setattr(Task, "REGISTRY", dict(Task.REGISTRY))
    register(BeaconTask)
    table, *measure = TASKS[request.param]
    Path("five.toml").write_text(FIVE_SENSORS)
    Path("new.toml").write_text(
        f'seed = 1\nretest_trials = 4\nrobot.profile = "five.toml"\nstop.generations = 12\n'
        f"[task]\n{table}"
    )
    return measure


@pytest.fixture
def run(task):
    return khevo.evolve("new.toml", out="run")


def in_a_terminal(*words):
    """Another process must register the task too."""
    Path("sitecustomize.py").write_text(
        "import beacon, khevo.host.tasks\nkhevo.host.tasks.register(beacon.BeaconTask)"
    )
    folders = [
        Path.cwd(),
        Path(__file__).parent,
        *os.environ.get("PYTHONPATH", "").split(os.pathsep),
    ]
    return Terminal(*words, env={"PYTHONPATH": os.pathsep.join(map(str, folders))})


def test_they_evolve_and_resume_to_the_same_bits(cli, task, run):
    history = list(run.history())
    assert history[-1].mean > history[0].mean
    cli("evolve", "new.toml", "--generations", 5, "--out", "halves")
    assert task[1] in cli("resume", "halves", "--generations", 12).out
    assert list(khevo.Run("halves").history()) == history
    assert task[0] in json.loads(cli("score", "run", "--trials", 4, "--json").out)


def test_they_appear_in_watch_and_replay(task, run):
    with in_a_terminal("watch", "run") as terminal:
        terminal.expect("finished", "Champion's trail", task[1], "bias", "right")
    with in_a_terminal("replay", "run") as terminal:
        terminal.expect("Arena", "ended")
        ring = re.findall(r"(\d) (?=[|^])|[|^] (\d)", terminal.text)
        assert sorted(left or right for left, right in ring) == list("01234")


def test_they_are_exported_and_animated(cli, run):
    cli("export", "run", "--format", "python", "--out", "brain.py")
    cli("export", "run", "--format", "json", "--out", "brain.json")
    assert len(json.loads(Path("brain.json").read_text())["left"]["weights"]) == 5
    cli("replay", "brain.json", "--gif", "it.gif")
    with Image.open("it.gif") as picture:
        assert picture.n_frames == run.experiment.task.steps
        assert picture.info["duration"] == run.experiment.terminals.period_ms


def test_they_appear_in_a_study_and_in_reports(cli, task, run):
    name, words = task
    Path("s.toml").write_text(
        'experiment = "new.toml"\nseeds = 3\nbudgets.generations = [2]\n'
        'vary.algorithm.name = ["es", "ga"]'
    )
    cli("study", "s.toml", "--threads", 1)
    assert all(name in row for row in json_lines(cli("show", "s.study", "--json").out))
    for file, table, figure in (("run", "retests", "measures"), ("s.study", "results", "boxes-1")):
        cli("report", file, "--out", table)
        assert words in Path(table, "index.html").read_text()
        assert words in Path(table, f"{figure}.svg").read_text()
        assert name in next(csv.reader(Path(table, f"{table}.csv").read_text().splitlines()))
