"""Khepera trials in simulation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..fastcore import Network, TrialRules
from . import _khepera as one_lane
from ._world import World
from .kernels import khepera_for
from .trace import KHEPERA_CHANNELS, Floats, Trace, Trials, channel_count, without_ambient

NO_AMBIENT_CHANNELS = without_ambient(KHEPERA_CHANNELS)


@dataclass(frozen=True)
class KheperaBatch:
    world: World
    network: Network
    rules: TrialRules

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
        end_poses: Floats | None = None,
    ) -> Trials:
        """Run each row of `weights` from each start pose. Other threads may run meanwhile."""
        shape = len(weights), len(starts)
        jobs = shape[0] * shape[1]
        fitness, steps = np.empty(jobs, np.float32), np.empty(jobs, np.int32)
        data = None
        if record:
            data = np.empty((channel_count(KHEPERA_CHANNELS), self.rules.steps, jobs), np.float32)
        khepera_for(jobs, self.network.weight_count).run_trials(
            self.world,
            self.network.shape,
            self.rules.as_struct(self.network),
            weights,
            starts,
            trial_keys,
            first_individual,
            fitness,
            steps,
            data,
            end_poses,
        )
        channels = KHEPERA_CHANNELS if self.rules.ambient_inputs else NO_AMBIENT_CHANNELS
        trace = None if data is None else Trace(data, steps, channels)
        if trace is not None and self.rules.stall_steps:  # lanes run on until their neighbours end
            trace.data[:, ~trace.running.T] = 0
        return Trials(fitness.reshape(shape), steps.reshape(shape), None, trace)

    def recover(self, pose: Floats, key: int) -> tuple[int, bool]:
        """Run the manoeuvre between trials, updating `pose`: its steps, and whether it worked."""
        return one_lane.recover(self.world, pose, key)
