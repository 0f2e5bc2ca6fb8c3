from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..fastcore._packed import PackedShape

lanes: int

def run_trials(
    physics: Mapping[str, float],
    network: PackedShape,
    weights: NDArray[np.float32],
    starts: NDArray[np.float32],
    fitness: NDArray[np.float32],
    steps: NDArray[np.int32],
    arrived: NDArray[np.bool_],
    trace: NDArray[np.float32] | None,
) -> None:
    """Run every row of `weights` from every row of `starts`, with the GIL released.

    A start is the heading's cosine and sine, and the light's x and y. Outputs have one entry for
    each job, individual by individual. `trace` is (channels, steps + 1, jobs).
    """

class Fleet:
    """Robots that the caller steps, each with its own light."""

    def __init__(self, physics: Mapping[str, float], count: int) -> None: ...
    def place(self, index: int, start: Sequence[float]) -> None: ...
    def sense(self) -> None:
        """Refresh `state`."""
    def advance(self, drive: NDArray[np.float32]) -> None:
        """One step at (robots, 2) drives in [-1, 1]. It renews the arrays below."""
    @property
    def state(self) -> NDArray[np.float32]:
        """(channels, robots), as in a trace."""
    @property
    def scores(self) -> NDArray[np.float32]:
        """The trial's fitness where it has just ended, and otherwise 0."""
    @property
    def ended(self) -> NDArray[np.bool_]: ...
    @property
    def arrived(self) -> NDArray[np.bool_]: ...
