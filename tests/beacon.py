"""A task and a robot that khevo knows nothing of, made only of what its seams offer."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from khevo.fastcore import Brain, Input
from khevo.host.base.settings import Choice
from khevo.host.controllers import Terminals
from khevo.host.tasks import Scene, Simulation, Task, TrialGroup
from khevo.host.tasks.scene import Circle, FloorLine, Ray, Zone
from khevo.sim import Trace, Trials
from khevo.sim.trace import lay_out

FIVE_SENSORS = """
direction_deg = [70, 30, 0, -30, -70]
saturation_mm = [10, 10, 10, 10, 10]
decay_per_mm = [0.09, 0.09, 0.09, 0.09, 0.09]
cone_power = [7, 7, 7, 7, 7]
floor = [0, 0, 0, 0, 0]
range_mm = 60
full_scale = 4095
ceiling = 4095
noise_floor = 3
noise_peak = 35
diameter_mm = 50
wheel_base_mm = 45
motor_gain = [1, 1]
lag_ms = 30
delay_ms = 15
"""
PERIOD_MS, STEP_MM = 200, 20
BEACONS = {"beacon on the left": (150, 120), "beacon on the right": (150, -120)}


class BeaconTask(Choice, Task, frozen=True, tag="beacon"):
    """Each sensor reads how squarely it faces a beacon, which the robot should reach."""

    TAKES_ARENA: ClassVar[bool] = True

    steps: int = 15
    trials: int = 2

    def terminals(self, robot):
        count = robot.infrared_count
        inputs = (
            Input(f"B{n}", n, robot.full_scale, 0, count - 1 - n, "proximity", n)
            for n in range(count)
        )
        return Terminals(tuple(inputs), "the beacon's glare", False, 1, "shares", False, PERIOD_MS)

    def simulation(self, setup, fitness, threads):
        return BeaconSimulation(self, setup, fitness, threads)


class BeaconSimulation(Simulation):
    measure_names = "fitness", "gap_mm"

    def trial_groups(self, generation, trials):
        return [TrialGroup([n], self.task.steps, partial(self.run, n)) for n in range(trials)]

    def robot_seconds(self, steps, trials):
        return steps * PERIOD_MS / 1000

    def run(self, trial, order):
        beacon = [*BEACONS.values()][trial % 2]
        rows = np.array([[*self.drive(weights, beacon)] for weights in order.weights], np.float32)
        gaps = np.hypot(*(rows[:, -1, -4:-2] - beacon).T)[:, None]
        steps = np.full(gaps.shape, self.task.steps, np.int32)
        widths = {"proximity": self.setup.robot.infrared_count, "ray": 1, "thrust": 2, "pose": 4}
        trace = Trace(rows.T, steps[:, 0], lay_out(widths))
        return Trials({"fitness": -gaps, "gap_mm": gaps}, steps, trace)

    def drive(self, weights, beacon):
        robot, brain = self.setup.robot, Brain(self.setup.network, weights)
        x = y = heading = 0
        for _ in range(self.task.steps):
            bearing = np.arctan2(beacon[1] - y, beacon[0] - x) - heading
            glare = np.cos(np.radians(robot.direction_deg) - bearing).clip(0)
            left, right = brain.think(glare)
            cos, sin = np.cos(heading), np.sin(heading)
            yield *glare * robot.full_scale, 80, left, right, x, y, cos, sin
            x, y = x + cos * STEP_MM * (left + right) / 2, y + sin * STEP_MM * (left + right) / 2
            heading += STEP_MM * (right - left) / robot.wheel_base_mm

    def scene_of(self, trace, trial):
        robot, (variant, beacon) = self.setup.robot, [*BEACONS.items()][trial % 2]
        scene = Scene(((-100, -200), (300, 200)), [], [], robot.radius_mm, robot.direction_deg)
        return replace(
            scene.with_poses(trace.pose[0], trace),
            full_scale=robot.full_scale,
            zones=[Zone(Circle(0, 0, 60).outline, 0.2, charger=True)],
            lines=[FloorLine(np.array([(-80, -180), (260, -180), (260, 180)]), 15)],
            goals=[Circle(*beacon, 30)],
            outline=[(25, 25), (-25, 15), (-25, -15), (25, -25)],
            rays=[Ray(0, 100, (25, 0))],
            period_s=PERIOD_MS / 1000,
            variant=variant,
        )
