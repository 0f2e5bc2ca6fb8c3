"""What a trace's channels are called. One that is not listed here goes by its name."""

from typing import NamedTuple

from ..base.text import printable


class Channel(NamedTuple):
    label: str  # in a panel
    axis: str  # in words and units
    values: tuple[str, ...] = ()  # unless they are just numbered

    def value_name(self, number: int) -> str:
        return self.values[number] if number < len(self.values) else str(number)


SIDES = "left", "right"
CHANNELS = {
    "proximity": Channel("proximity", "proximity reading (larger is nearer)"),
    "ambient": Channel("ambient", "light reading (smaller is brighter)"),
    "floor": Channel("floor", "floor reading"),
    "ray": Channel("ray", "distance along the ray (mm)"),
    "bumper": Channel("bumper", "bumper (1: pressed)"),
    "bearing": Channel("bearing", "bearing of the goal (-1 to 1)"),
    "battery": Channel("battery", "charge left (1: full)"),
    "sight": Channel("sight", "another robot in sight (1: yes)"),
    "light": Channel("light", "light input", SIDES),
    "speed": Channel("wheels", "measured wheel speed (robot's units)", SIDES),
    "command": Channel("asked", "commanded wheel speed", SIDES),
    "step_fitness": Channel("Salomon's fitness", "a step's fitness by Salomon's formula"),
    "pose": Channel("pose", "x, y, and the heading's cosine and sine", ("x", "y", "cos", "sin")),
    "contact": Channel("contact", "contact (1: touching)"),
}


def describe_channel(name: str) -> Channel:
    words = printable(name.replace("_", " "))
    return CHANNELS.get(name) or Channel(words, words)
