"""The Gymnasium environments."""

import copy
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import khevo
import khevo.gym
import reference
from khevo.fastcore import Brain
from support import AVOIDER

NAMES = [name for name in gymnasium.registry if name.startswith("khevo/")]


def rivals_of(experiment):
    run = khevo.evolve(experiment, {"stop.generations": 1, "retest_trials": 0})
    khevo.export(run, "json", "rivals.json", team="rivals")
    return "rivals.json"


@pytest.mark.parametrize("name", NAMES)
def test_gymnasium_accepts_every_built_in_experiment(name):
    experiment = gymnasium.spec(name).kwargs["experiment"]
    changes = {"rivals.weights": rivals_of(experiment)} if experiment == "predator-prey" else {}
    env = gymnasium.make(name, changes=changes, render_mode="rgb_array").unwrapped
    with warnings.catch_warnings(action="error"):
        check_env(env)
    assert copy.deepcopy(env).observation_space == env.observation_space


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


def one_trial(env, think):
    (seen, _), rewards, ended = env.reset(seed=1), [], False
    while not ended:
        seen, reward, is_over, out_of_time, info = env.step(np.float32(think(seen)))
        rewards.append(reward)
        ended = is_over or out_of_time
    return np.array(rewards), is_over, info


@pytest.mark.parametrize("name", ["Kheperax", "Discrimination", "TMaze", "Homing"])
def test_a_trials_rewards_add_up_to_its_fitness(name):
    env = gymnasium.make(f"khevo/{name}-v0")
    rewards, is_over, measures = one_trial(env, lambda _: (0.9, 0.8))
    task = khevo.Simulator(env.spec.kwargs["experiment"]).experiment.task
    assert rewards.sum() == pytest.approx(task.score(measures), rel=1e-4, abs=1e-6)
    assert is_over == (len(rewards) < task.steps) == (name in ("Discrimination", "Homing"))
    assert rewards.any() or name == "Discrimination"


@pytest.mark.parametrize("name", ["aggregation", "clustering"])
def test_a_team_is_paid_what_its_own_trace_says(name):
    def gauci(trace):
        places = trace.pose[..., :2] if name == "aggregation" else trace.discs
        scatter = ((places - places.mean(axis=2, keepdims=True)) ** 2).sum(axis=(2, 3))
        return -np.average(scatter, axis=1, weights=np.arange(200) + 1) / diameter_mm**2

    def circle(seen):
        return np.where(seen[:, :1] > 0, (1, -1), (-0.7, -1))

    robot = khevo.Simulator(name).experiment.robot
    diameter_mm = robot.diameter_mm if name == "aggregation" else 100
    own, judged = (
        one_trial(gymnasium.make(f"khevo/{name.title()}-v0", changes=changes, fitness=f), circle)
        for changes, f in zip([{"task.steps": 200}] * 2, (None, gauci), strict=True)
    )
    assert own[0].sum() == pytest.approx(judged[0][-1], rel=5e-3) and own[0][1:].any()
    assert own[2]["success"] == 0


def test_kheperax_pays_exactly_what_its_batch_pays():
    simulator = khevo.Simulator("kheperax", seed=1)
    genome = np.random.default_rng(1).normal(0, 0.5, simulator.layout.size)
    think = Brain(simulator.experiment.network, simulator.controller(genome).weights).think
    rewards = one_trial(gymnasium.make("khevo/Kheperax-v0"), think)[0]
    assert rewards.sum() == pytest.approx(simulator.evaluate([genome])[0], rel=1e-5)


@pytest.mark.parametrize("name", ["Corridor", "Phototaxis"])
def test_a_users_function_pays_at_the_end(name):
    def commanded(trace):
        return {"fitness": (trace.command[..., 0] > 0).sum(axis=1), "length": trace.steps}

    envs = gymnasium.make_vec(f"khevo/{name}-v0", 2, fitness=commanded, max_episode_steps=5)
    envs.reset(seed=1)
    steps = [envs.step([(0.5, 0.5), (-0.5, 0.5)]) for _ in range(11)]
    assert [step[1].tolist() for step in steps] == [*[[0, 0]] * 4, [5, 0], *[[0, 0]] * 5, [5, 0]]
    assert steps[-1][4]["length"].tolist() == [5, 5] and steps[-1][4]["_length"].all()


def test_the_lamp_pays_what_its_batch_pays():
    rewards = one_trial(gymnasium.make("khevo/Lamp-v0"), lambda _: (0.2, 0.2))[0]
    simulator = khevo.Simulator("lamp", seed=1)
    straight = np.eye(simulator.layout.size)[0] * 0.2
    each = [simulator.experiment.load_fitness()(simulator.trace(straight, n)) for n in range(1, 41)]
    scores = [score["fitness"][0] for score in each]
    assert not rewards[:-1].any() and 0.9 * min(scores) < rewards[-1] < 1.1 * max(scores)


@pytest.mark.parametrize("limit", [10, 300])
def test_make_vec_takes_gymnasiums_usual_keywords(limit):
    envs = gymnasium.make_vec(
        "khevo/Corridor-v0", 2, render_mode="rgb_array", max_episode_steps=limit
    )
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(np.zeros((2, 2)))
    envs.reset(seed=1)
    out_of_time = [envs.step([(0.1, 0.1), (0, 0)])[3].all() for _ in range(limit)]
    assert out_of_time == [False] * (limit - 1) + [True]
    first, second = envs.render()
    assert first.shape == second.shape and (first != second).any()
    assert gymnasium.make_vec("khevo/Corridor-v0", 2, render_mode=None).render() is None


@pytest.mark.parametrize(
    "change",
    [
        {"task.stall_steps": 3},
        {"task.reset": "recover"},
        {"task.trials": 2},
        {"robot.spread": 1},
        {"controller.symmetric": False},
        {"seed": 1},
    ],
)
def test_a_setting_that_an_environment_would_ignore_is_refused(change):
    with pytest.raises(khevo.InputError, match=next(iter(change))):
        gymnasium.make("khevo/Corridor-v0", changes=change)


def test_a_vectors_limit_counts_every_body():
    with pytest.raises(
        khevo.InputError, match="with 25 bodies each, num_envs may be at most 40,000"
    ):
        gymnasium.make_vec("khevo/Clustering-v0", 40_001)
