"""Settings that would not do what they say are refused in new input, and only there."""

from pathlib import Path

import pytest

import khevo
from khevo.host.studies import load_plan
from support import experiment, settings


def square(left, bottom, side):
    right, top = left + side, bottom + side
    return [[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]]


RING = [square(0, 0, 600), square(200, 200, 200)]
RECOVER = {"task.reset": "recover"}
LEFT_AND_RIGHT = [{"goal": [100, 70, 20]}, {"goal": [500, 70, 20]}]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"arena": {"walls": RING, "start": [100, -100, 0]}}, r"\(100, -100\) is outside"),
        ({"arena.more_starts": [[900, 900, 0]]}, "more_starts: .* outside"),
        ({"more_arenas": [{"name": "maze", "start": [-50, 0, 0]}]}, r"more_arenas\[0\].start: "),
        ({"arena.variants": [{"start": [-90, 0, 0]}]}, "variants: .* outside"),
        ({"arena.variants": [{"cylinders": [[310, 70, 5]]}]}, "a cylinder stands on"),
        ({"arena.start_spread_mm": 300}, "has 42 mm of room"),
        ({"arena.start_spread_mm": 30, "arena.more_starts": [[300, 40, 0]]}, "has 12 mm"),
        ({"arena.start_spread_mm": 5, "arena.start_region": [0, 0, 600, 140]}, "no effect beside"),
        (RECOVER | {"robot.spread": 1}, "robot.spread cannot"),
        (RECOVER | {"arena.more_starts": [[100, 70, 0]]}, "more_starts has no effect"),
        (RECOVER | {"arena.name": "t-maze"}, "variants cannot"),
        (RECOVER | {"arena.name": "discrimination"}, "drawn cannot"),
        (RECOVER | {"task.teleport_seconds": 3}, "teleport_seconds has no effect"),
        ({"task.added_steps": 2}, "without task.first_steps"),
        ({"task.first_steps": 500}, "first_steps has no effect"),
        ({"task.stall_steps": 500}, "stall_steps has no effect"),
        ({"task.success": {"lapz": 1}}, "Did you mean 'laps'"),
        (
            {"task.name": "function", "controller": {"name": "fully-connected", "sweeps": 3}},
            "no network",
        ),
        ({"task.cue_steps": 240}, "hold the robot for all"),
        ({"arena.variants": LEFT_AND_RIGHT, "arena.goal": [300, 380, 20]}, "its own goal"),
        ({"robot.sensors": [{"kind": "battery"}], "task.inputs": ["battery"]}, "battery_steps"),
        ({"robot.sensors": [{"kind": "battery", "range_mm": 9}]}, "not battery"),
        ({"stop.robot_minutes": 1, "spent_seconds": 90}, "uses up"),
    ],
)
def test_it_is_refused(changes, words):
    with pytest.raises(khevo.InputError, match=words):
        experiment(changes)


@pytest.mark.parametrize(
    "arena",
    [
        {"walls": []},
        {"walls": [[[100, -500], [100, 500]]]},
        {"walls": [square(100, 100, 120), square(500, 500, 120)]},  # boxes on an open floor
        {"walls": [square(-300, -300, 600)[:-1]]},  # a room with an open side
        {"walls": [square(-900, -900, 1800), square(100, 100, 600)]},
        {"walls": [[[-200, 30], [200, 30]]]},  # less room than the usual spread
    ],
)
def test_these_starts_are_legal(arena):
    assert experiment({"arena": arena | {"start": [0, 0, 0]}}).arena.start == (0, 0, 0)


def test_a_key_that_is_inherited_or_switched_off_later_may_be_idle(cli):
    assert experiment({"task.stall_steps": 0, "task.steps": 5}, "corridor").task.first_steps > 5
    assert experiment(RECOVER, "lamp").arena.more_starts
    Path("mine.toml").write_text(cli("init").out)
    assert experiment({"task.stall_steps": 0, "task.steps": 5}, "mine.toml").task.steps == 5


def test_in_a_study_a_key_must_serve_some_condition():
    table = {"experiment": "salomon-ga", "set.algorithm.truncation": 0.4}
    assert load_plan(table | {"vary.algorithm.selection": ["ranking", "truncation"]})
    with pytest.raises(khevo.InputError, match="truncation has no effect"):
        load_plan(table | {"vary.algorithm.population": [10, 20]})


def test_an_asymmetric_champion_is_not_averaged(cli):
    khevo.evolve("salomon-unconstrained", {"stop.generations": 1}, out="free").close()
    assert "symmetric" in cli("evolve", *settings(start_from="free"), status=2).err


def test_a_search_that_could_not_end_is_refused_but_its_task_serves_other_optimisers(cli):
    assert "never reached" in cli("evolve", "--set", "task.name=function", status=2).err
    assert khevo.Simulator("corridor", {"task.name": "function"}).evaluate([[1] * 9]) == [0]


def test_a_grid_over_a_measure_that_a_port_lacks_is_refused_before_the_robot_moves(cli, robot):
    grid = 'algorithm.axes=[{measure="end_x_mm", low=0, high=600}]'
    words = "--set", "algorithm.name=map-elites", "--set", grid, "--port", robot.port
    assert "'end_x_mm' on a port" in cli("evolve", *words, "--out", "run", status=2).err
    assert not Path("run").exists()


def test_what_one_robot_cannot_vary_may_still_vary_in_its_champions_retest():
    khevo.evolve("salomon-constrained", RECOVER | {"stop.generations": 1}, seed=1, out="run")
    elsewhere = khevo.score("run", {"arena.more_starts": [[100, 70, 0]]})
    assert elsewhere.mean != khevo.score("run").mean
