"""The search for a light, with the thinking done by a user's policy."""

from dataclasses import dataclass

import numpy as np

from ....sim import PhototaxisBatch, Trace, Trials, kernels
from ....sim.phototaxis import CHANNELS
from ....sim.trace import Floats, channel_count
from ...controllers.policy import Actor, PolicyNetwork, in_batches


@dataclass(frozen=True)
class PhototaxisPolicyBatch(PhototaxisBatch):
    network: PolicyNetwork

    def run(self, weights: Floats, starts: Floats, *, record: bool = False) -> Trials:
        shape, code = (len(weights), len(starts)), self.network.needed_code()
        jobs = shape[0] * shape[1]
        fitness, steps = np.zeros(jobs, np.float32), np.zeros(jobs, np.int32)
        arrived = np.zeros(jobs, bool)
        data = np.zeros((channel_count(CHANNELS), (self.steps + 1) * record, jobs), np.float32)
        for part, individuals, trials in in_batches(self.network, *shape):
            fleet = kernels.phototaxis.Fleet(self.physics, len(trials))
            for robot, start in enumerate(starts[trials].tolist()):
                fleet.place(robot, start)
            going, step = np.ones(len(trials), bool), 0
            with code.running():
                actor = Actor(code, weights[individuals])
                while going.any():
                    fleet.sense()
                    fleet.advance(actor(fleet.state[CHANNELS["light"]].T))
                    if record:
                        data[:, step, part] = fleet.state * going
                    step += 1
                    ended = np.flatnonzero(going & fleet.ended)
                    fitness[part][ended], steps[part][ended] = fleet.scores[ended], step
                    arrived[part][ended], going[ended] = fleet.arrived[ended], False
        measures = {"fitness": fitness.reshape(shape), "success": arrived.reshape(shape)}
        return Trials(
            measures, steps.reshape(shape), Trace(data, steps, CHANNELS) if record else None
        )
