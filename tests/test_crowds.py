"""Several bodies in an arena. Co-evolution is in test_contests.py."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

import khevo
import reference
from khevo import InputError, Simulator
from khevo.host.tasks.driving.groups import largest_cluster
from khevo.sim.kernels import AVAILABLE

GAUCI = [-0.7, 1.7, -1, 0]  # the wheels go (-0.7, -1), or (1, -1) with a robot in sight
SKIN_MM = 0.01  # docs/crowds.md states it
SENSORS = [
    {"kind": "ray", "direction_deg": [-40, 0], "position_mm": [[5, -8], [0, 0]], "range_mm": 150},
    {
        "kind": "sight",
        "direction_deg": [0, 100],
        "targets": ["robot", "rival", "disc", "wall"],
        "range_mm": 300,
    },
    {
        "kind": "bearing",
        "direction_deg": [0, 90],
        "targets": ["robot", "rival", "disc"],
        "fading_mm": 200,
    },
]
INPUTS = ["proximity", "ray", "sight", "bearing"]


def box(side_mm, **more):
    corners = [[0, 0], [side_mm, 0], [side_mm, side_mm], [0, side_mm], [0, 0]]
    return {"walls": [corners], "start": [side_mm / 2, side_mm / 2, 45]} | more


def melee(**changes):
    """Two teams of unlike robots, and discs, with every sense."""
    task = {"robots": 3, "steps": 40, "trials": 2, "inputs": INPUTS, "reward": {"distance_mm": 1}}
    return {
        "task": task,
        "robot": {"sensors": SENSORS},
        "arena": box(420, discs={"count": 4, "radius_mm": 20}, start_spread_deg=180),
        "rivals": {
            "robots": 2,
            "robot": {"diameter_mm": 80},
            "weights": np.random.default_rng(1).normal(0.1, 0.3, 50).tolist(),
        },
        "controller": {"symmetric": False},
    } | changes


def simulator_of(changes, **options):
    return Simulator("salomon-constrained", changes, seed=1, **options)


def bodies_in(e, trace):
    """Places as (trials, steps, bodies, 2), and each body's radius and side."""
    parts = [(trace.pose, e.robot.radius_mm)]
    parts += [(trace["rival_pose"], e.rivals.robot.radius_mm)] if e.rivals else []
    parts += [(trace["discs"], e.arena.discs.radius_mm)] if e.arena.discs else []
    counts = [poses.shape[2] for poses, _ in parts]
    places = np.concatenate([poses[..., :2] for poses, _ in parts], axis=2).astype(float)
    return places, np.repeat([r for _, r in parts], counts), np.repeat(range(len(parts)), counts)


def least_gaps_mm(e, trace):
    """Between two bodies, all along their moves, and between a body and its box or cylinders."""
    places, radii, _ = bodies_in(e, trace)
    first, second = np.triu_indices(len(radii), 1)
    offsets = places[:, :, first] - places[:, :, second]
    before, moves = offsets[:, :-1], np.diff(offsets, axis=1)
    nearest = -(before * moves).sum(axis=-1) / np.square(moves).sum(axis=-1).clip(1e-12)
    apart = np.linalg.norm(before + nearest.clip(0, 1)[..., None] * moves, axis=-1)
    room = np.minimum(places, e.arena.bounds_mm[1] - places).min(axis=-1)
    for *centre, radius in e.arena.cylinders:
        room = np.minimum(room, np.linalg.norm(places - centre, axis=-1) - radius)
    return (apart - radii[first] - radii[second]).min(), (room - radii).min()


