"""From the kernel's tallies to a trial's measures."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ....sim import Arena
from ....sim.trace import Floats

if TYPE_CHECKING:
    from .task import DrivingTask

Table = dict[str, NDArray[Any]]


def measure_names(task: "DrivingTask", arenas: Sequence[Arena]) -> list[str]:
    """All that a reward may name."""
    names = ["salomon"]
    if all(arena.lap_centre for arena in arenas):
        names.append("laps")
    return [*names, "contacts", "clean", "braked", "end_x_mm", "end_y_mm"]


def measures_from(tallies: Table, wanted: Collection[str], arena: Arena, starts: Floats) -> Table:
    """Tallies are (individuals, trials), or (trials,); `starts` has a row for each trial."""
    measures = dict(tallies)
    if "clean" in wanted:
        measures["clean"] = tallies["contacts"] == 0
    if "laps" in wanted and arena.lap_centre:
        x_mm, y_mm = arena.lap_centre
        first = np.arctan2(starts[:, 1] - y_mm, starts[:, 0] - x_mm).astype(float)
        last = np.arctan2(tallies["end_y_mm"] - y_mm, tallies["end_x_mm"] - x_mm)
        measures["laps"] = np.abs(tallies["crossings"] + (last - first) / (2 * np.pi))
    return measures
