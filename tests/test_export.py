import csv
import io
import json
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import khevo
from khevo.fastcore import Brain
from khevo.host.runs.champions import Champion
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
    int i, whole[2];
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
        printf("%.9g %.9g %d %d\\n", exact[0] / (double)KHEVO_ONE, exact[1] / (double)KHEVO_ONE,
               whole[0], whole[1]);
    }
}
"""
TASKS = {
    "khepera": {},
    "ambient": {"task.ambient": True},
    "phototaxis": {"task.name": "phototaxis"},
}


def run_c(cli, kind, readings):
    Path("controller.c").write_text(cli("export", "it.json", "--format", kind).out)
    Path("main.c").write_text(DRIVER)
    flags = "-std=c89", "-pedantic", "-Wall", "-Wextra", "-Werror"
    subprocess.run(["cc", *flags, "main.c", "-o", "main", *["-lm"] * (kind == "c")], check=True)
    text = "\n".join(" ".join(map(str, row)) for row in readings)
    printed = subprocess.run(["./main"], input=text, capture_output=True, text=True, check=True)
    return np.hsplit(np.loadtxt(io.StringIO(printed.stdout)), 2)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_exported_code_matches_the_kernel(cli, controller, task):
    e, rng = (
        experiment(CONTROLLERS[controller] | TASKS[task] | {"name": HOSTILE_NAME}),
        np.random.default_rng(3),
    )
    weights = np.float32(rng.normal(0, 1.2, e.network.weight_count))
    Path("it.json").write_text(Champion(e, weights).to_json())
    raw = (1023 * rng.random((400, e.network.inputs)) ** 5).round()
    inputs = np.where(np.arange(e.network.inputs) < 8, raw / 1023, 1 - raw / 500)
    brain, top_speed = Brain(e.network, weights), 30 if task == "phototaxis" else 40
    expected = np.array([brain.think(row) for row in inputs]) * top_speed
    readings = inputs if task == "phototaxis" else raw

    cli("export", "it.json", "--format", "python", "--out", "it.py")
    module = runpy.run_path("it.py")["Controller"]()
    np.testing.assert_allclose(
        [module.think(row) for row in readings.tolist()], expected, atol=1e-3
    )
    assert all(type(speed) is int for speed in module.step(readings[0].tolist()))
    for kind, given, tolerance in (("c", readings, 1e-3), ("c-fixed", raw, 0.05)):
        exact, whole = run_c(cli, kind, given)
        np.testing.assert_allclose(exact, expected, atol=tolerance)
        assert np.abs(whole - exact).max() <= 1 and abs((whole - exact).mean()) < 0.06
    assert "float" not in Path("controller.c").read_text()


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
