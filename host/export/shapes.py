"""A scene as coloured lines, patches and labels, which figures, GIFs and notebooks all draw."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..base.text import duration
from ..tasks.scene import UNIT_CIRCLE, FloorLine, Points, Scene

WALL, INK, EDGE = "#444444", "#333333", "#bbbbbb"
LIGHT, LIGHT_EDGE = "#ffe08a", "#e69f00"
GOAL, GOAL_EDGE = "#f6dcec", "#cc79a7"
BODY, BODY_EDGE = "#dcecf7", "#0072b2"
SENSOR, BEAM, CONTACT = "#e69f00", "#f0c6a8", "#d7191c"
OTHERS = {  # each kind's inside, its edge, and its trail
    "disc": ("#e3d3ae", "#8a6d2f", "#e3d3ae"),
    "robot": ("#eef5fb", "#5a9bc8", "#c9dff0"),
    "rival": ("#fbe0cc", "#d55e00", "#f3bf98"),
}
WHOLE_TRAILS, TRAIL_POINTS = 3, 200  # of more bodies, only the trails' ends are drawn
BLACK_FLOOR = 0.6  # is drawn this light, so that a trail shows on it
# Time runs from light to dark, so that it also shows in grey and to the colour-blind.
TIMES = (
    *("#8ccf6f", "#6cc47e", "#4db78d", "#35a898", "#28989f", "#2487a3"),
    *("#2675a3", "#29629e", "#2b4f93", "#2a3c82", "#252a6b", "#1b1a50"),
)
CROSS = np.array([[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]])
# As shares of the picture's longer side:
CROSS_SIZE, MARGIN, KEY_DROP, LABEL_DROP, LABEL_ROOM = 0.011, 0.02, 0.045, 0.07, 0.06
NARROWEST_KEY = 0.9

Corners = tuple[tuple[float, float], tuple[float, float]]


class Layer(NamedTuple):
    paths: Sequence[Points]
    colour: str
    width: float = 0  # in points on paper; with none, the paths are filled


class Label(NamedTuple):
    text: str
    at: tuple[float, float]  # the middle of its top edge


class Picture(NamedTuple):
    corners: Corners
    layers: list[Layer]  # later ones lie on top
    labels: list[Label]


def still(scene: Scene, robots: Sequence[int] | None = None) -> Picture:
    """The whole trial, with a key below. With `robots`, only the robot at each of those poses."""
    layers, key = backdrop(scene), Key(scene)
    labels = [key.scale_label]
    layers.append(key.scale_bar)
    if robots is None and len(scene.poses):
        last = len(scene.poses) - 1
        layers += [*_others_trails(scene), *_body(scene, 0), *trail(scene, 0, last)]
        layers += [*_others(scene, last), *key.time_bar(1)]
        layers += [Layer([scene.body(last), scene.spoke(last)], TIMES[-1], 0.8), crosses(scene)]
        labels.append(key.time_label(f"0 to {duration(scene.seconds)}"))
        if scene.counts_contacts:
            layers += [key.cross] if len(scene.marked_contacts()) else []
            labels.append(key.contacts_label(scene.contacts_in_words()))
    if robots is not None:
        layers += _others(scene, 0)
    for pose in robots or ():
        layers += _body(scene, pose)
    return Picture(key.corners, [layer for layer in layers if len(layer.paths)], labels)


def backdrop(scene: Scene) -> list[Layer]:
    """All that stands still."""
    layers = []
    for zone in scene.zones:
        edge = scene.cropped(zone.outline)
        layers.append(Layer([edge], _grey(zone.shade)))
        layers.append(Layer([edge], LIGHT_EDGE, 1.5) if zone.charger else Layer([edge], EDGE, 0.5))
    layers += [Layer(list(_ribbon(line)), _grey(line.shade)) for line in scene.lines]
    goals = [scene.cropped(goal.outline) for goal in scene.goals]
    layers += [Layer(goals, GOAL), Layer(goals, GOAL_EDGE, 1)]
    layers += [Layer(scene.lights, LIGHT), Layer(scene.lights, LIGHT_EDGE, 1)]
    return [*layers, Layer(scene.walls, WALL, 1.4)]


def trail(scene: Scene, first: int, last: int) -> Iterator[Layer]:
    """The path between two steps, in the colours of its times."""
    ends = np.linspace(0, len(scene.poses) - 1, len(TIMES) + 1).round().astype(int)
    for colour, (start, stop) in zip(TIMES, pairwise(ends.clip(first, last)), strict=True):
        if stop > start:
            yield Layer([scene.poses[start : stop + 1, :2]], colour, 1.1)


def crosses(scene: Scene, until_step: int | None = None, skipped: int = 0) -> Layer:
    """One for each contact, after the first `skipped`."""
    arms = CROSS * CROSS_SIZE * longer_side(scene.corners)
    spots = scene.marked_contacts(until_step)[skipped:]
    return Layer([arm + spot for spot in spots for arm in arms], CONTACT, 1.1)


def robot_at(scene: Scene, step: int) -> list[Layer]:
    """The robot, what it senses, and all else that moves."""
    beams, glows = Layer(scene.beams(step), BEAM, 0.8), Layer(scene.glows(step), SENSOR, 1.8)
    dot = UNIT_CIRCLE[::4] * 0.1 * scene.robot_radius
    sensors = Layer([dot + place for place in scene.sensors(step)], SENSOR)
    return [beams, *_others(scene, step), *_body(scene, step), sensors, glows]


def longer_side(corners: Corners) -> float:
    (left, bottom), (right, top) = corners
    return max(right - left, top - bottom)


class Key:
    """The strip under a scene: a scale bar, the count of contacts, and the colours of time."""

    def __init__(self, scene: Scene) -> None:
        (left, bottom), (right, top) = scene.corners
        side = self._side = longer_side(scene.corners)
        half = max(right - left, NARROWEST_KEY * side) / 2
        self._middle, self._bottom = (left + right) / 2, bottom
        left, right, margin = self._middle - half, self._middle + half, MARGIN * side
        lowest = bottom - (LABEL_DROP + LABEL_ROOM) * side
        self.corners: Corners = (left - margin, lowest), (right + margin, top + margin)

        length, centre = _round_down(0.25 * side), left + 0.125 * side
        self.scale_bar = Layer([self._bar(centre - length / 2, centre + length / 2)], INK, 1.6)
        self.scale_label = self._label(f"{length:,g} {scene.unit}", centre)
        self._time_ends = np.linspace(right - 0.24 * side, right, len(TIMES) + 1)
        spot = self._middle, bottom - KEY_DROP * side
        self.cross = Layer(list(CROSS * CROSS_SIZE * side + spot), CONTACT, 1.1)

    def time_bar(self, share: float) -> list[Layer]:
        """The first `share` of the trial."""
        bars = zip(TIMES[: math.ceil(share * len(TIMES))], pairwise(self._time_ends), strict=False)
        return [Layer([self._bar(*ends)], colour, 3) for colour, ends in bars]

    def time_label(self, text: str) -> Label:
        return self._label(text, self._time_ends.mean())

    def contacts_label(self, text: str) -> Label:
        return self._label(text, self._middle)

    def _bar(self, start: float, end: float) -> Points:
        y = self._bottom - KEY_DROP * self._side
        return np.array([(start, y), (end, y)])

    def _label(self, text: str, x: float) -> Label:
        return Label(text, (x, self._bottom - LABEL_DROP * self._side))


def _body(scene: Scene, step: int) -> list[Layer]:
    outline = scene.body(step)
    return [Layer([outline], BODY), Layer([outline, scene.spoke(step)], BODY_EDGE, 0.8)]


def _others(scene: Scene, step: int) -> Iterator[Layer]:
    for kind, (inside, edge, _) in OTHERS.items():
        outlines = scene.others(kind, step)
        yield from (Layer(outlines, inside), Layer(outlines, edge, 0.7))


def _others_trails(scene: Scene) -> Iterator[Layer]:
    """Where they began, and faint trails: the shorter the more there are, to make no tangle."""
    for kind, (*_, colour) in OTHERS.items():
        if paths := [body.poses[:, :2] for body in scene.bodies if body.kind == kind]:
            steps = math.ceil(len(scene.poses) * min(WHOLE_TRAILS / len(paths), 1))
            stride = math.ceil(steps / TRAIL_POINTS)
            ends = [path[::-1][: steps + 1 : stride] for path in paths]
            yield from (Layer(scene.others(kind, 0), colour, 0.7), Layer(ends, colour, 0.7))


def _grey(shade: float) -> str:
    level = round(255 * (BLACK_FLOOR + (1 - BLACK_FLOOR) * shade))
    return "#" + bytes([level] * 3).hex()


def _ribbon(line: FloorLine) -> Iterator[Points]:
    """Patches that cover it, since its width is on the floor and not on paper."""
    for start, end in pairwise(line.points):
        if length := math.dist(start, end):
            aside = (end - start)[::-1] * (1, -1) * line.width / 2 / length
            yield np.array([start + aside, end + aside, end - aside, start - aside])
    yield from (UNIT_CIRCLE[::4] * line.width / 2 + point for point in line.points)


def _round_down(length: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(length))
    return max(step * power for step in (1, 2, 5) if step * power <= length or step == 1)
