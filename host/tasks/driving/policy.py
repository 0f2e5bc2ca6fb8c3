"""Trials in an arena whose thinking is done by a user's policy, a step at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....fastcore import derive_key
from ....sim import DrivingBatch, Trace, kernels
from ....sim.batch import TALLIES
from ....sim.crowd import CrowdBatch
from ....sim.trace import Floats, channel_count
from ...controllers.policy import Actor, PolicyNetwork, in_batches


@dataclass(frozen=True)
class PolicyBatch(DrivingBatch):
    """The same trials as a `DrivingBatch`, to the bit, for a policy that thinks alike."""

    network: PolicyNetwork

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
        shape, code = (len(weights), len(starts)), self.network.needed_code()
        jobs = shape[0] * shape[1]
        tallies, steps = np.empty((len(TALLIES), jobs), np.float32), np.empty(jobs, np.int32)
        data = np.zeros((channel_count(self.channels), self.rules.steps * record, jobs), np.float32)
        poses = np.empty((jobs, 4), np.float32) if end_poses is None else end_poses[:, :4]
        for part, individuals, trials in in_batches(self.network, *shape):
            pairs = zip(trial_keys[trials].tolist(), individuals.tolist(), strict=True)
            keys = [derive_key(key, first_individual + individual) for key, individual in pairs]
            fleet = kernels.driving_for(len(keys), 0).Fleet(
                self.world, self.rules.pack(), len(keys)
            )
            fleet.place(np.arange(len(keys)), starts[trials], np.array(keys, np.uint64))
            with code.running():
                actor = Actor(code, weights[individuals])
                _drive(fleet, actor, tallies[:, part], poses[part], data[..., part])
            steps[part] = fleet.steps
        trace = Trace(data, steps, self.channels) if record else None
        if trace is not None:
            data[:, ~trace.running.T] = 0
        return tallies.reshape(len(TALLIES), *shape), steps.reshape(shape), trace


def _drive(
    fleet: "kernels.driving.Fleet", actor: Actor, tallies: Floats, poses: Floats, data: Floats
) -> None:
    """Each robot's tallies and pose are taken as its trial ends: it drives on with the others."""
    going, step, record = np.ones(len(poses), bool), 0, bool(data.size)
    left = len(going)
    while left:
        fleet.sense(record)
        fleet.steer(actor(fleet.inputs.T))
        if record:
            data[:, step] = fleet.state
        step += 1
        if (still := np.count_nonzero(fleet.running)) < left:
            ended = np.flatnonzero(going & ~fleet.running)
            tallies[:, ended], poses[ended] = fleet.tallies()[:, ended], fleet.poses()[ended]
            going[ended], left = False, int(still)


@dataclass(frozen=True)
class PolicyCrowdBatch(CrowdBatch):
    """Each robot of the first team is a row of the policy's batch, with its team's genome."""

    def run(
        self,
        weights: Sequence[Floats],
        starts: Floats,
        start_of: NDArray[np.intp],
        keys: NDArray[np.uint64],
        record: bool = False,
    ) -> tuple[Floats, Floats, NDArray[np.int32], Trace | None]:
        team, jobs = self.teams[0], len(keys)
        assert isinstance(team.network, PolicyNetwork)
        fleet = self.fleet(weights[-1])
        fleet.place(np.arange(jobs), starts[start_of], keys)
        results, going, step = fleet.tallies(), np.ones(jobs, bool), 0
        data = np.zeros((len(fleet.state), team.rules.steps * record, jobs), np.float32)
        with (code := team.network.needed_code()).running():
            actor = Actor(code, weights[0].repeat(team.size, axis=0))
            while going.any():
                fleet.sense()
                inputs = np.moveaxis(fleet.inputs, 2, 0).reshape(jobs * team.size, -1)
                fleet.steer(actor(inputs).reshape(jobs, team.size, 2))
                if record:
                    data[:, step] = fleet.state
                step += 1
                if (ended := going & ~fleet.running).any():
                    for kept, now in zip(results, fleet.tallies(), strict=True):
                        kept[..., ended] = now[..., ended]
                    going &= ~ended
        return *results, self.trace(data, results[2]) if record else None
