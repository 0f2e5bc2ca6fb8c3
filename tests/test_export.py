import csv
import io
import json
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import khevo
from khevo.fastcore import Brain
from khevo.host.runs.champions import Champion, open_champion
from support import CONTROLLERS, experiment, json_lines

HOSTILE_NAME = '*/ #error \n """ \\ ??/ {x} é'
DRIVER = """
#include <stdio.h>
#include "controller.c"
int main(void)
{
    khevo_state state, twin;
    khevo_reading readings[KHEVO_INPUTS];
    khevo_number exact[2];
    SPEED whole[2];
    int i;
    double value;
    khevo_reset(&state);
    khevo_reset(&twin);
    for (;;) {
        for (i = 0; i < KHEVO_INPUTS; i++) {
            if (scanf("%lf", &value) != 1) return 0;
            readings[i] = (khevo_reading)value;
        }
        khevo_think(&state, readings, exact);
        khevo_step(&twin, readings, whole);
        printf("%.9g %.9g ", exact[0] / (double)KHEVO_ONE, exact[1] / (double)KHEVO_ONE);
        printf("%.9g %.9g\\n", whole[0] / (double)UNIT, whole[1] / (double)UNIT);
    }
}
"""
EXACT_SPEEDS = ["-DSPEED=khevo_number", "-DUNIT=KHEVO_ONE"]
BIG_ROBOT = {
    "robot.full_scale": 65_535,
    "robot.speed_unit_mm_s": 0.01,
    "robot.speed_limit": 32_767,
    "task.top_speed": 32_767,
}
# The changes; the readings' range; the inputs that they make; the top speed; if speeds are whole.
TASKS = {
    "khepera": ({}, 1023, lambda x: x / 1023, 40, True),
    "ambient": (
        {"task.ambient": True},
        1023,
        lambda x: np.hstack([x[:, :8] / 1023, 1 - x[:, 8:] / 500]),
        40,
        True,
    ),
    "phototaxis": ({"task.name": "phototaxis"}, 1, lambda x: x, 30, False),
    "big": (BIG_ROBOT, 65_535, lambda x: x / 65_535, 32_767, True),
}
FEED_FORWARD = {
    "relu": {"layers": [4, 3], "activation": "relu"},
    "clip": {"layers": [2], "activation": "clip", "output_activation": "sigmoid"},
    "direct": {"layers": []},
}
NETWORKS = CONTROLLERS | {
    name: {"controller": {"name": "feed-forward"} | table} for name, table in FEED_FORWARD.items()
}


def run_c(cli, kind, readings, whole_speeds=True):
    """Fixed point runs with a long of 32 bits, and stops at any overflow."""
    source = cli("export", "it.json", "--format", kind).out
    source = re.sub(r"(?<=\d)L\b", "", source).replace("long", "int")
    Path("controller.c").write_text(source)
    Path("main.c").write_text(DRIVER)
    flags = ["-std=c89", "-pedantic", "-Wall", "-Wextra", "-Werror", "-ftrapv"]
    flags += ["-DSPEED=int", "-DUNIT=1"] if whole_speeds else EXACT_SPEEDS
    libraries = ["-lm"] if kind == "c" else []
    subprocess.run(["cc", *flags, "main.c", "-o", "main", *libraries], check=True)
    text = "\n".join(" ".join(map(str, row)) for row in readings)
    printed = subprocess.run(["./main"], input=text, capture_output=True, text=True, check=True)
    return np.hsplit(np.loadtxt(io.StringIO(printed.stdout)), 2)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("controller", NETWORKS)
def test_exported_code_matches_the_kernel(cli, controller, task):
    changes, full_scale, inputs_of, top_speed, whole_speeds = TASKS[task]
    e = experiment(NETWORKS[controller] | changes | {"name": HOSTILE_NAME})
    rng = np.random.default_rng(3)
    weights = np.float32(rng.normal(0, 1.2, e.network.weight_count))
    Path("it.json").write_text(Champion(e, weights).to_json())
    steps = 1023 if full_scale == 1 else full_scale
    raw = (steps * rng.random((400, e.network.inputs)) ** 5).round()
    readings, brain = raw * full_scale / steps, Brain(e.network, weights)
    expected = np.array([brain.think(row) for row in inputs_of(readings)]) * top_speed

    cli("export", "it.json", "--format", "python", "--out", "it.py")
    controller = runpy.run_path("it.py")["Controller"]
    results = {
        "python": [
            np.array(list(map(method, readings.tolist())))
            for method in (controller().think, controller().step)
        ],
        "c": run_c(cli, "c", readings, whole_speeds),
        "c-fixed": run_c(cli, "c-fixed", raw, whole_speeds),
    }
    for kind, (exact, stepped) in results.items():
        share = 1.25e-3 if kind == "c-fixed" else 2.5e-5
        np.testing.assert_allclose(exact, expected, atol=share * top_speed)
        if whole_speeds:
            assert (stepped % 1 == 0).all() and np.abs(stepped - exact).max() <= 1
            assert abs((stepped - exact).mean()) < 0.1
        else:
            np.testing.assert_array_equal(stepped, exact)
    assert "float" not in Path("controller.c").read_text()


