"""Millions of control steps a second, over whole runs."""

import math
import time
from pathlib import Path

import gymnasium
import numpy as np

import khevo.gym
from bench import ROBOTS
from khevo.fastcore import Brain
from khevo.host.tether import Attendant, Rig
from khevo.host.tether.simulated import make_firmware
from khevo.sim.kernels import AVAILABLE
from khevo.sim.virtual_time import run_in_virtual_time
from measuring import (
    by_command,
    by_fresh_python,
    lasting,
    millions,
    on_cores,
    row,
    steps_of_last_run,
    timed,
)
from support import cabled, experiment, settings

TASKS = {"corridor": "salomon-constrained", "phototaxis": "phototaxis"}
ALGORITHMS = "es", "ga", "simple-ea", "cellular-ea", "random", "cma", "openai-es", "map-elites"
AXES = {"corridor": ("end_x_mm", 600), "phototaxis": ("success", 1)}  # for map-elites
CONTROLLERS = "braitenberg", "three-layer", "fully-connected", "leaky", "growing"
STANDARD_TASKS = "discrimination", "t-maze", "homing", "kheperax", "line"
CROWDS = "aggregation", "clustering", "predator-prey"
POPULATIONS = 6, 100, 10_000
CROWD = {"algorithm.population": 1024, "stop.generations": 1500}
NUMPY_FITNESS = """
import numpy as np
def fitness(trace):
    left, right = np.moveaxis(trace.speed, 2, 0) / 40
    room = 1 - trace.proximity.max(axis=2) / 1023
    return ((left + right) / 2 * (1 - np.sqrt(abs(left - right))) * room).sum(axis=1)
"""


def targets():
    """The whole command, start-up and run file included: the best of three."""
    Path("mine.py").write_text(NUMPY_FITNESS)
    long_search = {"stop.nominal_evaluations": 200_000}
    row("Run", "One core", "Two cores", "MB", header=True)
    for title, name, changes in (
        ("corridor, population 1,024", "salomon-constrained", CROWD),
        (
            "the same, NumPy fitness",
            "salomon-constrained",
            CROWD | {"task.fitness": "mine.py:fitness", "stop.generations": 500},
        ),
        ("(3,6)-ES, 20,000 generations", "salomon-constrained", {"stop.generations": 20_000}),
        ("phototaxis, fully connected", "phototaxis", long_search),
        ("phototaxis, three-layer", "phototaxis", long_search | {"controller.name": "three-layer"}),
        ("phototaxis, 10,000 evaluations", "phototaxis", {}),
    ):
        one, two = (max(by_command(name, changes, cores=n) for _ in range(3)) for n in (1, 2))
        row(title, millions(one[0]), millions(two[0]), f"{max(one[1], two[1]):.0f}")
    print()
    row("Command", "Milliseconds", header=True)
    for words in (["--help"], ["evolve", "salomon-constrained"], ["evolve"]):
        row(
            " ".join(["khevo", *words]),
            f"{1000 * min(timed(*words).seconds for _ in range(5)):.0f}",
        )


def built_ins():
    """On one core: the stock command, an ES from Python, and Gymnasium, each small and large."""
    cases = {f"`{name}`": (name, {}) for name in (*STANDARD_TASKS, *CROWDS)}
    cases |= {f"`corridor`, {kind}": ("corridor", changes) for kind, changes in ROBOTS.items()}
    row("Experiment", "Seconds", "Command", "MB", "Python", "Gymnasium", header=True)
    for title, (name, changes) in cases.items():
        usage = timed("evolve", name, *settings(seed=1, **changes), "--out", "timed")
        speed = steps_of_last_run() / usage.seconds
        searches = [{"algorithm": {"name": "es", "population": size}} for size in (6, 1024)]
        evolved = [lasting(0.5, name, changes | search)[1] for search in searches]
        stepped = [_gym_speed(name, changes, count) for count in (1, 1024)]
        figures = [f"{usage.seconds:.1f}", millions(speed), f"{usage.megabytes:.0f}"]
        row(title, *figures, *(" / ".join(map(millions, each)) for each in (evolved, stepped)))


def searching(algorithm, population, task):
    if algorithm == "cellular-ea":
        population = math.ceil(math.sqrt(population)) ** 2
    changes = {"algorithm.name": algorithm, "algorithm.population": population}
    if algorithm == "map-elites":
        measure, high = AXES[task]
        changes["algorithm.axes"] = [{"measure": measure, "low": 0, "high": high}]
    return changes


