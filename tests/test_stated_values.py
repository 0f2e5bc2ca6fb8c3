"""Figures that the docs state, against values worked out without khevo."""

from dataclasses import asdict

import numpy as np
import pytest
from scipy import stats

import khevo
from khevo.host.base.streams import RETEST_GENERATION
from khevo.host.tasks import Order, summarise
from support import experiment


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6, 7, 10, 30, 1000])
def test_a_retests_interval_is_students(count):
    scores = np.random.default_rng(count).normal(50, 9, count)
    retest = summarise({"fitness": scores})
    low, high = stats.t.interval(0.95, count - 1, scale=stats.sem(scores))
    assert (retest.low - scores.mean(), retest.high - scores.mean()) == pytest.approx(
        (low, high), rel=2e-3
    )


@pytest.mark.parametrize("count", [3, 5, 10, 100])
def test_the_interval_covers_a_hit_or_miss_champion_or_is_called_rough(count):
    with khevo.evolve("phototaxis", {"stop.generations": 5}, seed=1) as run:
        order = Order(run.champion[None], 0, (), False)
        groups = run.experiment.simulation().trial_groups(RETEST_GENERATION, 4000)
    scores = np.concatenate([group.run(order).measures["fitness"][0] for group in groups])
    samples = np.random.default_rng(0).choice(scores, (2000, count))
    retests = [summarise({"fitness": sample}) for sample in samples]
    covered = np.mean([retest.low <= scores.mean() <= retest.high for retest in retests])
    assert (0.92 < covered < 0.97) != retests[0].rough


@pytest.mark.parametrize("heading_deg", [0, 100, -135])
def test_ambient_light_follows_its_formula(heading_deg):
    lamps = np.array([[300, 100, 214], [-150, 400, 500]])
    arena = {"walls": [], "lights": lamps.tolist(), "start": [0, 0, heading_deg]}
    still = {"task.steps": 1, "task.ambient": True, "robot.noise_floor": 0}
    fixed = {"start_spread_mm": 0, "start_spread_deg": 0}
    simulator = khevo.Simulator("salomon-constrained", still | {"arena": arena | fixed})
    axes = np.radians(np.add(simulator.experiment.robot.direction_deg, heading_deg))
    off_axis = axes[:, None] - np.arctan2(lamps[:, 1], lamps[:, 0])
    light = (lamps[:, 2] / np.hypot(*lamps.T[:2])) ** 1.5 * np.cos(off_axis).clip(0)
    read = simulator.trace(np.zeros(simulator.layout.size)).ambient[0, 0]
    np.testing.assert_allclose(read, 500 / (1 + light.sum(axis=1)), atol=0.51)
    assert np.ptp(read) > 100


@pytest.mark.parametrize("spread", [1, 2])
def test_spread_draws_each_part_over_its_stated_range(spread):
    stock = experiment().robot
    drawn = [asdict(stock.sibling(key, spread)) for key in range(300)]
    for name, reach in {"direction_deg": 4, "saturation_mm": 3}.items():
        offsets = np.array([robot[name] for robot in drawn]) - getattr(stock, name)
        assert stats.kstest(offsets.ravel() / (spread * reach), "uniform", (-1, 2)).pvalue > 0.001
    shares = {"decay_per_mm": 0.15, "cone_power": 0.25, "lag_ms": 0.25, "motor_gain": 0.02}
    for name, share in shares.items():
        logs = np.log(np.array([robot[name] for robot in drawn]) / getattr(stock, name))
        assert stats.kstest(logs.ravel() / (spread * share), "uniform", (-1, 2)).pvalue > 0.001


@pytest.mark.parametrize("spread", [0, 1, 3])
def test_spread_reaches_the_wheels_of_each_generations_robot(spread):
    """With both told the same, a robot bends by the difference of its motors' gains."""
    arena = {"walls": [], "start": [0, 0, 0], "start_spread_mm": 0, "start_spread_deg": 0}
    robot = {"spread": spread, "motor_gain": [1, 1], "lag_ms": 0, "delay_ms": 0}
    e = experiment({"arena": arena, "robot": robot, "task.steps": 10, "task.top_speed": 10})
    ahead, simulation = e.build_controller().express(np.eye(1, 9)), e.simulation()
    ends = [simulation.evaluate(ahead, n, ["end_y_mm"]).measures["end_y_mm"] for n in range(1, 401)]
    way_mm, gain_deviation = 9 * 8, 0.02 * spread / np.sqrt(3)  # the last pose precedes a move
    expected_mm = way_mm**2 / (2 * e.robot.wheel_base_mm) * np.sqrt(2) * gain_deviation
    assert np.std(ends) == pytest.approx(expected_mm, rel=0.1, abs=1e-3)
