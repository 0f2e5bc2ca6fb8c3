"""Controllers that users write in NumPy."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import khevo
from khevo.fastcore import Brain, derive_key
from khevo.host.base import given
from khevo.host.tasks.driving.simulation import noise_key
from khevo.host.tether import Attendant, Rig, TetheredEvaluator
from khevo.host.tether.simulated import make_firmware
from khevo.sim.virtual_time import run_in_virtual_time
from support import cabled, json_lines

SOURCE = """
import numpy as np
import khevo

class Net(khevo.Policy):
    genes = 8 * 9 + 2 * 9

    def __init__(self, genomes):
        self.hidden = genomes[:, :72].reshape(-1, 8, 9)
        self.wheels = genomes[:, 72:].reshape(-1, 2, 9)
        self.before = 0

    def act(self, inputs):
        mixed, self.before = inputs - self.before / 2, inputs
        units = np.tanh(self.hidden[..., 0] + np.einsum("rui,ri->ru", self.hidden[..., 1:], mixed))
        return np.tanh(self.wheels[..., 0] + np.einsum("rwu,ru->rw", self.wheels[..., 1:], units))
"""
SHORT = {"stop.generations": 3, "task.steps": 60, "retest_trials": 5}


@pytest.fixture
def Net(in_an_empty_folder):
    Path("net.py").write_text(SOURCE)
    return runpy.run_path("net.py")["Net"]


def in_a_new_process():
    given._given.clear()


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("corridor", {"task.trials": 3}),
        ("corridor", {"task.reset": "recover", "task.trials": 2}),
        ("lamp", {"task.steps": 30}),
        ("kheperax", {"task.steps": 80}),
        ("t-maze", {"task.trials": 3}),
        ("homing", {"task.trials": 2}),
        ("clustering", {"task.trials": 3, "task.steps": 40}),
        ("phototaxis", {"task.trials": 3, "task.steps": 80}),
    ],
)
def test_a_policy_that_thinks_as_a_network_gets_the_networks_bits(name, changes):
    ours = khevo.Simulator(name, changes, seed=1)
    network = ours.experiment.network
    genomes = np.random.default_rng(1).normal(0.2, 1, (7, ours.layout.size))
    weights = np.array([ours.controller(genome).weights for genome in genomes])

    class Wrapped(khevo.Policy):
        genes = network.weight_count

        def __init__(self, genomes):
            self.brains = [Brain(network, row) for row in genomes]

        def act(self, inputs):
            return [brain.think(row) for brain, row in zip(self.brains, inputs, strict=True)]

    theirs = khevo.Simulator(name, changes, seed=1, policy=Wrapped)
    np.testing.assert_equal(theirs.measure(weights, 2), ours.measure(genomes, 2))
    assert theirs.traces(weights, 2) == ours.traces(genomes, 2)
    assert theirs.retest(weights[0], 3) == ours.retest(genomes[0], 3)
    assert theirs.steps == ours.steps > 0


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_wire_in_lock_step_gives_a_policy_the_batchs_fitness(Net, seed):
    simulator = khevo.Simulator("salomon-constrained", seed=1, policy=Net)
    genomes = np.random.default_rng(seed).normal(0.1, 0.4, (1024, Net.genes)).astype(np.float32)
    e, key = simulator.experiment, derive_key(noise_key(1, 1, 0), 0)
    firmware = make_firmware(e)

    async def trial():
        async with cabled(firmware) as (robot, cable):
            firmware.advance_to(cable.time_ms)
            firmware.robot.place(e.simulation().layout(1, 1, 0).pose, key)
            evaluator = TetheredEvaluator(Rig(robot, e, Attendant(print)), e)
            return await evaluator.trial((1, 0, 0), genomes[0])

    fitness = simulator.evaluate(genomes, generation=1)[0]
    assert run_in_virtual_time(trial()).fitness == fitness != 0


def test_a_policy_learns_the_corridor(Net):
    changes = {"algorithm.name": "cma", "algorithm.population": 32, "stop.generations": 40}
    assert khevo.evolve("salomon-constrained", changes, seed=1, policy=Net).retests()[-1].mean > 40


def test_a_run_needs_its_policy_again_and_takes_no_other(cli, Net):
    whole = khevo.evolve("corridor", SHORT | {"stop.generations": 5}, seed=1, policy=Net)
    khevo.evolve("corridor", SHORT, seed=1, policy=Net, out="run").close()
    in_a_new_process()
    Path("other.py").write_text(SOURCE.replace("self.before / 2", "self.before / 3"))
    for command in ["resume", "run", "--generations", 5], ["score", "run"], ["replay", "run"]:
        assert "policy=Net in Python" in cli(*command, status=2).err
        assert "does not act as" in cli(*command, "--policy", "other.py:Net", status=2).err
        cli(*command, "--policy", "net.py:Net")
        in_a_new_process()
    assert list(khevo.Run("run").history()) == list(whole.history())
    assert khevo.score("run", trials=5, policy=Net) == whole.retests()[-1]


def test_a_policys_run_can_be_looked_at_without_its_code(cli, Net):
    cli("evolve", "--policy", "net.py:Net", "--generations", 3, "--out", "run")
    in_a_new_process()
    assert "Re-tested" in cli("show", "run").out and "Re-tested" in khevo.Run("run")._repr_html_()
    assert "--policy" in cli("report", "run", "--out", "bare").err
    assert "json" in cli("export", "run", "--format", "c", status=2).err
    cli("export", "run", "--format", "json", "--out", "genes.json")
    genes = np.float32(json.loads(Path("genes.json").read_text())["genes"])
    np.testing.assert_array_equal(genes, khevo.Run("run").champion)
    scores = (cli("score", f, "--policy", "net.py:Net", "--json") for f in ("run", "genes.json"))
    assert json_lines(next(scores).out) == json_lines(next(scores).out)
    cli("report", "run", "--out", "full", "--policy", "net.py:Net")
    assert list(Path("full").glob("champion.*")) and not list(Path("bare").glob("champion.*"))


def test_a_new_run_can_start_from_a_policys_champion(Net):
    first = khevo.evolve("corridor", SHORT, policy=Net)
    second = khevo.Simulator("corridor", {"start_from": first}, policy=Net)
    np.testing.assert_array_equal(second.layout.start, first.champion)
    with pytest.raises(khevo.InputError, match="policy of 8 inputs"):
        khevo.evolve("corridor", {"start_from": first})


def test_a_policy_evolves_and_drives_on_a_port(robot, Net):
    changes = {"task.steps": 2, "stop.generations": 1, "robot_retest_trials": 0}
    changes |= {"algorithm.name": "cma", "algorithm.population": 4}
    run = khevo.evolve("salomon-constrained", changes, policy=Net, port=robot.port)
    assert run.table("trials")["individual"].tolist() == [1, 2, 3, 4]
    assert khevo.replay(run, port=robot.port).trace.steps == [2] and not robot.driving


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        ("inputs[:, :3]", r"returned shape \(16, 3\)"),
        ("inputs[:, :2].squeeze()", r"returned shape \(2,\)"),
        ("inputs[:, :2] * np.nan", "returned nan"),
        ("inputs @ np.ones((5, 2))", r"raised ValueError.*\(line 6\), given inputs \(16, 8\)"),
        ("inputs[:, :2] - inputs.mean()", "alone than among others"),
        ("np.random.random((len(inputs), 2))", "no random numbers"),
    ],
)
def test_a_faulty_policy_is_refused_before_anything_is_written(returned, words):
    Path("bad.py").write_text(
        "import khevo\nimport numpy as np\nclass Bad(khevo.Policy):\n    genes = 1\n"
        f"    def act(self, inputs):\n        return {returned}\n"
    )
    with pytest.raises(khevo.InputError, match=words):
        khevo.evolve(policy="bad.py:Bad", out="run")
    assert not Path("run").exists()


def test_a_policys_biases_take_the_smaller_steps(capfd):
    class Plain(khevo.Policy):
        genes, initial_range = 3, (0, 0)

        def act(self, inputs):
            return self.genomes[:, :2]

    class Marked(Plain):
        biases = (1,)

    def first_steps(policy):
        changes = {"algorithm.population": 400, "stop.generations": 1, "task.first_steps": 2}
        with khevo.evolve("corridor", changes, seed=1, policy=policy) as run:
            return run.state()["population"].std(axis=0), capfd.readouterr().err

    steps, said = first_steps(Marked)
    assert steps == pytest.approx([1, 0.2, 1], rel=0.2) and "biases" not in said
    steps, said = first_steps(Plain)
    assert steps == pytest.approx([1, 1, 1], rel=0.2) and "`biases`" in said
    Marked.biases = (3,)
    with pytest.raises(khevo.InputError, match="places in its genome"):
        first_steps(Marked)
