"""The models in plain NumPy and double precision, written from their equations."""

import numpy as np

from khevo.fastcore import Wiring


def sigmoid(x):
    return (1 + np.tanh(np.asarray(x) / 2)) / 2


class Brain:
    def __init__(self, network, weights):
        self.network, self.units = network, np.zeros(network.hidden + 2)
        *self.hidden, left, right = np.split(
            np.asarray(weights, float), np.cumsum(network.neuron_sizes)[:-1]
        )
        self.outputs = [left, right]

    def think(self, inputs):
        def sums(neurons, sources):
            return np.array([neuron[0] + neuron[1:] @ sources for neuron in neurons])

        network = self.network
        if network.wiring == Wiring.SHORTCUT:
            sources = np.concatenate([inputs, np.tanh(sums(self.hidden, inputs))])
            return sums(self.outputs, sources).clip(-1, 1)
        if network.wiring == Wiring.LAYERED:
            return 2 * sigmoid(sums(self.outputs, sigmoid(sums(self.hidden, inputs)))) - 1
        time_constants = np.ones(len(self.units))
        if network.wiring == Wiring.LEAKY:
            time_constants[:-2] = np.resize([4, 16, 64], network.hidden)
        for _ in range(network.sweeps):
            new = sigmoid(sums(self.hidden + self.outputs, np.concatenate([inputs, self.units])))
            self.units = self.units + (new - self.units) / time_constants
        return 2 * self.units[-2:] - 1


def step_fitness(speeds, proximity):
    left, right = np.asarray(speeds) / 40
    return (left + right) / 2 * (1 - np.sqrt(abs(left - right))) * (1 - max(proximity) / 1023)


def cross(a, b):
    return a[0] * b[1] - a[1] * b[0]


def segments_cross(p, q, a, b):
    return (
        cross(q - p, a - p) * cross(q - p, b - p) < 0
        and cross(b - a, p - a) * cross(b - a, q - a) < 0
    )


def nearest_on(a, b, point):
    length_squared = (b - a) @ (b - a)
    return (
        a + (b - a) * np.clip((point - a) @ (b - a) / length_squared, 0, 1) if length_squared else a
    )


def proximity(arena, robot, pose):
    centre, heading = np.array(pose[:2], float), np.arctan2(pose[3], pose[2])
    shapes = [(row[:2], row[2:4], row[4]) for row in arena.surfaces]
    readings = np.zeros(8)
    for number, (a, b, radius) in enumerate(shapes):
        toward = nearest_on(a, b, centre) - centre
        distance = np.hypot(*toward)
        gap = distance - radius - robot.radius_mm
        seen = centre + toward * (distance - radius - 0.05) / distance
        if gap > robot.range_mm or any(
            np.hypot(*(nearest_on(centre, seen, c) - c)) < r
            if r
            else segments_cross(centre, seen, c, d)
            for other, (c, d, r) in enumerate(shapes)
            if other != number
        ):
            continue
        off_axis = np.arctan2(toward[1], toward[0]) - heading - np.radians(robot.direction_deg)
        level = 1023 * np.exp(-np.multiply(robot.decay_per_mm, gap - np.array(robot.saturation_mm)))
        readings = np.maximum(readings, level * np.cos(off_axis).clip(0) ** robot.cone_power)
    return np.minimum(readings + robot.floor, robot.ceiling)


def free_drive(robot, commands):
    """The pose before each step on an open floor, integrated in steps of 0.1 ms."""
    x = y = heading = 0.0
    speeds, targets, poses = np.zeros(2), np.zeros(2), []
    for command in commands:
        poses.append((x, y, heading))
        for tick in range(1000):
            if tick == 10 * robot.delay_ms:
                targets = command * np.array(robot.motor_gain)
            speeds += (targets - speeds) * -np.expm1(-0.1 / robot.lag_ms)
            left_mm, right_mm = speeds * 0.0008
            heading += (right_mm - left_mm) / robot.wheel_base_mm
            x += (left_mm + right_mm) / 2 * np.cos(heading)
            y += (left_mm + right_mm) / 2 * np.sin(heading)
    return np.array(poses)


def ray(arena, pose, place, direction_deg, length):
    """The distance from a sensor to the first surface along its axis, or its length."""
    x, y, cos, sin = np.asarray(pose, float)
    origin = np.array([x + place[0] * cos - place[1] * sin, y + place[0] * sin + place[1] * cos])
    angle = np.arctan2(sin, cos) + np.radians(direction_deg)
    axis, hits = np.array([np.cos(angle), np.sin(angle)]), [length]
    for *ends, radius in arena.surfaces:
        a, b = np.reshape(ends, (2, 2))
        if radius and abs(aside := cross(axis, a - origin)) < radius:
            hits.append((a - origin) @ axis - np.sqrt(radius**2 - aside**2))
        elif segments_cross(origin, origin + length * axis, a, b):
            hits.append(cross(a - origin, b - a) / cross(axis, b - a))
    return min(hit for hit in hits if hit >= 0)