def matrix():
    """From Python, on one core, at each of the populations."""
    khevo.evolve(changes={"stop.generations": 1}).close()  # to import cma, untimed
    row("Task", "Controller", *ALGORITHMS, header=True)
    for task, name in TASKS.items():
        for controller in CONTROLLERS:
            cells = []
            for algorithm in ["growing-es"] if controller == "growing" else ALGORITHMS:
                changes = [
                    {"controller.name": controller} | searching(algorithm, p, task)
                    for p in POPULATIONS
                ]
                cells.append(" / ".join(millions(lasting(0.3, name, c)[1]) for c in changes))
            row(task, controller, *cells, *[""] * (len(ALGORITHMS) - len(cells)))


def interfaces():
    row(
        "Task",
        "Population",
        *(f"{how}, {n}" for how in ("Python", "command") for n in ("1 core", "2")),
        header=True,
    )
    for task, name in TASKS.items():
        for population in POPULATIONS:
            changes, _ = lasting(3, name, searching("es", population, task))
            speeds = [
                max(by_fresh_python(name, changes, cores=n) for _ in range(2)) for n in (1, 2)
            ]
            speeds += [max(by_command(name, changes, cores=n)[0] for _ in range(2)) for n in (1, 2)]
            row(task, f"{population:,}", *map(millions, speeds))


def builds():
    """From Python on one core, the best of three. Install with CC=clang to compare compilers."""
    row("Run", *AVAILABLE, header=True)
    for name, changes in (
        ("salomon-constrained", CROWD | {"stop.generations": 100}),
        ("kheperax", {"stop.evaluations": 150_000}),
        ("phototaxis", {"stop.nominal_evaluations": 30_000}),
    ):
        speeds = (
            max(by_fresh_python(name, changes, env={"KHEVO_SIMD": build}) for _ in range(3))
            for build in AVAILABLE
        )
        row(f"`{name}`", *map(millions, speeds))


def tiled_corridors(count):
    """So many copies of the corridor's 12 walls, with a start in each."""
    arena, side = experiment().arena, math.ceil(math.sqrt(count))
    corners = [(800 * (n % side), 650 * (n // side)) for n in range(count)]
    first, *rest = [[x + 300, y + 70, 180] for x, y in corners]
    walls = [[[x + a, y + b] for a, b in wall] for x, y in corners for wall in arena.walls]
    return {"name": "tiles", "walls": walls, "start": first, "more_starts": rest}


def scaling():
    """From Python, on one core."""
    crowd = {"algorithm.population": 1024}
    cases = {f"{12 * n:,} walls": crowd | {"arena": tiled_corridors(n)} for n in (1, 10, 100)}
    for controller in ("three-layer", "fully-connected"):
        for hidden in (2, 8, 64):
            cases[f"{controller}, {hidden} hidden"] = crowd | {
                "controller": {"name": controller, "hidden": hidden}
            }
    cases["recover"] = {"task.reset": "recover"}
    row("Case", "Speed", header=True)
    for title, changes in cases.items():
        row(title, millions(lasting(1.5, "salomon-constrained", changes)[1]))
    row("the wire in lock-step", millions(_wire_speed()))
    stepped = (millions(_gym_speed("phototaxis", {}, count)) for count in (1, 1024))
    row("phototaxis in Gymnasium, 1 / 1,024 robots", " / ".join(stepped))


def _wire_speed():
    e = experiment({"task.steps": 5000})

    async def trial():
        async with cabled(make_firmware(e)) as (robot, _):
            began, rig = time.perf_counter(), Rig(robot, e, Attendant(print))
            await rig.trial(lambda: Brain(e.network, [0.1] * 18).think, rig.rules(), 1)
            return e.task.steps / (time.perf_counter() - began)

    return run_in_virtual_time(trial())


def _gym_speed(name, changes, count):
    """Random forward actions, for about a second."""
    if (plan := experiment(changes, name)).rivals:  # they need a controller, and this stands still
        changes = changes | {"rivals.weights": [0.0] * plan.network.weight_count}
    envs = gymnasium.make_vec("khevo/Corridor-v0", count, experiment=name, changes=changes)
    actions = np.float32(np.random.default_rng(1).uniform(0, 1, (50, *envs.action_space.shape)))
    envs.reset(seed=1)
    with on_cores(1):
        began, steps = time.perf_counter(), 0
        while time.perf_counter() < began + 1:
            for action in actions:
                envs.step(action)
            steps += len(actions)
        return count * steps / (time.perf_counter() - began)
