"""Evolution on a twin, for a robot that shows only its protocol."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from robots_apart import hidden_robot

import khevo
from khevo.host.calibration.twin import check_twin, rehearse, shortlisted
from khevo.sim.firmware import firmware_for
from khevo.sim.robot import Robot
from support import experiment, run_khevo, settings

SMALL = {"stop.generations": 3, "task.steps": 30}


# The floors are 85% of what the benchmark's direct optimisation finds on these two robots.
@pytest.mark.parametrize(("kind", "least"), [("khepera2", 100), ("both", 100)])
def test_two_minutes_give_a_fast_clean_driver(kind, least):
    stock, hidden = hidden_robot(kind, 1)
    truth = replace(experiment(), robot=hidden)
    robot = Robot(truth.arena, hidden)
    told = experiment({"robot.profile": stock, "robot.spread": 1}, "twin")
    evolution = rehearse(firmware_for(robot), told)
    assert evolution.experiment.robot.floor == pytest.approx(hidden.floor, abs=4)
    assert evolution.latest.robot_seconds < 120 and robot.contacts <= 2
    retest = truth.simulation().retest(evolution.champion, 200)
    assert retest.mean > least and retest.clean >= 0.95


@pytest.mark.parametrize(
    "change",
    [
        {"task.reset": "teleport"},
        {"stop.robot_minutes": 2},
        {"task.teleport_seconds": 3},
        {"task.prompt_seconds": 3},
        {"robot.slip": 1},
    ],
    ids=str,
)
def test_a_key_that_would_do_nothing_is_refused(change):
    with pytest.raises(khevo.InputError, match=next(iter(change))):
        check_twin(experiment(change, "twin"))


def test_time_already_spent_and_further_arenas_are_taken_in():
    plain = experiment(SMALL, "twin")
    wider = experiment(SMALL | {"spent_seconds": 7, "more_arenas": [{"name": "maze"}]}, "twin")
    first, second = (shortlisted(e, e.robot, 30) for e in (plain, wider))
    assert (first.spent_seconds, second.spent_seconds) == (30, 37)
    assert first.algorithm.genomes != second.algorithm.genomes


def test_nothing_of_the_built_in_score_shapes_a_users():
    Path("push.py").write_text("def score(trace):\n    return trace.proximity.sum(axis=(1, 2))\n")
    told = experiment({"task.fitness": "push.py:score", "stop.generations": 10}, "twin")
    tethered = shortlisted(told, told.robot, 0, told.load_fitness())
    assert not tethered.task.reward
    for genome in tethered.algorithm.genomes:  # it pays to lie against a wall
        weights = told.build_controller().express(np.array(genome))
        assert experiment().simulation().retest(weights, 10).clean < 0.5


def test_the_twin_command_reports_the_gap(robot):
    short = settings(task__steps=5, stop__generations=2, robot_retest_trials=2)
    said = run_khevo("twin", "--port", robot.port, "--no-calibrate", "--out", "run", *short)
    assert "a gap of" in said.stderr
    assert [row.evaluations for row in khevo.Run("run").history()] == [3]
