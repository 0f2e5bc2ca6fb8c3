"""The champions of both teams in a co-evolution, as its state keeps them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...fastcore import Network
from ..algorithms import State
from ..controllers import Weights
from .run_format import keeps_champion


def part_of(state: State, name: str) -> State:
    """The arrays whose names begin with this and a dot, without that beginning."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}


class HallOfFame(NamedTuple):
    """A row for each generation whose champion a run keeps, and for the latest."""

    generations: NDArray[np.int64]
    first_team: Weights
    rivals: Weights

    @classmethod
    def empty(cls, first_team: Network, rivals: Network) -> Self:
        rows = (np.empty((0, each.weight_count), np.float32) for each in (first_team, rivals))
        return cls(np.empty(0, np.int64), *rows)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(*(state[f"hall.{name}"] for name in cls._fields))

    def state(self) -> State:
        return {f"hall.{name}": array for name, array in self._asdict().items()}

    @property
    def teams(self) -> tuple[Weights, Weights]:
        return self.first_team, self.rivals

    def joined_by(self, generation: int, first_team: Weights, rivals: Weights) -> Self:
        kept = slice(None if keeps_champion(generation - 1) else -1)
        return type(self)(
            np.append(self.generations[kept], generation),
            np.vstack([self.first_team[kept], first_team]),
            np.vstack([self.rivals[kept], rivals]),
        )

    def row_at(self, generation: int) -> int:
        """Of the last champions kept up to this generation."""
        return int(self.generations.searchsorted(generation, "right")) - 1
