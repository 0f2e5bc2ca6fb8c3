"""The twin against Salomon's ES, on robots that the model cannot express."""

import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from khevo.fastcore import Outcome, Pilot, Recovery, derive_key
from khevo.host.calibration import read_samples
from khevo.host.calibration.twin import rehearse
from khevo.host.runs.evolution import Evolution
from khevo.host.tasks import Outcome as Scores
from khevo.sim.arena import nearest_points
from khevo.sim.faults import Faults
from khevo.sim.firmware import firmware_for
from khevo.sim.robot import Robot
from measuring import row
from support import experiment

SEEDS, RETEST_TRIALS, DEAD_BAND = range(1, 101), 20, 4


class TableRobot(Robot):
    """Its infrared is looked up in measurements: the strongest of the walls within the table."""

    def __init__(self, samples, arena, profile, key):
        super().__init__(arena, profile, key)
        self._gaps_mm, self._rng = np.unique(samples.gap_mm), np.random.default_rng(key)
        self._table = samples.readings.reshape(len(self._gaps_mm), -1, 8)

    def read(self, quantity):
        if quantity != "proximity":
            return super().read(quantity)
        x, y, cos, sin = self.pose
        level, (first_mm, second_mm), turns = np.zeros(8), self._gaps_mm[:2], self._table.shape[1]
        for dx, dy in (nearest_points(self.arena.surfaces, np.array([x, y])) - (x, y)).tolist():
            at = max(
                (math.hypot(dx, dy) - self.profile.radius_mm - first_mm) / (second_mm - first_mm), 0
            )
            if at < len(self._gaps_mm) - 1:
                turn = round((math.atan2(sin, cos) - math.atan2(dy, dx)) / math.tau * turns) % turns
                near, far = self._table[int(at) : int(at) + 2, turn]
                level = np.maximum(level, near + (far - near) * (at % 1))
        noisy = level + self._rng.standard_normal(8) * (3 + 32 / 1023 * level)
        return noisy.clip(0, 1023).round().astype(int).tolist()


class Direct:
    """Drives the firmware's commands with no cable between, to make 100 baselines affordable."""

    def __init__(self, firmware, e):
        self.firmware, self.experiment = firmware, e

    def run(self, driver, going):
        firmware, began_ms = self.firmware, self.firmware.robot.time_ms
        while going():
            firmware.set_speeds(*driver.step(firmware.read_speeds(), firmware.read_proximity()))
            firmware.advance_to(firmware.robot.time_ms + 100)
        firmware.set_speeds(0, 0)
        return (firmware.robot.time_ms - began_ms) / 1000

    def trial(self, weights, key):
        pilot = Pilot(self.experiment.network, weights, self.experiment.task.rules(), key)
        return self.run(pilot, lambda: pilot.running), pilot.fitness

    def evolve(self):
        evolution = Evolution(self.experiment)
        while not evolution.finished:
            seconds, fitness = 0, []
            for individual, weights in enumerate(evolution.ask()):
                recovery = Recovery()
                seconds += self.run(recovery, lambda r=recovery: r.outcome == Outcome.RECOVERING)
                taken, score = self.trial(
                    weights, derive_key(self.experiment.seed, evolution.generation, individual)
                )
                seconds, fitness = seconds + taken, [*fitness, score]
            evolution.tell(Scores(np.array(fitness), 0, seconds))
        return evolution

    def retest(self, weights):
        starts, scores = self.experiment.simulation(), []
        for trial in range(RETEST_TRIALS):
            self.firmware.robot.place(starts.start(0, RETEST_TRIALS, trial)[1], trial)
            scores.append(self.trial(weights, trial)[1])
        return np.mean(scores)


def _one_seed(samples, seed):
    paper = experiment(seed=seed)
    motors = paper.robot.sibling(seed, 2)

    def robot():
        return firmware_for(
            TableRobot(samples, paper.arena, motors, seed), Faults(dead_band=DEAD_BAND)
        )

    fitted_to_the_table = experiment({"robot.profile": "khepera1", "robot.spread": 1}, "twin", seed)
    evolutions = [
        Direct(robot(), paper).evolve(),
        rehearse(robot(), experiment(name="twin", seed=seed), calibrate=False),
        rehearse(robot(), fitted_to_the_table, calibrate=False),
        rehearse(robot(), experiment(name="twin", seed=seed)),
    ]
    return [
        (Direct(robot(), paper).retest(e.champion), e.latest.robot_seconds / 60) for e in evolutions
    ]


def sample_robot(table):
    with ProcessPoolExecutor() as pool:
        results = np.array(list(pool.map(partial(_one_seed, read_samples(table)), SEEDS)))
    row("Method", "Re-tested fitness (quartiles)", "Robot minutes", header=True)
    names = "Salomon's ES", "twin, `paper` profile", "twin, `khepera1` profile", "twin, calibrated"
    for name, (fitness, minutes) in zip(names, results.transpose(1, 2, 0), strict=True):
        low, median, high = np.percentile(fitness, (25, 50, 75))
        row(name, f"{median:.1f} ({low:.1f} to {high:.1f})", f"{np.median(minutes):.1f}")
