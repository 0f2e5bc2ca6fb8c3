"""Measures: the named numbers that a trial gives. One that is not described here still works."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.text import number

Measures = dict[str, NDArray[np.float64]]

TOTAL = "total_"  # tells a run's sum of a cost from a trial's mean, where both are named


class Measure(NamedTuple):
    label: str  # for an axis or a column
    phrase: str = ""  # for its mean in a sentence, with {} for the number
    is_share: bool = False  # its mean is shown in per cent
    shown: bool = True  # its mean says something
    estimated: bool = False  # on a port, where it is worked out from the readings
    cost: str = ""  # if a run adds it up, the noun that it counts: "contact"
    axis: str = ""  # its mean in words and units, where the label says too little
    beside: str = ""  # it says something only of a task that has this measure too


MEASURES = {
    "salomon": Measure("Salomon's fitness", "{} by Salomon's formula", beside="laps"),
    "laps": Measure("laps", "{} laps each", axis="laps in a trial"),
    "success": Measure("success", "{} successful", is_share=True, axis="successful trials"),
    "contacts": Measure(
        "contacts", "{} contacts each", estimated=True, cost="contact", axis="contacts in a trial"
    ),
    "clean": Measure("clean trials", "{} clean", is_share=True, estimated=True),
    "braked": Measure("braked by the guard", is_share=True, shown=False),
    "end_x_mm": Measure("x at the end (mm)", shown=False),
    "end_y_mm": Measure("y at the end (mm)", shown=False),
    "goal_steps": Measure("steps in the goal", shown=False),
    "goal_distance_mm": Measure("distance from the goal (mm)", shown=False),
    "line": Measure("line following", shown=False),
    "roaming": Measure("roaming", shown=False),
    "distance_mm": Measure("distance driven (mm)", shown=False),
    "duration_s": Measure("duration (s)", shown=False),
    "effort": Measure("effort (m²)", shown=False),
    "cluster": Measure("robots in the largest cluster", "{} in one cluster", is_share=True),
    "dispersion": Measure("dispersion at the end", shown=False),
    "mean_dispersion": Measure("dispersion", shown=False),
    "disc_cluster": Measure(
        "discs in the largest cluster", "{} of the discs in one cluster", is_share=True
    ),
    "disc_dispersion": Measure("discs' dispersion at the end", shown=False),
    "disc_mean_dispersion": Measure("discs' dispersion", shown=False),
    "caught": Measure("trials with a catch", "{} with a catch", is_share=True),
    "catch_speed": Measure("speed of the catch", shown=False),
    "coverage": Measure("coverage", "coverage {}", is_share=True),
    "qd_score": Measure("QD score"),
}


def describe(name: str) -> Measure:
    if name.startswith(TOTAL) and (each := describe(name.removeprefix(TOTAL))).cost:
        axis = f"{each.label} in the whole evolution"
        return Measure(f"total {each.label}", estimated=each.estimated, axis=axis)
    return MEASURES.get(name) or Measure(name.replace("_", " "))


def worth_showing(names: Iterable[str]) -> list[str]:
    """Of one task's measures. JSON and CSV have them all."""
    described = {name: describe(name) for name in names}
    return [
        name
        for name, measure in described.items()
        if measure.shown and (not measure.beside or measure.beside in described)
    ]


def estimated_among(names: Iterable[str]) -> list[str]:
    """Those that are only estimates when they come from a port."""
    return [name for name in names if describe(name).estimated]


def in_figures(name: str, mean: float) -> str:
    if describe(name).is_share:  # never rounded to all or none
        return f"{min(max(mean, 0.01), 0.99) if 0 < mean < 1 else mean:.0%}"
    if 1_000 <= abs(mean) < 1e9:
        return f"{mean:,.0f}"
    return number(round(mean, 2) if abs(mean) >= 1 else mean)


def in_words(name: str, mean: float, on_a_port: bool = False) -> str:
    """A mean over trials, for a sentence."""
    measure, figure = describe(name), in_figures(name, mean)
    words = measure.phrase.format(figure) if measure.phrase else f"{measure.label} {figure}"
    return qualified(name, words, on_a_port)


def total_in_words(name: str, value: float, on_a_port: bool = False) -> str:
    """A cost that was added up, or else a figure of the search, such as its coverage."""
    if noun := describe(name).cost:
        return qualified(name, counted(round(value), noun), on_a_port)
    return in_words(name, value, on_a_port)


def qualified(name: str, words: str, on_a_port: bool) -> str:
    return f"{words} (estimated)" if on_a_port and describe(name).estimated else words


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


class Outcome(NamedTuple):
    """What a generation's trials gave, and what they cost."""

    measures: Measures  # each candidate's mean, "fitness" among them
    steps: int
    robot_seconds: float
    totals: Mapping[str, float] = {}  # further costs, such as contacts, that a run adds up

    @property
    def fitness(self) -> NDArray[np.float64]:
        return self.measures["fitness"]