def test_an_elite_is_exported_with_its_rays_and_bumpers(cli):
    run = khevo.evolve("kheperax", {"stop.generations": 5, "algorithm.population": 200}, seed=1)
    elite = open_champion(run.path, elite={"end_x_mm": 700, "end_y_mm": 100})
    Path("it.json").write_text(elite.to_json())
    trace = run.experiment.simulation().trace(elite.weights)
    readings, commands = np.hstack([trace.ray[0], trace.bumper[0]]), trace.command[0]
    assert readings.min() == -1000 and commands.std() > 0.05

    cli("export", "it.json", "--format", "python", "--out", "it.py")
    step = runpy.run_path("it.py")["Controller"]().step
    np.testing.assert_allclose(list(map(step, readings.tolist())), commands, atol=2e-5)
    np.testing.assert_allclose(run_c(cli, "c", readings, False)[1], commands, atol=2e-5)
    scaled = (readings * 1023 / [1000, 1000, 1000, 1, 1]).round()
    np.testing.assert_allclose(run_c(cli, "c-fixed", scaled, False)[1], commands, atol=5e-3)
    assert "in turn: 1000, 1000, 1000, 1, 1" in Path("controller.c").read_text()


def test_fixed_point_holds_large_relu_values_or_says_that_it_cannot(cli):
    e = experiment({"controller": {"name": "feed-forward", "layers": [2], "activation": "relu"}})
    weights = np.float32([0, *[4000] * 8, 0, *[3999.75] * 8, 0, 1 / 4, -1 / 4, -2, 2**-13, 0])
    raw = np.arange(0, 1024, 3)[:, None].repeat(8, 1)
    Path("it.json").write_text(Champion(e, weights).to_json())
    expected = 40 * np.tanh(raw[:, :1] / 1023 * [0.5, 32_000 * 2**-13] - [0, 2])
    np.testing.assert_allclose(run_c(cli, "c-fixed", raw)[0], expected, atol=0.05)
    Path("it.json").write_text(Champion(e, 2 * weights).to_json())
    assert "a ReLU unit can reach" in cli("export", "it.json", "--format", "c-fixed", status=2).err


def test_fixed_point_holds_large_weights_or_says_that_it_cannot(cli):
    e, raw = experiment({"controller.symmetric": False}), np.arange(400)[:, None].repeat(8, 1)
    weights = np.float32([500, *[9000, -9600] * 4, -7, *[-20000, 20010] * 4])
    Path("it.json").write_text(Champion(e, weights).to_json())
    expected = [np.multiply(Brain(e.network, weights).think(row / 1023), 40) for row in raw]
    np.testing.assert_allclose(run_c(cli, "c-fixed", raw)[0], expected, atol=1)
    Path("it.json").write_text(Champion(e, 100 * weights).to_json())
    assert "use --format c" in cli("export", "it.json", "--format", "c-fixed", status=2).err


def test_json_comes_back_with_the_same_score(cli):
    cli("evolve", "phototaxis", "--generations", 5, "--out", "run")
    cli("export", "run", "--format", "json", "--out", "it.json")
    assert cli("score", "it.json", "--json").out == cli("score", "run", "--json").out
    assert (
        "already exists" in cli("export", "run", "--format", "c", "--out", "it.json", status=2).err
    )


def test_weights_can_be_written_by_hand(cli):
    left = [0.4, 0.6, 1, -1.5, -1.2, -0.5, 0, 0]
    right = [left[i] for i in (5, 4, 3, 2, 1, 0, 7, 6)]
    file = {"left": {"bias": 0.9, "weights": left}, "right": {"bias": 0.9, "weights": right}}
    Path("it.json").write_text("\ufeff" + json.dumps(file))
    assert json_lines(cli("score", "it.json", "--json").out)[0]["laps"] > 1
    left.pop()
    Path("it.json").write_text(json.dumps(file))
    assert "take [8, 8] weights, but these have [7, 8]" in cli("score", "it.json", status=2).err


def test_the_history_as_csv(cli):
    run = khevo.evolve("salomon-constrained", out="run")
    rows = list(csv.DictReader(io.StringIO(cli("export", "run", "--format", "csv").out)))
    assert [float(row["best"]) for row in rows] == [row.best for row in run.history()]


@pytest.mark.parametrize("name", ["salomon-constrained", "phototaxis"])
def test_a_replay_can_be_saved_as_a_gif(cli, name):
    khevo.evolve(name, {"stop.generations": 10, "task.steps": 30}, seed=1, out="run")
    cli("replay", "run", "--gif", "it.gif")
    with Image.open("it.gif") as picture:
        assert 20 <= picture.n_frames <= 31
        picture.seek(picture.n_frames - 1)
        assert len(picture.convert("RGB").getcolors()) >= 4  # floor, walls, trail and robot