def test_gaucis_controller_turns_at_the_published_rates():
    trace = Simulator("aggregation", {"task.steps": 400}, seed=1).trace(GAUCI)
    place = trace.pose[0, ..., 0] + 1j * trace.pose[0, ..., 1].astype(float)
    heading = trace.pose[0, ..., 2] + 1j * trace.pose[0, ..., 3].astype(float)
    rad_s, moved_mm = np.angle(heading[1:] / heading[:-1]) * 10, np.abs(np.diff(place, axis=0))
    sees, free = trace["sight"][0, :-1, :, 0] == 1, trace.contact[0, :-1] == 0
    assert min((sees & free).sum(), (~sees & free).sum()) > 100
    np.testing.assert_allclose(rad_s[sees & free], -5.02, atol=0.005)
    np.testing.assert_allclose(rad_s[~sees & free], -0.75, atol=0.005)
    np.testing.assert_allclose(moved_mm[sees & free], 0, atol=0.001)
    circle_mm = moved_mm[~sees & free] / (2 * np.sin(-rad_s[~sees & free] / 20))
    np.testing.assert_allclose(circle_mm, 144.5, atol=0.2)


@pytest.mark.parametrize(("robots", "side_mm", "steps"), [(10, 3160, 1800), (100, 10_000, 6000)])
def test_gaucis_controller_gathers_robots(robots, side_mm, steps):
    """As many to a square metre in both."""
    changes = {"task.robots": robots, "arena.start_region": [0, 0, side_mm, side_mm]}
    start = Simulator("aggregation", changes | {"task.steps": 1}, seed=1).retest(GAUCI, 4)
    end = Simulator("aggregation", changes | {"task.steps": steps}, seed=1).retest(GAUCI, 4)
    assert start.cluster < 0.3 and end.cluster > 0.9
    assert end.dispersion < start.dispersion / 20


@settings(max_examples=30)
@given(
    diameters_mm=st.tuples(*[st.sampled_from([10, 55, 170, 500])] * 3),
    counts=st.tuples(st.integers(1, 8), st.integers(1, 4), st.integers(1, 8)),
    top_speeds=st.tuples(*[st.sampled_from([5, 40, 127])] * 2),
    period_ms=st.sampled_from([20, 100, 200]),
    seed=st.integers(0, 10**6),
)
def test_no_bodies_overlap(diameters_mm, counts, top_speeds, period_ms, seed):
    rng, side_mm = np.random.default_rng(seed), 1.8 * np.sqrt(np.square(diameters_mm) @ counts)
    side_mm += max(diameters_mm)
    discs = {"count": counts[2], "radius_mm": diameters_mm[2] / 2}
    post = [side_mm / 8, side_mm / 8, side_mm / 20]
    changes = {
        "task": {"robots": counts[0], "steps": 100, "trials": 2, "top_speed": top_speeds[0]},
        "task.period_ms": period_ms,
        "robot": {"diameter_mm": diameters_mm[0], "wheel_base_mm": 110},
        "arena": box(float(side_mm), discs=discs, cylinders=[list(map(float, post))]),
        "rivals": {
            "robots": counts[1],
            "top_speed": top_speeds[1],
            "robot": {"diameter_mm": diameters_mm[1]},
            "weights": [1, *rng.normal(0, 0.5, 8).tolist(), 1, *rng.normal(0, 0.5, 8).tolist()],
        },
    }
    simulator, genomes = simulator_of(changes), rng.normal(0, 1, (8, 9))
    genomes[:4, 0] = 2  # these mostly drive flat out
    assert min(least_gaps_mm(simulator.experiment, simulator.traces(genomes))) > -SKIN_MM


def test_a_jam_of_robots_and_discs_in_a_corner_holds():
    discs = {"count": 25, "radius_mm": 15, "region": [300, 300, 600, 600]}
    arena = box(600, start=[100, 100, 45], start_region=[0, 0, 400, 400], discs=discs)
    changes = {"task": {"robots": 20, "steps": 300, "top_speed": 127}, "arena": arena}
    simulator = simulator_of(changes)
    trace = simulator.traces([[1] + [0] * 8])
    between_mm, from_walls_mm = least_gaps_mm(simulator.experiment, trace)
    assert -SKIN_MM < between_mm < 0.3 and -SKIN_MM < from_walls_mm < 0.3
    assert (trace["discs"][0, -1] > 520).all(axis=-1).sum() >= 3


