import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reference
from khevo import Simulator
from khevo.fastcore import Brain
from khevo.sim import World, kernels, pose_from_degrees
from khevo.sim.robot import Robot
from support import AVOIDER, CONTROLLERS, experiment

QUIET = {"robot.noise_floor": 0, "robot.noise_peak": 0}
OPEN_FLOOR = {"arena": {"name": "open", "walls": [], "start": [0, 0, 0]}}
ARENAS = ["corridor", "cylinders", "maze", "box"]


def trace_of(changes, genome=AVOIDER):
    simulator = Simulator("salomon-constrained", changes, seed=1)
    return simulator.experiment, simulator.trace(genome)


@pytest.mark.parametrize("arena", ARENAS[:3])
@pytest.mark.parametrize("profile", ["paper", "khepera1", "khepera2"])
def test_sensors_and_fitness_agree_with_numpy(arena, profile):
    e, trace = trace_of(QUIET | {"arena.name": arena, "robot.profile": profile, "task.steps": 120})
    expected = np.array([reference.proximity(e.arena, e.robot, pose) for pose in trace.pose[0]])
    assert expected.max() > 300
    np.testing.assert_allclose(trace.proximity[0], expected, rtol=0.01, atol=0.6)
    gains = [
        reference.step_fitness(*step)
        for step in zip(trace.speed[0], trace.proximity[0], strict=True)
    ]
    np.testing.assert_allclose(trace.step_fitness[0], gains, atol=1e-6)


@pytest.mark.parametrize("name", CONTROLLERS)
def test_networks_agree_with_numpy(name):
    network, rng = experiment(CONTROLLERS[name]).network, np.random.default_rng(1)
    weights = rng.normal(0, 0.7, network.weight_count).astype(np.float32)
    ours, theirs = Brain(network, weights), reference.Brain(network, weights)
    for inputs in rng.random((50, 8)) ** 4:
        np.testing.assert_allclose(ours.think(inputs), theirs.think(inputs), atol=2e-5)


def test_motion_agrees_with_fine_integration():
    e, commands = experiment(OPEN_FLOOR), np.random.default_rng(2).integers(10, 41, (12, 2))
    robot, poses = Robot(e.arena, e.robot), []
    for step, command in enumerate(commands):
        poses.append(robot.pose)
        robot.drive(command.tolist(), 100 * step + e.robot.delay_ms)
        robot.advance_to(100 * step + 100)
    expected, poses = reference.free_drive(e.robot, commands), np.array(poses)
    np.testing.assert_allclose(np.arctan2(poses[:, 3], poses[:, 2]), expected[:, 2], atol=2e-3)
    np.testing.assert_allclose(poses[:, :2], expected[:, :2], atol=2)  # one arc a step, in 220 mm


@pytest.mark.parametrize("speed", [-10.3, 0.5, 17.75])
def test_dithering_is_unbiased_in_both_directions(speed):
    _, trace = trace_of(OPEN_FLOOR | {"task.steps": 5000}, [speed / 40] + [0] * 8)
    assert set(trace.command.ravel()) == {np.floor(speed), np.ceil(speed)}
    assert trace.command.mean() == pytest.approx(speed, abs=0.02)


def test_noise_is_as_the_profile_says():
    changes = {"robot.floor": [100] * 8, "task.steps": 4000}
    _, far = trace_of(OPEN_FLOOR | changes, [0] * 9)
    assert far.proximity.std() == pytest.approx(3, rel=0.05)
    _, near = trace_of(
        changes | {"arena.start": [300, 45, -90], "arena.start_spread_mm": 0}, [0] * 9
    )
    level = near.proximity[0, :, 2].mean() - 100
    assert 200 < level < 800
    assert near.proximity[0, :, 2].std() == pytest.approx(3 + 32 * level / 1023, rel=0.05)
    assert abs(np.corrcoef(far.proximity[0].T)[np.triu_indices(8, 1)]).max() < 0.06


