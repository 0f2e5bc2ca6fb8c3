"""The twin, with and without calibration, on a robot that the model cannot express."""

import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from khevo.fastcore import Brain, Pilot
from khevo.host.calibration import read_samples
from khevo.host.calibration.twin import rehearse
from khevo.sim._geometry import nearest_points
from khevo.sim.faults import Faults
from khevo.sim.firmware import firmware_for
from khevo.sim.robot import Robot
from measuring import row
from support import experiment

SEEDS, RETEST_TRIALS, DEAD_BAND = range(1, 11), 20, 4


class TableRobot(Robot):
    """Its infrared is looked up in measurements: the strongest of the walls within the table."""

    def __init__(self, samples, arena, profile, key):
        super().__init__(arena, profile, key)
        self._gaps_mm, self._rng = np.unique(samples.gap_mm), np.random.default_rng(key)
        self._table = samples.readings.reshape(len(self._gaps_mm), -1, 8) * profile.full_scale

    def read(self, quantity):
        if quantity != "proximity":
            return super().read(quantity)
        x, y, cos, sin = self.pose
        level, (first_mm, second_mm), turns = np.zeros(8), self._gaps_mm[:2], self._table.shape[1]
        here = np.tile((x, y), (len(self.arena.surfaces), 1))
        for dx, dy in (nearest_points(self.arena.surfaces, here) - here).tolist():
            at = max(
                (math.hypot(dx, dy) - self.profile.radius_mm - first_mm) / (second_mm - first_mm), 0
            )
            if at < len(self._gaps_mm) - 1:
                turn = round((math.atan2(sin, cos) - math.atan2(dy, dx)) / math.tau * turns) % turns
                near, far = self._table[int(at) : int(at) + 2, turn]
                level = np.maximum(level, near + (far - near) * (at % 1))
        noisy = level + self._rng.standard_normal(8) * (3 + 32 / 1023 * level)
        return noisy.clip(0, 1023).round().astype(int).tolist()


def retest(firmware, e, weights):
    """The mean fitness and the share of clean trials, from the starts of an offline re-test."""
    robot, simulation, results = firmware.robot, e.simulation(), []
    for trial in range(RETEST_TRIALS):
        robot.place(simulation.trace(weights, trial).pose[0, 0].tolist(), trial)
        pilot = Pilot(Brain(e.network, weights).think, e.task.rules(e.robot), trial)
        while pilot.running:
            firmware.set_speeds(*pilot.step(firmware.read_speeds(), firmware.read_proximity()))
            firmware.advance_to(robot.time_ms + 100)
        results.append((pilot.fitness, robot.contacts == 0))
    return np.mean(results, axis=0)


def one_seed(samples, seed):
    paper = experiment(seed=seed)
    motors = paper.robot.sibling(seed, 2)

    def robot():
        return firmware_for(
            TableRobot(samples, paper.arena, motors, seed), Faults(dead_band=DEAD_BAND)
        )

    evolutions = [
        rehearse(robot(), experiment(name="twin", seed=seed), calibrate=False),
        rehearse(robot(), experiment(name="twin", seed=seed)),
    ]
    return [(*retest(robot(), paper, e.champion), e.latest.robot_seconds / 60) for e in evolutions]


def sample_robot(table):
    with ProcessPoolExecutor() as pool:
        results = np.array(list(pool.map(partial(one_seed, read_samples(table)), SEEDS)))
    row("Method", "Fitness (quartiles)", "Clean trials (quartiles)", "Robot minutes", header=True)
    names = "Twin of `paper`", "Calibrated twin"
    for name, columns in zip(names, results.transpose(1, 2, 0), strict=True):
        fitness, clean, minutes = np.percentile(columns, (50, 25, 75), axis=1).T
        cells = "{:.0f} ({:.0f} to {:.0f})", "{:.0%} ({:.0%} to {:.0%})"
        row(name, cells[0].format(*fitness), cells[1].format(*clean), f"{minutes[0]:.1f}")
