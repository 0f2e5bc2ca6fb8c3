"""What trials gave: their totals, and step by step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Channels = dict[str, slice]  # where each quantity lies among a trace's rows

CURES = {"pose": "it is known only offline", "ambient": "set task.ambient = true"}


def lay_out(widths: Mapping[str, int]) -> Channels:
    """Quantities one after another, each with so many values."""
    ends = pairwise(accumulate(widths.values(), initial=0))
    return {name: slice(*pair) for name, pair in zip(widths, ends, strict=True)}


def channel_count(channels: Channels) -> int:
    return int(max(where.stop for where in channels.values()))


class NotRecordedError(AttributeError):
    """The trace lacks the quantity asked for."""


@dataclass(frozen=True)
class Trace:
    """Recorded trials. A quantity is shaped (trials, steps, values), and 0 past a trial's end.

    Readings and commands are raw, as they cross the wire, left wheel first.
    """

    data: Floats  # (channels, steps, trials)
    steps: NDArray[np.int32]  # how long each trial ran
    channels: Channels
    drawn: Mapping[str, Floats] = field(default_factory=dict)  # each with a row for each trial
    # Where an arena holds several bodies: how many share each channel. Those get an axis of
    # their own, after the steps.
    bodies: Mapping[str, int] = field(default_factory=dict, kw_only=True)

    @classmethod
    def of_one_trial(cls, rows: ArrayLike, channels: Channels) -> "Trace":
        """From a row for each step."""
        data = np.asarray(rows, np.float32).reshape(-1, channel_count(channels))
        return cls(data.T[..., None].copy(), np.array([len(data)], np.int32), channels)

    def __getattr__(self, name: str) -> Floats:
        """Any quantity by its name, such as a further group of sensors."""
        if name.startswith("_") or name in ("channels", "drawn", "bodies"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Floats:
        if name in self.drawn:
            return self.drawn[name]
        if name not in self.channels:
            cure = CURES.get(name, f"there are {', '.join([*self.channels, *self.drawn])}")
            raise NotRecordedError(f"these trials record no {name} ({cure})")
        values = self.data[self.channels[name]].T
        return values.reshape(*values.shape[:2], self.bodies[name], -1) if self.bodies else values

    @property
    def proximity(self) -> Floats:
        """A value for each sensor, from 0 to 1023 on a Khepera; larger is nearer."""
        return self["proximity"]

    @property
    def ambient(self) -> Floats:
        """About 500 in the dark on a Khepera; smaller is brighter."""
        return self["ambient"]

    @property
    def speed(self) -> Floats:
        """The measured wheel speeds, in the robot's own unit: 8 mm/s on a Khepera."""
        return self["speed"]

    @property
    def command(self) -> Floats:
        return self["command"]

    @property
    def step_fitness(self) -> Floats:
        """Salomon's Eq. 3, shaped (trials, steps)."""
        return self["step_fitness"][..., 0]

    @property
    def contact(self) -> Floats:
        """1 where a step's move met a surface, shaped (trials, steps). On a port, an estimate."""
        return self["contact"][..., 0]

    @property
    def light(self) -> Floats:
        """The phototaxis robot's left and right inputs."""
        return self["light"]

    @property
    def pose(self) -> Floats:
        """x, y, and the heading's cosine and sine. Offline only."""
        return self["pose"]

    @property
    def running(self) -> NDArray[np.bool_]:
        """(trials, steps): whether the trial was still going."""
        return (np.arange(self.data.shape[1])[:, None] < self.steps).T

    def only(self, trial: int) -> "Trace":
        """One trial, cut to its length."""
        one = slice(trial, trial + 1)
        data = self.data[:, : self.steps[trial], one].copy()
        drawn = {name: rows[one] for name, rows in self.drawn.items()}
        return Trace(data, self.steps[one], self.channels, drawn, bodies=self.bodies)

    def of_robot(self, number: int) -> "Trace":
        """What one robot of the first team did, as if it had been alone."""
        if not self.bodies:
            return self
        own = [name for name in self.channels if name != "discs" and not name.startswith("rival_")]
        parts = {name: self[name][:, :, number].T for name in own}
        channels = lay_out({name: len(part) for name, part in parts.items()})
        return Trace(np.concatenate(list(parts.values())), self.steps, channels, self.drawn)

    def laps(self, centre_mm: tuple[float, float]) -> NDArray[np.float64]:
        """Each trial's net turns around a point, in either direction."""
        angle = np.arctan2(self.pose[..., 1] - centre_mm[1], self.pose[..., 0] - centre_mm[0])
        turns = (np.diff(angle.astype(np.float64)) / (2 * np.pi) + 0.5) % 1 - 0.5
        laps: NDArray[np.float64] = np.abs((turns * self.running[:, 1:]).sum(axis=1))
        return laps


class Trials(NamedTuple):
    """Each array is (individuals, trials). The trace runs through them individual by individual."""

    measures: dict[str, NDArray[Any]]  # "fitness" among them
    steps: NDArray[np.int32]
    trace: Trace | None = None
