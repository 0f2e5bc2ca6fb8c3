import numpy as np
from numpy.typing import NDArray

from ..fastcore._packed import PackedPlan, PackedRules, PackedShape
from ._world import World

lanes: int

def run_trials(
    world: World,
    network: PackedShape,
    packed_rules: PackedRules,
    weights: NDArray[np.float32],
    starts: NDArray[np.float32],
    trial_keys: NDArray[np.uint64],
    first_individual: int,
    thorough: bool,
    settles: bool,
    tallies: NDArray[np.float32],
    steps: NDArray[np.int32],
    trace: NDArray[np.float32] | None,
    end_poses: NDArray[np.float32] | None,
) -> None:
    """Run every row of `weights` from every row of `starts`, with the GIL released.

    Outputs have one entry for each job, individual by individual. A job's noise key is
    derive_key(trial key, individual). `tallies` is (tallies, jobs), and `trace` is
    (channels, steps, jobs). A start is a pose, then the x, y and size of each spot. The last five
    tallies are kept only if `thorough`. With `settles`, a frozen robot's trial is not stepped out.
    """

def recover(
    world: World, plan: PackedPlan, pose: NDArray[np.float32], key: int
) -> tuple[int, bool, int]:
    """Run the recovery manoeuvre, updating `pose`: its steps, its success and its contacts."""

class Fleet:
    """Robots that the caller steps, each alone in its own copy of the world."""

    def __init__(self, world: World, rules: PackedRules, count: int) -> None: ...
    def place(
        self, robots: NDArray[np.intp], starts: NDArray[np.float32], keys: NDArray[np.uint64]
    ) -> None:
        """Put robots at rest, and begin their trials, clocks and noise anew."""
    def sense(self, recording: bool = True) -> None:
        """Refresh `inputs`, and `state` if `recording`, and count a control step."""
    def steer(self, drives: NDArray[np.float32]) -> None:
        """Drive for a period as a controller would, by (robots, 2) shares of the top speed."""
    def advance(self, speeds: NDArray[np.float32], duration_ms: int, delay_ms: int) -> None:
        """Drive at (robots, 2) speeds. The last ones hold for `delay_ms`."""
    def poses(self) -> NDArray[np.float32]:
        """(robots, 4), after the last move."""
    def tallies(self) -> NDArray[np.float32]:
        """(tallies, robots), for each trial so far."""
    @property
    def state(self) -> NDArray[np.float32]:
        """(channels, robots), as in a trace. The command and contact are the last move's."""
    @property
    def inputs(self) -> NDArray[np.float32]:
        """(inputs, robots), as a network would see them."""
    @property
    def running(self) -> NDArray[np.bool_]:
        """Whether each trial goes on, as of the last call of any method but `place`."""
    @property
    def steps(self) -> NDArray[np.int32]: ...
    @property
    def travel_mm(self) -> NDArray[np.float64]:
        """(robots, 2): how far each wheel has rolled in `advance`."""
