"""Trials of a two-wheeled robot in an arena, on the general kernel."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..fastcore import Network, RecoveryPlan, TrialRules
from . import _driving as one_lane
from ._world import World
from .kernels import driving_for
from .sensors import SensorGroup
from .trace import Channels, Floats, Trace, channel_count, lay_out

# What the kernel keeps of each trial, and what it keeps besides when it is asked to be thorough.
TALLIES = (
    *("salomon", "braked", "contacts", "end_x_mm", "end_y_mm", "goal_steps", "charge"),
    *("crossings", "distance_mm", "effort", "line", "roaming"),
)


def channels_of(groups: Iterable[SensorGroup], *, on_a_port: bool = False) -> Channels:
    """What a trial records when it reads these sensors."""
    widths = {group.name: len(group.readings) for group in groups}
    widths |= {"speed": 2, "command": 2, "step_fitness": 1}
    return lay_out(widths | ({} if on_a_port else {"pose": 4}) | {"contact": 1})


@dataclass(frozen=True)
class DrivingBatch:
    world: World
    network: Network
    rules: TrialRules
    channels: Channels

    def __post_init__(self) -> None:
        if self.rules.top_speed > self.world.top_speed:
            raise ValueError("the world was built for a lower top speed")

    def run(
        self,
        weights: Floats,
        starts: Floats,
        trial_keys: NDArray[np.uint64],
        first_individual: int = 0,
        *,
        record: bool = False,
        thorough: bool = False,
        settles: bool = False,
        end_poses: Floats | None = None,
    ) -> tuple[Floats, NDArray[np.int32], Trace | None]:
        """Each row of `weights` from each start: tallies, steps and trace. It frees the GIL."""
        shape = len(weights), len(starts)
        jobs = shape[0] * shape[1]
        tallies, steps = np.empty((len(TALLIES), jobs), np.float32), np.empty(jobs, np.int32)
        data = None
        if record:
            data = np.empty((channel_count(self.channels), self.rules.steps, jobs), np.float32)
        driving_for(jobs, self.network.weight_count).run_trials(
            self.world,
            self.network.shape,
            self.rules.pack(),
            weights,
            starts,
            trial_keys,
            first_individual,
            thorough,
            settles,
            tallies,
            steps,
            data,
            end_poses,
        )
        trace = None if data is None else Trace(data, steps, self.channels)
        if trace is not None and steps.min() < self.rules.steps:  # lanes run on with the others
            trace.data[:, ~trace.running.T] = 0
        return tallies.reshape(len(TALLIES), *shape), steps.reshape(shape), trace

    def recover(self, plan: RecoveryPlan, pose: Floats, key: int) -> tuple[int, bool, int]:
        """Run the manoeuvre between trials, updating `pose`: its steps, success and contacts."""
        return one_lane.recover(self.world, plan.pack(), pose, key)
