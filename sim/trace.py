"""What trials gave: their totals, and step by step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# Where each quantity lies among the channels that the kernels record.
KHEPERA_CHANNELS = {
    "proximity": slice(0, 8),
    "ambient": slice(8, 16),
    "speed": slice(16, 18),
    "command": slice(18, 20),
    "step_fitness": slice(20, 21),
    "pose": slice(21, 25),
}
WIRE_CHANNELS = {name: where for name, where in KHEPERA_CHANNELS.items() if name != "pose"}
PHOTOTAXIS_CHANNELS = {"light": slice(0, 2), "command": slice(2, 4), "pose": slice(4, 8)}
CURES = {"pose": "it is known only offline", "ambient": "set task.ambient = true"}


def without_ambient(channels: dict[str, slice]) -> dict[str, slice]:
    """The light sensors are read only when the task asks for them."""
    return {name: where for name, where in channels.items() if name != "ambient"}


def channel_count(channels: dict[str, slice]) -> int:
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
    channels: dict[str, slice]

    def __getitem__(self, name: str) -> Floats:
        if name not in self.channels:
            cure = CURES.get(name, f"there are {', '.join(self.channels)}")
            raise NotRecordedError(f"these trials record no {name} ({cure})")
        return self.data[self.channels[name]].T

    @property
    def proximity(self) -> Floats:
        """Eight values from 0 to 1023; larger is nearer."""
        return self["proximity"]

    @property
    def ambient(self) -> Floats:
        """Eight values, about 500 in the dark; smaller is brighter."""
        return self["ambient"]

    @property
    def speed(self) -> Floats:
        """The measured wheel speeds, in units of 8 mm/s."""
        return self["speed"]

    @property
    def command(self) -> Floats:
        return self["command"]

    @property
    def step_fitness(self) -> Floats:
        """Salomon's Eq. 3, shaped (trials, steps)."""
        return self["step_fitness"][..., 0]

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
        return Trace(self.data[:, : self.steps[trial], one].copy(), self.steps[one], self.channels)

    def laps(self, centre_mm: tuple[float, float]) -> NDArray[np.float64]:
        """Each trial's net turns around a point, in either direction."""
        angle = np.arctan2(self.pose[..., 1] - centre_mm[1], self.pose[..., 0] - centre_mm[0])
        turns = (np.diff(angle.astype(np.float64)) / (2 * np.pi) + 0.5) % 1 - 0.5
        laps: NDArray[np.float64] = np.abs((turns * self.running[:, 1:]).sum(axis=1))
        return laps


class Trials(NamedTuple):
    """Each array is (individuals, trials). The trace runs through them individual by individual."""

    fitness: Floats
    steps: NDArray[np.int32]
    success: NDArray[np.bool_] | None = None
    trace: Trace | None = None
