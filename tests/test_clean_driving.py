"""Contacts, slipping wheels, uneven sensors, and the default that copes with them."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from robots_apart import slipping, uneven, with_gains

import khevo
from khevo.host.experiments import Stop
from khevo.host.runs.evolution import Evolution
from khevo.sim.robot import Robot
from support import AVOIDER, experiment, json_lines

RECKLESS = [1, 0.2, 0.3, 0.5, -1.5, -1.2, -0.5, 0, 0]
STRAIGHT = [0.5] + [0] * 8
OPEN_FLOOR = {"arena": {"walls": [], "start": [0, 0, 0]}}


def test_contacts_are_the_moves_that_end_against_a_wall():
    sim = khevo.Simulator("salomon-constrained", seed=1)
    traces = [sim.trace(RECKLESS, trial) for trial in range(1, 6)]
    for trace in traces:
        gaps_mm = [sim.experiment.arena.distance_mm(*pose[:2]) - 27.5 for pose in trace.pose[0, 1:]]
        touching = trace.contact[0, :-1] > 0
        assert touching[np.less(gaps_mm, 0.099)].all()
        assert np.median(np.compress(touching, gaps_mm)) < 0.2
    begun = [(np.diff(trace.contact[0], prepend=0) > 0).sum() for trace in traces]
    retest = sim.retest(RECKLESS, 5)
    assert (retest.contacts, retest.clean) == (np.mean(begun), 0) and min(begun) > 3
    assert sim.retest([0] * 9, 5).clean == 1 and sim.retest(STRAIGHT, 5).contacts < 3


def test_the_papers_runs_show_their_contacts(cli):
    rows = json_lines(cli("evolve", "salomon-constrained", "--seed", 1, "--out", "r", "--json").out)
    so_far = [row["contacts"] for row in rows]
    assert so_far == sorted(so_far) and so_far[-1] > 100
    [score] = json_lines(cli("score", "r", "--json").out)
    assert score["contacts"] > 1 > score["clean"] and "estimated" not in score


@pytest.mark.parametrize("slip", [0, 0.5, 1])
def test_blocked_wheels_roll_on_by_their_slip(slip):
    changes = {"arena.name": "box", "arena.start": [300, 40, -90], "robot.motor_gain": [1, 1]}
    e = experiment(changes | {"robot.slip": slip})
    robot = Robot(e.arena, e.robot)
    robot.drive([20, 20], 0)
    robot.advance_to(1000)
    before = robot.pulses
    robot.advance_to(2000)
    assert robot.touching and robot.pose[1] == pytest.approx(27.6, abs=0.1)
    assert robot.read("speed") == pytest.approx([20 * slip] * 2, abs=1)
    assert np.subtract(robot.pulses, before) == pytest.approx([2000 * slip] * 2, abs=5)


def test_wheels_that_skid_lose_their_turn():
    def turned_rad(slip):
        e = experiment({"arena.name": "box", "arena.start": [300, 28, -90], "robot.slip": slip})
        robot = Robot(e.arena, e.robot)
        robot.drive([20, 18], 0)
        robot.advance_to(1000)
        return abs(np.arctan2(robot.pose[2], -robot.pose[3]))

    assert turned_rad(1) < 0.02 and turned_rad(0) > 0.3


def test_wheel_noise_is_uniform_and_the_wheels_own():
    changes = {"robot.speed_noise": 0.2, "robot.motor_gain": [1, 1], "robot.lag_ms": 0}
    changes |= OPEN_FLOOR | {"task.steps": 4000, "task.top_speed": 100}
    speeds = (
        khevo.Simulator("salomon-constrained", changes, seed=1).trace([1] + [0] * 8).speed[0, 1:]
    )
    assert speeds.mean() == pytest.approx(100, abs=0.5) and (speeds.min(), speeds.max()) == (
        80,
        120,
    )
    assert speeds.std() == pytest.approx(20 / 3**0.5, rel=0.03)
    assert abs(np.corrcoef(speeds.T)[0, 1]) < 0.05


def test_a_weak_sensor_levels_off_and_a_strong_one_is_clipped():
    gains = [1, 1, 0.5, 1.5, 1, 1, 1, 1]
    changes = {"arena.name": "box", "arena.start_spread_mm": 0, "arena.start_spread_deg": 0}
    changes |= {"robot.noise_floor": 0, "robot.noise_peak": 0, "robot.floor": [100] * 8}

    def front(gap_mm, more):
        start = {"arena.start": [300, 27.5 + gap_mm, -90], "task.steps": 1}
        sim = khevo.Simulator("salomon-constrained", changes | start | more)
        return sim.trace(AVOIDER).proximity[0, 0, 2:4] - 100

    uneven_pair = front(25, {"robot.sensor_gain": gains})
    assert uneven_pair == pytest.approx(front(25, {}) * (0.5, 1.5), abs=1.5)
    assert front(1, {"robot.sensor_gain": gains}).tolist() == [512, 923]


def test_spread_varies_the_new_parts_only_where_a_robot_has_them():
    plain = experiment().robot
    assert (plain.sibling(1, 3).slip, plain.sibling(1, 3).sensor_gain) == (0, ())
    rough = experiment({"robot": {"slip": 0.5, "speed_noise": 0.1, "sensor_gain": [1] * 8}}).robot
    siblings = [rough.sibling(key) for key in range(200)]
    for values, usual, share in (
        ([each.slip for each in siblings], 0.5, 0.25),
        ([each.speed_noise for each in siblings], 0.1, 0.25),
        ([each.sensor_gain[3] for each in siblings], 1, 0.1),
    ):
        assert np.ptp(np.log(np.divide(values, usual))) == pytest.approx(2 * share, rel=0.05)


@pytest.mark.parametrize("alter", [slipping, with_gains, uneven])
def test_the_guard_brakes_short_of_a_wall_that_a_controller_ignores(alter):
    e = experiment({"arena.name": "box", "task.first_steps": 100, "task.trials": 40}, "corridor")
    simulation = replace(e, robot=alter(e.robot, 1)).simulation()
    weights = e.build_controller().express(np.array([[0.35] + [0] * 8]))
    guarded = simulation.evaluate(weights, 2, ["braked"]).measures
    assert guarded["braked"] == 1 and guarded["contacts"] <= 0.15
    assert simulation.retest(weights[0], 40).clean == 0  # a re-test has no guard


def test_the_guard_stops_a_robot_that_backs_away_blind():
    sim = khevo.Simulator("corridor", {"arena.name": "box"}, seed=1)
    trace = sim.traces([[-0.25] + [0] * 8])  # 8 mm a step
    assert trace.steps[0] == 4 and not trace.command[0, 3].any()


@pytest.mark.parametrize("reset", ["teleport", "recover"])
@pytest.mark.parametrize("alterations", [(), (uneven, slipping)], ids=["paper", "rough"])
def test_the_default_learns_gently_to_drive_clean(reset, alterations):
    results = []
    for seed in range(201, 210):
        e = experiment({"task.reset": reset}, "corridor", seed)
        for alter in alterations:
            e = replace(e, robot=alter(e.robot, seed))
        simulation, evolution = e.simulation(), Evolution(e)
        evolution.evolve_offline(simulation, until=Stop(robot_minutes=20))
        retest = simulation.retest(evolution.champion, 40)
        results.append((retest.clean, retest.laps, retest.mean, evolution.latest.contacts))
    clean, laps, fitness, impacts = np.median(results, axis=0)
    least_laps, least_fitness = (1.5, 45) if alterations else (2.5, 90)
    assert clean >= 0.95 and impacts <= 30 and laps >= least_laps and fitness >= least_fitness


@pytest.mark.parametrize("name", ["corridor", "twin", "lamp"])
def test_nothing_of_the_built_in_score_shapes_a_users(name):
    Path("f.py").write_text("def cost(trace):\n    return -trace.running.sum(axis=1)\n")
    sim = khevo.Simulator(name, {"task.fitness": "f.py:cost"}, seed=1)
    genomes = np.random.default_rng(0).normal(0, 1, (30, sim.layout.size))
    assert set(sim.evaluate(genomes, 1)) == {-sim.experiment.task.steps_in(1)}
