from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..fastcore._packed import PackedRules, PackedShape
from ._world import World

lanes: int

def run_trials(
    teams: Sequence[tuple[int, World, PackedShape, PackedRules, NDArray[np.float32]]],
    disc_world: World | None,
    disc_count: int,
    most_pairs: int,
    end_on_catch: bool,
    starts: NDArray[np.float32],
    start_of: NDArray[np.intp],
    keys: NDArray[np.uint64],
    tallies: NDArray[np.float32],
    arena_tallies: NDArray[np.float32],
    steps: NDArray[np.int32],
    trace: NDArray[np.float32] | None,
) -> None:
    """Run one trial for each of `keys`, with the GIL released.

    A team is its size, world, network, rules, and weights for each job. `starts` is (layouts,
    bodies, start), and `start_of` gives each job's layout. `tallies` is (tallies, bodies, jobs),
    and `trace` (each body's channels in turn, steps, jobs). The caller sees to it that no bodies
    overlap at the start, that `most_pairs` close ones suffice, and that all in reach fit a list.
    """

class Fleet:
    """Arenas whose first team the caller steers. Rivals think for themselves."""

    def __init__(
        self,
        teams: Sequence[tuple[int, World, PackedShape, PackedRules, NDArray[np.float32]]],
        disc_world: World | None,
        disc_count: int,
        most_pairs: int,
        end_on_catch: bool,
        count: int,
    ) -> None: ...
    def place(
        self, numbers: NDArray[np.intp], starts: NDArray[np.float32], keys: NDArray[np.uint64]
    ) -> None:
        """Begin trials in these arenas, from (arenas, bodies, start)."""
    def sense(self) -> None:
        """Refresh `inputs` and `state`, and count a control step."""
    def steer(self, drives: NDArray[np.float32]) -> None:
        """Drive for a period, by (arenas, robots, 2) shares of the top speed."""
    def tallies(self) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int32]]:
        """The bodies' and the arenas' tallies so far, and the steps, as `run_trials` gives them."""
    @property
    def state(self) -> NDArray[np.float32]:
        """(each body's channels in turn, arenas). After `steer`, it is that step of a trace."""
    @property
    def inputs(self) -> NDArray[np.float32]:
        """(robots, inputs, arenas), as a network would see them."""
    @property
    def running(self) -> NDArray[np.bool_]: ...
