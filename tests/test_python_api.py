import contextlib
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis.extra import numpy as arrays

import khevo
import khevo.gym
import reference
from khevo.fastcore import Brain
from support import AVOIDER


def test_every_public_name_is_there():
    assert all(getattr(khevo, name).__name__ == name for name in khevo.__all__)


def test_an_outside_optimiser_gets_fresh_trials_unless_it_names_them():
    simulator = khevo.Simulator("salomon-constrained", {"task.steps": np.int64(100)}, seed=1)
    first, second = simulator.evaluate([AVOIDER]), simulator.evaluate([AVOIDER])
    assert first != second and first == simulator.evaluate([AVOIDER], generation=1)
    assert simulator.steps == 300 and simulator.evaluate(np.empty((0, 9))).shape == (0,)


@pytest.mark.parametrize("name", ["corridor", "phototaxis"])
@given(
    arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=9))
    | arrays.arrays(arrays.floating_dtypes(), (3, 18)).map(lambda a: a[::-1, ::2])
)
def test_no_array_can_crash_the_interpreter(name, genomes):
    changes = {"controller.name": "leaky", "controller.hidden": 1} if name == "phototaxis" else {}
    simulator = khevo.Simulator(name, changes)
    if genomes.shape == (3, 9) and changes:
        genomes = np.tile(genomes, 2)
    with contextlib.suppress(khevo.InputError):
        assert np.isfinite(simulator.evaluate(genomes)).all()


def test_evolve_runs_on_a_port(robot):
    changes = {"task.steps": 2, "stop.generations": 1, "robot_retest_trials": 1}
    run = khevo.evolve("salomon-constrained", changes, port=robot.port)
    assert run.retests()[-1].port == robot.port and not robot.driving


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("Corridor", {}),
        ("Corridor", {"task.ambient": True, "arena.name": "lamp"}),
        ("Phototaxis", {}),
    ],
)
def test_gymnasium_accepts_the_environments(name, changes):
    with warnings.catch_warnings(action="error"):
        check_env(
            gymnasium.make(f"khevo/{name}-v0", changes=changes, render_mode="rgb_array").unwrapped
        )


def play(name, think, steps):
    """The return and the length of each trial that 70 robots finish."""
    envs = gymnasium.make_vec(name, num_envs=70)
    seen, _ = envs.reset(seed=1)
    totals, lengths, trials, ended = np.zeros(70), np.zeros(70), [], np.zeros(70, bool)
    for _ in range(steps):
        seen, rewards, at_goal, out_of_time, _ = envs.step([think(row) for row in seen])
        assert seen in envs.observation_space and not rewards[ended].any()
        totals, lengths = (totals + rewards) * ~ended, (lengths + 1) * ~ended
        ended = at_goal | out_of_time
        trials += zip(totals[ended], lengths[ended], at_goal[ended], strict=True)
    with pytest.raises(ValueError, match="shape"):
        envs.step(np.zeros((3, 2)))
    return np.array(trials)


def test_the_vector_corridor_pays_what_the_batch_pays():
    simulator = khevo.Simulator("salomon-constrained", seed=1)
    brain = Brain(
        simulator.experiment.network,
        simulator.experiment.build_controller().express(np.array(AVOIDER)),
    )
    trials = play("khevo/Corridor-v0", brain.think, 2 * 241)
    assert trials[:, 1].tolist() == [240] * 140
    assert trials[:, 0].mean() == pytest.approx(simulator.retest(AVOIDER, 1000).mean, rel=0.08)


def test_the_vector_phototaxis_pays_at_the_end():
    weights = [-2.43, -0.53, -1.44, -1.72, 1.14, -0.04, 0.98, 2.49, 0.56, 1.57, 1.42, -1.53]
    network = khevo.Simulator("phototaxis", {"controller.name": "three-layer"}).experiment.network
    fitness, lengths, at_goal = play(
        "khevo/Phototaxis-v0", reference.Brain(network, weights).think, 310
    ).T
    assert 0.2 < at_goal.mean() < 0.9
    assert (fitness[at_goal == 1] > 0.7).all() and (fitness[at_goal == 0] < 0.43).all()
    assert (lengths[at_goal == 0] == 301).all()