def test_a_robot_pushes_a_disc_until_a_wall_stops_both():
    discs = {"count": 1, "radius_mm": 20, "region": [200, 200, 200, 200]}
    arena = box(400, start=[100, 200, 0], start_spread_mm=0, start_spread_deg=0, discs=discs)
    changes = {"robot.motor_gain": [1, 1], "task.steps": 30, "arena": arena}
    trace = simulator_of(changes).trace([1] + [0] * 8)
    assert trace["discs"][0, -1, 0] == pytest.approx([380, 200], abs=0.5)
    assert trace.pose[0, -1, 0, :2] == pytest.approx([380 - 20 - 27.5, 200], abs=1)


def duel(rival_start, rival_speed, *walls):
    """Both drive straight ahead, the first robot from the left at speed 40."""
    arena = box(600, start=[100, 300, 0], start_spread_mm=0, start_spread_deg=0)
    arena["walls"] += walls
    rivals = {"start": rival_start, "top_speed": rival_speed, "weights": 2 * ([1] + [0] * 8)}
    changes = {"task.steps": 40, "robot.motor_gain": [1, 1], "arena": arena, "rivals": rivals}
    return simulator_of(changes).retest([1] + [0] * 8, 1)


@pytest.mark.parametrize("pusher_is_rival", [False, True])
def test_a_slow_robot_is_not_shoved_into_a_wall(pusher_is_rival):
    """It senses next to nothing, and is pushed many times as far as it can drive."""
    speeds, places = [127, 1], [[100, 300, 0], [400, 300, 0]]
    if pusher_is_rival:
        speeds, places = speeds[::-1], places[::-1]
    changes = {
        "task": {"steps": 20, "top_speed": speeds[0]},
        "robot": {"range_mm": 1, "motor_gain": [1, 1]},
        "arena": box(600, start=places[0], start_spread_mm=0, start_spread_deg=0),
        "rivals": {"start": places[1], "top_speed": speeds[1], "weights": 2 * ([1] + [0] * 8)},
    }
    simulator = simulator_of(changes)
    _, from_walls_mm = least_gaps_mm(simulator.experiment, simulator.trace([1] + [0] * 8))
    assert -SKIN_MM < from_walls_mm < 0.3


def test_a_wall_keeps_rivals_from_meeting():
    assert duel([500, 300, 180], 40).caught == 1
    assert duel([500, 300, 180], 40, [[300, 0], [300, 600]]).caught == 0


def test_a_rival_that_drives_into_a_wall_is_caught_there():
    """Its wheels outrun the first robot's, but it goes nowhere."""
    assert duel([400, 300, 0], 60).caught == 1


def first_hit(origin, axis, walls, circles):
    """The distance along a ray, and the number of the circle there; -1 for a wall."""
    hits = [(np.inf, -1)]
    for a, b in zip(walls[:, :2], walls[:, 2:4], strict=True):
        distance, share = np.linalg.solve(np.column_stack([axis, a - b]), a - origin)
        hits += [(distance, -1)] if distance >= 0 and 0 <= share <= 1 else []
    for number, (*centre, radius) in enumerate(circles):
        along, aside = axis @ (centre - origin), reference.cross(axis, centre - origin)
        if along > 0 and abs(aside) < radius:
            hits.append((along - np.sqrt(radius**2 - aside**2), number))
    return min(hits)


