from pathlib import Path

import numpy as np
import pytest

import khevo
from khevo.host.runs.session import begin
from khevo.host.tether import Attendant, Rig, TetheredEvaluator
from khevo.host.tether.simulated import make_firmware
from khevo.sim.virtual_time import run_in_virtual_time
from support import cabled, experiment

EQUATION_3 = """
import numpy as np
def fitness(trace):
    left, right = np.moveaxis(trace.speed, 2, 0) / 40
    room = 1 - trace.proximity.max(axis=2) / 1023
    return ((left + right) / 2 * (1 - np.sqrt(abs(left - right))) * room).sum(axis=1)
"""
MINE = {"task.fitness": "mine.py:fitness"}


def test_a_numpy_fitness_scores_the_same_offline_and_on_the_wire():
    Path("mine.py").write_text(EQUATION_3)
    genomes = np.random.default_rng(1).normal(0.1, 0.4, (300, 9))
    ours, theirs = (
        khevo.Simulator("salomon-constrained", c, seed=1).evaluate(genomes) for c in ({}, MINE)
    )
    np.testing.assert_allclose(theirs, ours, atol=1e-3)

    session = begin(experiment(MINE), port="socket://test")

    async def trial():
        async with cabled(make_firmware(session.experiment)) as (robot, _):
            rig = Rig(robot, session.experiment, Attendant(print))
            evaluator = TetheredEvaluator(rig, session.experiment, session.simulation.user_fitness)
            return await evaluator.trial((1, 0, 0), np.full(18, 0.2, np.float32))

    result = run_in_virtual_time(trial())
    assert (
        result.fitness == pytest.approx(result.trace.step_fitness.sum(), abs=1e-3)
        and result.fitness > 1
    )


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("1 / 0", "raised ZeroDivisionError: division by zero (line 7)"),
        ("np.full(len(trace.steps), np.nan)", "returned nan"),
        ("1.0", "returned shape ()"),
    ],
)
def test_a_failing_function_is_named_and_the_run_resumes_once_it_is_mended(cli, fault, words):
    failing = f"    calls.append(1)\n    if len(calls) > 5:\n        return {fault}\n    left,"
    Path("mine.py").write_text(
        EQUATION_3.replace("    left,", failing).replace("def ", "calls = []\ndef ")
    )
    evolve = "evolve", "salomon-constrained", "--seed", 1, "--set", "task.fitness=mine.py:fitness"
    said = cli(*evolve, "--out", "run", status=1)
    assert "mine.py:fitness" in said.err and words in said.err and "Loading the fitness" in said.err
    Path("mine.py").write_text(EQUATION_3)
    cli("resume", "run")
    cli(*evolve, "--out", "whole")
    assert list(khevo.Run("run").history()) == list(khevo.Run("whole").history())


def test_looking_at_a_run_never_runs_its_code(cli):
    Path("mine.py").write_text(EQUATION_3)
    khevo.evolve("salomon-constrained", MINE, out="run")
    Path("mine.py").write_text("open('ran', 'w').close()\n" + EQUATION_3)
    for words in (
        ["show"],
        ["watch"],
        ["replay"],
        ["report"],
        ["export", "--format", "json", "--out", "c.json"],
    ):
        cli(words[0], "run", *words[1:])
    cli("replay", "c.json")
    assert "nearest that was kept" in cli("replay", "run", "--generation", 17, status=2).err
    assert not Path("ran").exists()
    assert "mine.py" in cli("score", "run").err and Path("ran").exists()


def test_a_pose_based_fitness_is_refused_on_a_port(cli):
    Path("mine.py").write_text("def fitness(trace):\n    return trace.pose[:, -1, 0]")
    said = cli("evolve", "--set", "task.fitness=mine.py:fitness", "--port", "nowhere", status=2)
    assert "only offline" in said.err


@pytest.mark.parametrize("profile", ["paper", "epuck"])
def test_the_lamp_example_pays_any_robot_a_share_of_each_step(profile):
    simulator = khevo.Simulator("lamp", {"robot.profile": profile}, seed=1)
    fitness = simulator.evaluate(np.random.default_rng(1).normal(0, 1, (50, simulator.layout.size)))
    assert fitness.min() > -1 and 1 < fitness.max() < simulator.experiment.task.steps


def test_the_lamp_example_finds_its_lamp():
    run = khevo.evolve("lamp", seed=1)
    simulator = khevo.Simulator("lamp", {"controller.symmetric": False}, seed=1)
    ends = np.array(
        [simulator.trace(run.champion, trial).pose[0, -1, :2] for trial in range(1, 21)]
    )
    assert np.median(np.hypot(*(ends - (620, 420)).T)) < 100