@pytest.mark.parametrize(("heading_deg", "slides"), [(-90, False), (-60, False), (-15, True)])
def test_a_wall_stalls_the_robot_unless_it_glances(heading_deg, slides):
    e = experiment({"arena.name": "box", "arena.start": [100, 30, heading_deg]})
    robot = Robot(e.arena, e.robot)
    robot.drive([19.8, 20.2], 0)  # evens out the motors' gains
    robot.advance_to(1000)
    assert (robot.pose[0] > 150) == slides
    assert max(robot.read("speed")) < (19 if slides else 2)
    robot.drive([-20, -20], 1000)
    robot.advance_to(1500)
    assert robot.pose[1] > 40


def test_nothing_is_sensed_through_a_wall():
    screen = {
        "name": "x",
        "walls": [[[30, -500], [30, 20]]],
        "start": [0, 0, 0],
        "start_spread_mm": 0,
    }
    behind = screen | {
        "walls": [*screen["walls"], [[31, -30], [35, -31]]],
        "cylinders": [[40, -20, 4]],
    }
    alone, hidden = (trace_of(QUIET | {"arena": a}, [0] * 9)[1] for a in (screen, behind))
    assert alone.proximity.max() > 0
    np.testing.assert_array_equal(alone.proximity, hidden.proximity)


SPEEDS = st.one_of(st.integers(-127, 127), st.sampled_from([-127, 127]))


@settings(max_examples=60)
@given(
    st.sampled_from(ARENAS),
    st.lists(st.tuples(SPEEDS, SPEEDS, st.integers(1, 8)), min_size=5, max_size=40),
    st.sampled_from([100, 37, 10]),
)
def test_no_commands_take_the_robot_through_a_wall(arena_name, commands, interval_ms):
    e, count = experiment({"arena.name": arena_name}), 24
    fleet = kernels.driving.Fleet(
        World(e.arena, e.robot, 127, 100), e.task.rules(e.robot).pack(), count
    )
    poses = [pose_from_degrees(*e.arena.start[:2], 15 * index) for index in range(count)]
    fleet.place(np.arange(count), np.float32(poses), np.arange(count, dtype=np.uint64))
    path, pose = [], e.task.channels(e.robot)["pose"]
    for left, right, steps in commands:
        for _ in range(steps):
            fleet.advance(np.tile(np.float32([left, right]), (count, 1)), interval_ms, 5)
            fleet.sense()
            path.append(fleet.state[pose][:2].T.astype(float))
    path = np.array(path)
    along = path[:-1] + np.linspace(0, 1, 6)[:, None, None, None] * (path[1:] - path[:-1])
    for x1, y1, x2, y2, radius in e.arena.surfaces:
        start, span = np.array([x1, y1]), np.array([x2 - x1, y2 - y1])
        share = ((along - start) @ span / max(span @ span, 1e-9)).clip(0, 1)
        distance = np.linalg.norm(start + share[..., None] * span - along, axis=-1)
        assert distance.min() >= radius + e.robot.radius_mm - 0.01


@pytest.mark.parametrize("arena", ARENAS)
def test_recovery_frees_a_robot_wherever_a_trial_left_it(arena):
    simulation = experiment({"arena.name": arena, "task.reset": "recover"}).simulation()
    rng = np.random.default_rng(0)
    weights = np.float32(rng.normal(0.2, 0.5, (200, 18)))
    outcome = simulation.evaluate(weights, 1)
    assert (outcome.robot_seconds - outcome.steps / 10) / 200 < 1.5


def test_stalled_trials_are_cut_short_and_charged_for_what_they_ran():
    simulator = Simulator("salomon-constrained", {"task.stall_steps": 5}, seed=1)
    simulator.evaluate(np.zeros((3, 9)))
    assert simulator.steps == 15
    assert simulator.trace([0] * 9).steps[0] == 240
