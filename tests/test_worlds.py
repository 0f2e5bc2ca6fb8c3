"""What arenas hold and what robots sense, against plain geometry and against Kheperax."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import khevo
import reference
from khevo.sim.free_space import FreeSpace
from support import AVOIDER, experiment, run_khevo

BOX = [[0, 0], [600, 0], [600, 450], [0, 450], [0, 0]]
STILL = {"start_spread_mm": 0, "start_spread_deg": 0}
IDEAL = {"robot.motor_gain": [1, 1], "robot.lag_ms": 0, "robot.delay_ms": 0}


def simulator(changes, name="salomon-constrained"):
    return khevo.Simulator(name, changes, seed=1, threads=1)


def driving(sim, share):
    """A symmetric genome that drives straight, whatever it senses."""
    return [share] + [0] * (sim.layout.size - 1)


# From Kheperax 0.2 itself: x, y and heading after 1, 10 and 250 steps, and the fitness.
KHEPERAX_VECTORS = {
    1: (
        [[0.147509, 0.160952, 2.018013], [0.087891, 0.327016, 1.829227]],
        [0.012968, 0.441590, 2.752344],
        -0.165548,
    ),
    3: (
        [[0.151315, 0.162714, 1.364714], [0.225704, 0.219584, -0.354881]],
        [0.215845, 0.212425, -0.611786],
        -0.113095,
    ),
    65: (
        [[0.149063, 0.165635, 1.690482], [0.097209, 0.180819, -2.401428]],
        [0.382714, 0.283495, 2.766224],
        -0.055142,
    ),
}


@pytest.mark.parametrize("k", KHEPERAX_VECTORS)
def test_kheperaxs_test_vectors(k):
    early, last, fitness = KHEPERAX_VECTORS[k]
    theirs = 0.5 * np.sin(k * (np.arange(66) + 1.0) ** 2)  # in Flax's order
    hidden = np.c_[theirs[40:48], theirs[:40].reshape(5, 8).T]
    genome = np.r_[hidden.ravel(), np.c_[theirs[64:], theirs[48:64].reshape(8, 2).T].ravel()]
    trace = simulator({"task.steps": 251}, "kheperax").trace(genome)
    x, y, cos, sin = trace.pose[0, [1, 10, 250]].T
    poses = np.c_[x / 1000, y / 1000, np.arctan2(sin, cos)]
    np.testing.assert_allclose(poses[:2], early, atol=3e-6)
    np.testing.assert_allclose(poses[2], last, atol=5e-5)
    assert trace.ray[0, 0].tolist() == pytest.approx([141.4214, -1000, -1000])  # a wall's very end
    assert simulator({}, "kheperax").evaluate([genome])[0] == pytest.approx(fitness, abs=1e-6)


def test_skipping_a_frozen_robots_steps_changes_no_result():
    sim = simulator({}, "kheperax")
    genomes = np.random.default_rng(1).normal(0, 0.7, (300, 66))
    quick, quick_steps = sim.evaluate(genomes, 1), sim.steps
    stepped, trace = sim.measure(genomes, 1), sim.traces(genomes, 1)
    assert quick_steps < 300 * 250 * 0.8 and (trace.steps == 250).all()
    np.testing.assert_array_equal(quick, stepped["fitness"])
    np.testing.assert_allclose(quick, -((trace.command * 0.025) ** 2).sum(axis=(1, 2)), rtol=1e-5)
    np.testing.assert_array_equal(stepped["end_x_mm"], trace.pose[:, -1, 0])


def test_rays_meet_walls_and_cylinders_where_geometry_says():
    rays = {"kind": "ray", "direction_deg": [-70, 0, 160], "range_mm": 250}
    rays["position_mm"] = [[10, -5], [25, 0], [-20, 10]]
    changes = {"robot.sensors": [rays], "task.inputs": ["proximity", "ray"], "task.steps": 150}
    sim = simulator(changes | {"arena.name": "cylinders"})
    trace = sim.trace([*AVOIDER, 0, 0, 0])
    mounts = zip(rays["position_mm"], rays["direction_deg"], strict=True)
    expected = np.transpose(
        [
            [reference.ray(sim.experiment.arena, pose, place, deg, 250) for pose in trace.pose[0]]
            for place, deg in mounts
        ]
    )
    assert 0.2 < (expected < 250).mean() < 0.9
    np.testing.assert_allclose(trace.ray[0], expected, atol=0.05)


def test_bumpers_tell_the_side_and_bearings_the_goal():
    sensors = [
        {"kind": "bumper", "direction_deg": [0, 180]},
        {"kind": "bearing", "direction_deg": [0, 90]},
    ]
    arena = {"walls": [BOX], "start": [300, 225, 0], "goal": [300, 400, 20]} | STILL
    changes = {"robot.sensors": sensors, "task.inputs": ["bumper", "bearing"], "arena": arena}
    sim = simulator(changes | IDEAL | {"task.steps": 40})
    ahead, back = sim.trace(driving(sim, 0.5)), sim.trace(driving(sim, -0.5))
    assert ahead.bumper[0, [0, -1]].tolist() == [[0, 0], [1, 0]]
    assert back.bumper[0, -1].tolist() == [0, 1]
    np.testing.assert_array_equal(ahead.bumper[0, 1:, 0], ahead.contact[0, :-1])
    toward = (300, 400) - ahead.pose[0, :, :2]
    np.testing.assert_allclose(ahead.bearing[0], toward / np.hypot(*toward.T)[:, None], atol=1e-5)


def test_floor_sensors_read_zones_and_lines_the_later_on_top():
    arena = {"walls": [BOX], "start": [50, 200, 0]} | STILL
    arena["zones"] = [{"box": [100, 0, 300, 450], "shade": 0.5}, {"disc": [400, 200, 40]}]
    arena["lines"] = [{"points": [[200, 0], [200, 450]], "width_mm": 20, "shade": 0.25}]
    floor = {"kind": "floor", "position_mm": [[20, 0]], "black": 200}
    changes = {"arena": arena, "robot.sensors": [floor], "task.inputs": ["floor"]}
    sim = simulator(changes | IDEAL | {"task.steps": 260})
    trace = sim.trace(driving(sim, 0.05))
    at_mm, readings = trace.pose[0, :, 0] + 20, trace.floor[0, :, 0]
    for x_mm, expected in {80: 1000, 150: 600, 200: 400, 330: 1000, 400: 200, 460: 1000}.items():
        assert readings[np.abs(at_mm - x_mm).argmin()] == expected
    assert np.interp(360, at_mm, readings) == pytest.approx(600, abs=5)  # halfway over an edge


def test_a_battery_runs_down_unless_a_zone_charges_it():
    arena = {"walls": [BOX], "start": [100, 200, 0]} | STILL
    arena["zones"] = [{"disc": [250, 200, 30], "charges": True}]
    changes = {"arena": arena, "robot.sensors": [{"kind": "battery"}], "task.inputs": ["battery"]}
    sim = simulator(changes | IDEAL | {"task.battery_steps": 20, "task.steps": 40})
    standing, crossing = driving(sim, 0), driving(sim, 0.25)
    assert sim.trace(standing).battery[0, :, 0] * 20 == pytest.approx(np.arange(20, -1, -1))
    trace = sim.trace(crossing)
    on_charger = np.abs(trace.pose[0, :, 0] - 250) < 30
    assert (trace.battery[0, on_charger] == 1).all() and trace.battery[0, -1] < 0.3
    measures = sim.measure([standing, crossing])
    assert measures["success"].tolist() == [0, 1]
    assert measures["duration_s"] == pytest.approx([2.1, 4])
    earning = trace.battery[0, :, 0] < 1
    gains = trace.speed[0].mean(axis=1) / 40 * (1 - trace.proximity[0].max(axis=1) / 1023)
    assert sim.retest(crossing, 1).roaming == pytest.approx(gains[earning].sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("changes", "steps", "success", "goal_steps"),
    [
        ({}, 50, 0, 5),
        ({"task.end_at_goal": True}, 12, 1, 1),
        ({"task.end_on_contact": True}, 30, 0, 5),
        ({"arena.trap": [200, 200, 10]}, 7, 0, 0),
    ],
)
def test_goals_traps_and_contacts_end_trials(changes, steps, success, goal_steps):
    arena = {"walls": [BOX], "start": [100, 200, 0], "goal": [305, 200, 40]} | STILL
    sim = simulator({"arena": arena, "task.steps": 50} | IDEAL | changes)
    retest, trace = sim.retest(driving(sim, 0.5), 1), sim.trace(driving(sim, 0.5))  # 16 mm a step
    assert (trace.steps[0], retest.success, retest.goal_steps) == (steps, success, goal_steps)
    assert retest.goal_distance_mm == pytest.approx(abs(trace.pose[0, -1, 0] - 305), abs=1e-3)
    assert retest.distance_mm == pytest.approx(trace.pose[0, -1, 0] - 100, abs=1e-2)


def test_a_reward_weighs_measures_and_an_unknown_one_is_named():
    sim = simulator({"task.reward": {"laps": 10, "contacts": -2, "salomon": 0.5}})
    measures = sim.measure(np.random.default_rng(0).normal(AVOIDER, 0.3, (20, 9)))
    expected = 10 * measures["laps"] - 2 * measures["contacts"] + 0.5 * measures["salomon"]
    assert measures["contacts"].any() and measures["fitness"] == pytest.approx(expected)
    with pytest.raises(khevo.InputError, match="Did you mean 'laps'"):
        simulator({"task.reward.lapse": 1})


def test_starts_are_drawn_all_over_the_free_space_that_the_robot_can_reach():
    sim = simulator({"arena.start_region": [0, 0, 600, 450], "task.trials": 400, "task.steps": 1})
    x, y = sim.traces([AVOIDER]).start[:, :2].T
    assert min(sim.experiment.arena.distance_mm(*place) for place in zip(x, y, strict=True)) > 27.5
    assert not ((abs(x - 300) < 160) & (abs(y - 225) < 85)).any()  # inside the island
    assert np.histogram2d(x, y, 2)[0].min() > 70
    assert FreeSpace(sim.experiment.arena, 27.5, (300, 70)).enclosed
    assert not FreeSpace(sim.experiment.arena, 27.5, (300, -70)).enclosed


def test_a_region_with_no_room_is_refused():
    with pytest.raises(khevo.InputError, match="start_region has next to no free space"):
        simulator({"arena.start_region": [200, 200, 400, 250]}).evaluate([AVOIDER])


def test_a_drawn_cylinder_is_sensed_and_met_as_a_fixed_one_would_be():
    changes = {
        "task.steps": 300,
        "task.end_on_contact": False,
        "controller": {"name": "braitenberg"},
    }
    sim = simulator(changes | {"robot.noise_floor": 0, "robot.noise_peak": 0}, "discrimination")
    near, spots = 0, set()
    for trial in range(1, 9):
        trace = sim.trace(AVOIDER, trial)
        [[x, y, radius]] = trace.cylinders[0].tolist()
        assert (x, y, 100) == tuple(trace.goal[0]) and 100 <= x <= 300 and 100 <= y <= 200
        fixed = experiment({"arena.cylinders": [[x, y, radius]]}, "discrimination").arena
        poses = trace.pose[0, ::5]
        expected = [reference.proximity(fixed, sim.experiment.robot, pose) for pose in poses]
        np.testing.assert_allclose(trace.proximity[0, ::5], expected, rtol=0.01, atol=0.6)
        gaps_mm = np.hypot(*(trace.pose[0, :, :2] - (x, y)).T) - radius - 27.5
        assert gaps_mm.min() > 0
        near, spots = near + (gaps_mm < 30).sum(), spots | {(x, y)}
    assert near > 20 and len(spots) == 8


def test_variants_take_turns_and_a_cue_cannot_be_kept_without_memory():
    sim = simulator({"controller": {"name": "three-layer", "hidden": 4}}, "t-maze")
    trace = sim.traces(np.random.default_rng(0).normal(0, 3, (1, sim.layout.size)))
    assert trace.variant.tolist() == [0, 1] * 4
    assert trace.goal[:2, 0].tolist() == [70, 530] and trace.lights[:2, 0, 0].tolist() == [150, 450]
    assert trace.ambient[0, :10, 0].max() < 300 < trace.ambient[1, :10, 0].min()
    assert (trace.pose[:, 10] == trace.start).all()  # held until the light is out
    assert trace.ambient[:, 10][trace.running[:, 10]].min() > 485


def test_the_period_sets_how_far_a_step_goes_and_what_it_costs():
    changes = {"arena": {"walls": [], "start": [0, 0, 0]} | STILL, "task.steps": 11}
    with khevo.evolve("salomon-constrained", changes | {"task.period_ms": 380}, seed=1) as run:
        assert run.latest().robot_seconds == pytest.approx(180 * (11 * 0.38 + 1.5))
    sim = simulator(changes | IDEAL | {"task.period_ms": 380})
    assert sim.trace(driving(sim, 0.25)).pose[0, 10, 0] == pytest.approx(80 * 3.8)


CORNERS = [[80, 0], [58, 55], [-30, 55], [-30, -55], [58, -55]]
BOXY = {"robot.diameter_mm": 160, "robot.outline_mm": CORNERS, "robot.wheel_base_mm": 94}


@pytest.mark.parametrize(("heading_deg", "share", "gap_mm"), [(0, 0.2, 80), (180, -0.2, 30)])
def test_a_body_stops_where_its_outline_meets_the_wall(heading_deg, share, gap_mm):
    arena = {"walls": [BOX], "start": [300, 225, heading_deg]} | STILL
    sim = simulator(BOXY | IDEAL | {"arena": arena, "task.steps": 60})
    assert sim.trace(driving(sim, share)).pose[0, -1, 0] == pytest.approx(600 - gap_mm, abs=0.2)


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_no_controller_takes_an_outline_into_the_walls_of_a_room(seed):
    arena = {"walls": [BOX], "start": [300, 225, 0], "start_spread_deg": 180}
    sim = simulator(BOXY | {"arena": arena, "controller.symmetric": False, "task.top_speed": 20})
    x, y, cos, sin = sim.traces(np.random.default_rng(seed).normal(0.2, 0.6, (16, 18))).pose.T
    for ahead, left in CORNERS:
        corner_x, corner_y = x + ahead * cos - left * sin, y + ahead * sin + left * cos
        assert abs(corner_x - 300).max() < 300.1 and abs(corner_y - 225).max() < 225.1


def test_a_placed_sensor_measures_its_gap_from_where_it_is():
    quiet = {"robot.noise_floor": 0, "robot.noise_peak": 0, "task.steps": 1}
    arena = {"walls": [BOX], "start": [600 - 27.5 - 25, 225, 0]} | STILL
    rim = simulator(quiet | {"arena": arena}).trace(AVOIDER).proximity[0, 0, 2]
    placed = simulator(quiet | {"arena": arena, "robot.position_mm": [[17.5, 0]] * 8})
    assert placed.trace(AVOIDER).proximity[0, 0, 2] / rim == pytest.approx(np.exp(-0.95), rel=0.02)


def test_no_two_sensors_share_their_noise():
    ring = {"direction_deg": list(range(0, 360, 30)), "floor": [100] * 12}
    ring |= {"saturation_mm": [10] * 12, "decay_per_mm": [0.1] * 12, "cone_power": [7] * 12}
    changes = {"robot": ring, "arena": {"walls": [], "start": [0, 0, 0]}, "task.ambient": True}
    sim = simulator(changes | {"task.steps": 4000})
    trace = sim.trace(driving(sim, 0))
    correlations = np.corrcoef(np.c_[trace.proximity[0], trace.ambient[0]].T)
    assert abs(correlations[np.triu_indices(24, 1)]).max() < 0.07


@pytest.mark.parametrize("name", ["kheperax", "discrimination", "t-maze", "homing"])
def test_a_task_that_needs_poses_is_refused_on_a_port_with_the_reason(cli, robot, name):
    said = cli("evolve", name, "--port", robot.port, status=2).err
    assert ("only offline" in said or "on a port" in said) and not list(Path().glob("*.khevo"))


@pytest.mark.parametrize("name", ["kheperax", "discrimination", "t-maze", "homing"])
def test_the_standard_tasks_give_the_same_bits_on_every_build(name):
    words = "evolve", name, "--seed", 2, "--generations", 2, "--json"
    words += "--set", "algorithm.population=40"
    scalar = run_khevo(*words, "--threads", 1, env={"KHEVO_SIMD": "scalar"}).stdout
    assert len(scalar.splitlines()) == 2 and run_khevo(*words, "--threads", 2).stdout == scalar


@pytest.mark.parametrize("text", ["{}", "[arena]\n{}"], ids=["bare", "table"])
def test_one_arena_file_serves_both_commands(cli, text):
    Path("room.toml").write_text(text.format(f"walls = [{BOX}]\nstart = [100, 100, 0]\n"))
    assert "600 by 450 mm, 4 walls" in cli("arena", "room.toml").out
    assert experiment({"arena.name": "room.toml"}).arena.start == (100, 100, 0)


def test_naming_a_profile_keeps_what_it_does_not_give():
    assert experiment({"robot.profile": "khepera2"}, "twin").robot.spread > 0
    assert len(experiment({"robot.profile": "khepera2"}, "homing").robot.sensors) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_set_options_loses_no_key(cli, order):
    changes = ["arena.start_spread_deg=3", "arena.name=box", "robot.lag_ms=50"]
    changes += ["robot.profile=khepera2", "stop.generations=5", "stop.evaluations=90"]
    Path("e.toml").write_text(cli("init", *(f"--set={each}" for each in changes[::order])).out)
    e = experiment(name="e.toml")
    assert (e.arena.start_spread_deg, e.robot.lag_ms, e.robot.diameter_mm) == (3, 50, 70)
    assert (e.stop.generations, e.stop.evaluations, e.arena.name) == (5, 90, "box")


def test_more_starts_than_anyone_lists_are_refused():
    with pytest.raises(khevo.InputError, match="10,001 ways to begin"):
        experiment({"arena.more_starts": [[300, 70, 180]] * 10_000})
