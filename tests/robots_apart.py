"""Robots that differ from their profile in ways that a cable does not announce."""

from dataclasses import replace

import numpy as np

from support import experiment


def slipping(robot, _seed=0):
    return replace(robot, slip=1.0, speed_noise=0.05)


def with_gains(robot, seed):
    """Gains of 0.5 to 1.5, and offsets up to 150."""
    rng, count = np.random.default_rng(seed), robot.infrared_count
    gains, floors = rng.uniform(0.5, 1.5, count), rng.uniform(0, 150, count).round()
    return replace(robot, sensor_gain=tuple(gains.tolist()), floor=tuple(floors.tolist()))


def uneven(robot, seed):
    """The same, on curves that rise right up to the wall, where they read 800 at a gain of 1."""
    saturation_mm = np.log(800 / robot.full_scale) / np.array(robot.decay_per_mm)
    return replace(with_gains(robot, seed), saturation_mm=tuple(saturation_mm.tolist()))


KINDS = {
    "paper": ("paper",),
    "khepera1": ("khepera1",),
    "khepera2": ("khepera2",),
    "slip": ("paper", slipping),
    "uneven": ("paper", uneven),
    "both": ("paper", uneven, slipping),
}


def hidden_robot(kind, seed):
    """The stock profile's name, and a robot that is off it by up to twice the usual."""
    stock, *changes = KINDS[kind]
    robot = experiment({"robot.profile": stock}).robot.sibling(seed, 2)
    for change in changes:
        robot = change(robot, seed)
    return stock, robot
