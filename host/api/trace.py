"""Traces as programs get them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ... import sim
from ...protocol.timing import PERIOD_S
from .tables import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMN_NAMES = {
    "speed": ("speed_left", "speed_right"),
    "command": ("command_left", "command_right"),
    "pose": ("x", "y", "heading_cos", "heading_sin"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Trace(sim.Trace):
    """Trials, step by step. A quantity is shaped (trials, steps, values), and 0 past the end."""

    period_s: float = PERIOD_S

    @classmethod
    def of(cls, trace: sim.Trace, period_s: float) -> Self:
        return cls(
            trace.data, trace.steps, trace.channels, trace.drawn, period_s, bodies=trace.bodies
        )

    def only(self, trial: int) -> Self:
        return self.of(super().only(trial), self.period_s)

    def of_robot(self, number: int) -> Self:
        return self.of(super().of_robot(number), self.period_s)

    def table(self) -> Table:
        """A row for each step of each trial, and of each robot of a team. All count from 1."""
        if self.bodies:
            parts = [self.of_robot(number).table() for number in range(self.bodies["pose"])]
            robots = np.repeat(np.arange(len(parts)) + 1, self.steps.sum())
            columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            return {"robot": robots} | columns
        trials, steps = np.nonzero(self.running)
        table: Table = {"trial": trials + 1, "step": steps + 1, "seconds": steps * self.period_s}
        for channel in self.channels:
            values = self[channel][trials, steps].T
            numbered = [f"{channel}_{number}" for number in range(len(values))]
            names = COLUMN_NAMES.get(channel, numbered if len(values) > 1 else [channel])
            table.update(zip(names, values, strict=True))
        return table

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        channel: str | None = None,
        trial: int = 1,
        robot: int = 1,
    ) -> "Axes":
        """A channel of one trial against time. "pose" draws its path."""
        from ..report.plots import plot_trace

        return plot_trace(
            self, ax, channel=channel, trial=trial, robot=robot, period_s=self.period_s
        )

    def __repr__(self) -> str:
        from ..ui.notebook import trace_text

        return trace_text(self)

    def _repr_html_(self) -> str:
        from ..ui.notebook import trace_html

        return trace_html(self)

    def __len__(self) -> int:
        return len(self.steps)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, sim.Trace)
            and self.channels == other.channels
            and np.array_equal(self.steps, other.steps)
            and np.array_equal(self.data, other.data)
        )

    def __dir__(self) -> list[str]:
        return [*{*super().__dir__(), *self.channels}]