def senses(arena, robot, pose, circles, targets):
    """Of one robot, among circles that are each 0 (its own team's), 1 (a rival) or 2 (a disc)."""
    centre, turn = pose[:2], np.array([[pose[2], -pose[3]], [pose[3], pose[2]]])
    # A body hides nothing from infrared, so each may be taken alone.
    arenas = [replace(arena, cylinders=(tuple(circle),)) for circle in circles]
    found = {"ray": [], "sight": [], "bearing": []}
    for group in robot.sensors:
        for x, y, degrees in group.mounts:
            axis = turn @ [np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
            distance, met = first_hit(centre + turn @ [x, y], axis, arena.surfaces, circles)
            if group.kind == "ray":
                found["ray"].append(min(distance, group.range_mm))
            elif group.kind == "sight":
                seen = [*targets, 3][met] if distance <= group.range_mm else None
                found["sight"] += [seen == target for target in range(4)]
            for target in range(3) if group.kind == "bearing" else ():
                toward = min(circles[targets == target, :2] - centre, key=np.linalg.norm)
                distance = np.linalg.norm(toward)
                found["bearing"].append(axis @ toward / distance / (1 + distance / 200))
    return found | {"proximity": np.max([reference.proximity(a, robot, pose) for a in arenas], 0)}


@pytest.mark.parametrize(("prefix", "number"), [("", 1), ("rival_", 0)])
def test_senses_agree_with_numpy(prefix, number):
    quiet = {"sensors": SENSORS, "noise_floor": 0, "noise_peak": 0}
    simulator = simulator_of(melee(robot=quiet))
    e, trace = (
        simulator.experiment,
        simulator.traces(np.random.default_rng(2).normal(0, 1, (4, 50))),
    )
    places, radii, sides = bodies_in(e, trace)
    robot, own = (e.rivals.robot, 3 + number) if prefix else (e.robot, number)
    targets = np.delete(np.take([1, 0, 2], sides) if prefix else sides, own)
    moments = [(trial, step) for trial in range(8) for step in range(0, 40, 4)]
    expected = [
        senses(
            e.arena,
            robot,
            trace[prefix + "pose"][*moment, number].astype(float),
            np.delete(np.column_stack([places[moment], radii]), own, axis=0),
            targets,
        )
        for moment in moments
    ]
    for name, tolerance in {"proximity": 0.6, "ray": 0.01, "sight": 0, "bearing": 1e-5}.items():
        read = np.array([trace[prefix + name][*moment, number] for moment in moments])
        wanted = np.array([each[name] for each in expected], float)
        assert wanted.reshape(-1, 4 if name == "sight" else 2).std(axis=0).all(), name
        np.testing.assert_allclose(read, wanted, 0.01 if name == "proximity" else 0, tolerance)


def share_in_largest(places, radius_mm):
    linked = np.linalg.norm(places[:, None] - places, axis=-1) < 4 * radius_mm
    return np.bincount(connected_components(linked)[1]).max() / len(places)


def test_group_measures_agree_with_numpy():
    changes = {"task.steps": 300, "task.trials": 1, "task.robots": 20}
    simulator = Simulator("clustering", changes, seed=1)
    genomes = np.random.default_rng(3).normal(0, 1, (12, 6))
    measures, trace = simulator.measure(genomes, 1), simulator.traces(genomes, 1)
    for prefix, places, radius_mm in ("", trace.pose[..., :2], 37), ("disc_", trace["discs"], 50):
        offsets = places - places.mean(axis=2, keepdims=True, dtype=float)
        u = np.square(offsets).sum(axis=(2, 3)) / (4 * radius_mm**2)
        late_counting_more = np.average(u, axis=1, weights=np.arange(1, 301))
        np.testing.assert_allclose(measures[f"{prefix}dispersion"], u[:, -1], 1e-4)
        np.testing.assert_allclose(measures[f"{prefix}mean_dispersion"], late_counting_more, 1e-4)
        shares = [share_in_largest(each, radius_mm) for each in places[:, -1]]
        assert measures[f"{prefix}cluster"].tolist() == shares and len(set(shares)) > 1


@given(st.integers(2, 60), st.integers(0, 10**6))
def test_clusters_are_connected_components(count, seed):
    places = np.random.default_rng(seed).uniform(0, 3.5 * count**0.5, (3, count, 2))
    assert largest_cluster(*places.T, 1).tolist() == [share_in_largest(p, 1) for p in places]


def test_a_trial_is_the_same_in_any_lane_and_on_any_thread():
    """Catches end trials at different times, so that lanes are refilled out of step."""
    changes = melee() | {"task.end_on_catch": True, "task.trials": 5, "task.steps": 200}
    genomes = np.random.default_rng(4).normal(0, 0.5, (40, 50))
    whole = simulator_of(changes, threads=1).measure(genomes, 1)
    assert len(set(whole["duration_s"])) > 10
    for threads, count in (3, 40), (1, 1), (1, 7):
        part = simulator_of(changes, threads=threads).measure(genomes[:count], 1)
        np.testing.assert_equal(part, {name: values[:count] for name, values in whole.items()})
    steps = simulator_of(changes).traces(genomes, 1).steps.reshape(40, 5)
    np.testing.assert_allclose(steps.mean(axis=1) / 10, whole["duration_s"])


def test_instruction_sets_give_the_same_bits():
    Path("melee.json").write_text(json.dumps(melee()))
    program = (
        "import hashlib, json, khevo, numpy;"
        "s = khevo.Simulator('salomon-constrained', json.load(open('melee.json')), seed=1);"
        "g = numpy.random.default_rng(5).normal(0, 0.5, (20, 50));"
        "print(hashlib.sha256(s.traces(g).data).hexdigest(), s.evaluate(g).tolist())"
    )
    printed = {run_python(program, KHEVO_SIMD=build) for build in AVAILABLE}
    assert len(printed) == 1 < len(AVAILABLE)


def run_python(program, **variables):
    return subprocess.check_output([sys.executable, "-c", program], env=os.environ | variables)


def test_the_stated_limits_run():
    discs = {"count": 1000, "radius_mm": 50, "region": [0, 0, 20_000, 20_000]}
    changes = {"task.robots": 1000, "arena.start_region": discs["region"], "arena.discs": discs}
    trace = Simulator("clustering", changes | {"task.steps": 2}, seed=1).trace([0.5] * 6)
    assert trace.pose.shape == (1, 2, 1000, 4) and trace["discs"].shape == (1, 2, 1000, 2)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"task.robots": 1001}, "task.robots"),
        ({"task.robots": 200, "task.steps": 50_001}, "a trial may have at most 50,000 steps"),
        ({"arena.discs": {"count": 100, "radius_mm": 100}}, "or have fewer bodies"),
        ({"rivals.robots": 1001}, "rivals.robots"),
        ({"arena.discs": {"count": 1001, "radius_mm": 5}}, "1,000 discs"),
        ({"arena.discs": {"count": 200, "radius_mm": 5}}, "over 128 walls and bodies in reach"),
        ({"task.robots": 500}, "have fewer bodies"),
        ({"task.robots": 2, "task.reset": "recover"}, "one robot alone"),
        ({"task.robots": 2, "robot.profile": "thymio"}, "a disc that slides"),
    ],
)
def test_past_a_limit_it_is_refused(changes, said):
    with pytest.raises(InputError, match=said):
        simulator_of(changes).evaluate(np.zeros((1, 9)))


