from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ._world import World
from .arena import Pose

lanes: int

def run_trials(
    world: World,
    shape: Mapping[str, int],
    rules: Mapping[str, float],
    weights: NDArray[np.float32],
    starts: NDArray[np.float32],
    trial_keys: NDArray[np.uint64],
    first_individual: int,
    fitness: NDArray[np.float32],
    steps: NDArray[np.int32],
    trace: NDArray[np.float32] | None,
    end_poses: NDArray[np.float32] | None,
) -> None:
    """Run every row of `weights` from every row of `starts`, with the GIL released.

    Outputs have one entry for each job, individual by individual. A job's noise key is
    derive_key(trial key, individual). `trace` is (channels, steps, jobs).
    """

def recover(world: World, pose: NDArray[np.float32], key: int) -> tuple[int, bool]:
    """Run the recovery manoeuvre, updating `pose`. Returns its steps, and whether it worked."""

class Fleet:
    """Robots that the caller steps, each alone in its own copy of the world."""

    def __init__(self, world: World, count: int) -> None: ...
    def place(self, index: int, pose: Pose, key: int) -> None:
        """Put a robot at rest, and restart its clock and noise."""
    def sense(self, rules: Mapping[str, float]) -> None:
        """Refresh `state`, and count a control step."""
    def advance(
        self, speeds: NDArray[np.float32], duration_ms: int, delay_ms: int, dither: bool = False
    ) -> None:
        """Drive; the last speeds hold for `delay_ms`. With `dither`, speeds are in [-1, 1]."""
    @property
    def state(self) -> NDArray[np.float32]:
        """(channels, robots), as in a trace."""
    @property
    def travel_mm(self) -> NDArray[np.float64]:
        """(robots, 2): how far each wheel has rolled."""
