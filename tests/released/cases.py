"""Fixed weights on each controller, profile and task. 0.1.0/fitness.json has what they scored."""

from itertools import product

import numpy as np

import khevo

CONTROLLERS = {
    "braitenberg": {},
    "unconstrained": {"controller.symmetric": False},
    "three-layer": {"controller.name": "three-layer", "controller.hidden": 3},
    "fully-connected": {"controller.name": "fully-connected", "controller.hidden": 3},
    "leaky": {"controller.name": "leaky", "controller.hidden": 4},
    "growing": {"controller.name": "growing", "algorithm.name": "growing-es"},
}
PROFILES = "paper", "khepera1", "khepera2"
KHEPERA_TASKS = {
    "corridor": {},
    "maze": {"arena.name": "maze", "task.top_speed": 90, "task.trials": 2},
    "cylinders": {"arena.name": "cylinders", "robot.spread": 2, "task.trials": 3},
    "recover": {"task.reset": "recover", "task.steps": 80},
    "cut": {"task.first_steps": 40, "task.stall_steps": 8, "task.stall_fitness": 0.1},
    "lights": {"arena.name": "lamp", "task.ambient": True},
    "lamp": {"arena.name": "lamp", "task.ambient": True, "task.fitness": "lamp"},
}
OTHER_TASKS = {
    "phototaxis": {"task": {"name": "phototaxis", "steps": 300, "trials": 20}},
    "random-lights": {"task": {"name": "phototaxis", "lights": "random", "axle_cm": 10}},
    "ellipsoid": {"task": {"name": "function", "function": "ellipsoid"}},
    "rastrigin": {"task": {"name": "function", "function": "rastrigin"}},
}
CASES = {
    f"{task} {controller} {profile}": (
        {"robot.profile": profile} | KHEPERA_TASKS[task] | CONTROLLERS[controller]
    )
    for task, controller, profile in product(KHEPERA_TASKS, CONTROLLERS, PROFILES)
} | {
    f"{task} {controller}": OTHER_TASKS[task] | CONTROLLERS[controller]
    for task, controller in product(OTHER_TASKS, CONTROLLERS)
}


def scores(changes):
    """Three genomes in one generation's trials, and the first of them re-tested."""
    simulator = khevo.Simulator("salomon-constrained", changes, seed=3, threads=1)
    index = np.arange(3 * simulator.layout.size).reshape(3, -1)
    genomes = ((index * index * 37 + index * 11 + 50) % 64 - 24) / 32  # exact in binary
    return [*simulator.evaluate(genomes, 2).tolist(), simulator.retest(genomes[0], 3).mean]
