"""From the kernel's tallies to a trial's measures."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....sim import Arena
from ....sim.batch import TALLIES
from ....sim.trace import Floats

Values = NDArray[Any]
ROW_OF = {name: row for row, name in enumerate(TALLIES)}


class Tallied(NamedTuple):
    """What some trials left. Their last axis runs over the rows of `starts`."""

    tallies: Floats
    steps: NDArray[np.int32]
    starts: Floats  # as the kernel took them
    arena: Arena | None  # unknown on a port
    period_s: float
    step_mm: float  # at unit speed
    end_on_contact: bool

    def tally(self, name: str) -> Values:
        row: Values = self.tallies[ROW_OF[name]]
        return row

    def measures(self, names: Collection[str]) -> dict[str, Values]:
        return {
            name: DERIVED[name](self) if name in DERIVED else self.tally(name)
            for name in names
            if name in DERIVED or name in ROW_OF
        }


def _laps(trials: Tallied) -> Values:
    assert trials.arena
    x_mm, y_mm = trials.arena.lap_centre or (0, 0)
    first = np.arctan2(trials.starts[..., 1] - y_mm, trials.starts[..., 0] - x_mm).astype(float)
    last = np.arctan2(trials.tally("end_y_mm") - y_mm, trials.tally("end_x_mm") - x_mm)
    return np.asarray(np.abs(trials.tally("crossings") + (last - first) / (2 * np.pi)))


def _squared_goal_distance(trials: Tallied) -> Values:
    x_mm, y_mm = trials.tally("end_x_mm") - trials.starts[..., 4], trials.tally("end_y_mm")
    y_mm = y_mm - trials.starts[..., 5]
    return np.asarray(x_mm * x_mm + y_mm * y_mm)


def _success(trials: Tallied) -> Values:
    """It ended in the goal; or, with no goal, its battery lasted."""
    reached = trials.tally("charge") > 0
    if trials.arena and trials.arena.has_goal:
        reached &= _squared_goal_distance(trials) < trials.starts[..., 6] * trials.starts[..., 6]
    return reached & (trials.tally("contacts") == 0) if trials.end_on_contact else reached


DERIVED: dict[str, Callable[[Tallied], Values]] = {
    "clean": lambda trials: trials.tally("contacts") == 0,
    "laps": _laps,
    "success": _success,
    "goal_distance_mm": lambda trials: np.sqrt(_squared_goal_distance(trials)),
    "duration_s": lambda trials: trials.steps * trials.period_s,
    "effort": lambda trials: trials.tally("effort") * (trials.step_mm / 1000) ** 2,  # as Kheperax's
}
THOROUGH = frozenset(("laps", "distance_mm", "effort", "line", "roaming"))  # these cost extra
# These go on changing after a robot has frozen.
UNSETTLED = frozenset(("salomon", "goal_steps", "duration_s", "line", "roaming"))
ON_A_PORT = "salomon", "contacts", "clean", "line", "braked", "duration_s", "effort"


def measure_names(arenas: Sequence[Arena], groups: Collection[str], has_battery: bool) -> list[str]:
    """All that trials in these arenas give, when these groups of sensors are read."""
    has_goal = all(arena.has_goal for arena in arenas)
    applies = {
        "success": has_goal or has_battery,
        "salomon": "proximity" in groups,
        "laps": all(arena.lap_centre for arena in arenas),
        "contacts": True,
        "clean": True,
        "goal_steps": has_goal,
        "goal_distance_mm": has_goal,
        "line": "floor" in groups and any(arena.lines for arena in arenas),
        "roaming": "battery" in groups,
    }
    always = "braked", "end_x_mm", "end_y_mm", "distance_mm", "duration_s", "effort"
    return [*(name for name in applies if applies[name]), *always]