@pytest.mark.parametrize(
    "changes",
    [
        {"task.robots": 2},
        {"arena.discs": {"count": 1, "radius_mm": 9}},
        {"rivals.weights": [0] * 18},
    ],
)
def test_a_port_refuses_several_bodies(robot, changes):
    changes = changes | {"task.reset": "prompt"}
    with pytest.raises(InputError, match="a port leads to one robot"):
        khevo.evolve("salomon-constrained", changes, port=robot.port)
    assert not list(Path().glob("*.khevo"))


def test_a_teams_controller_exports_and_replays_with_every_body(cli):
    simulator = Simulator("clustering", {"task.steps": 30}, seed=1)
    genome = [0.5, -0.4, 0.5, 1, -0.5, -0.5]
    simulator.save(genome, "team.json")
    scored = json.loads(cli("score", "team.json", "--trials", 3, "--json").out)
    assert scored["mean"] == simulator.retest(genome, 3).mean
    replay = khevo.replay("team.json", gif="team.gif")
    assert [body.kind for body in replay.scene.bodies] == ["robot"] * 4 + ["disc"] * 20
    assert Path("team.gif").read_bytes().startswith(b"GIF")
    exported, trace = {}, simulator.trace(genome)
    exec(cli("export", "team.json", "--format", "python").out, exported)
    for number in range(5):
        controller = exported["Controller"]()
        commands = [controller.step(seen) for seen in trace["sight"][0, :, number].tolist()]
        np.testing.assert_allclose(commands, trace.command[0, :, number], atol=1e-6)
