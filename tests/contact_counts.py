"""The contacts that a rig estimates, beside those that the simulated robot really had."""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bench import wired
from khevo.fastcore import Brain
from khevo.host.calibration import measure
from khevo.host.runs.evolution import Evolution
from khevo.host.tether import Attendant, Rig
from khevo.sim.firmware import firmware_for
from khevo.sim.robot import Robot
from khevo.sim.virtual_time import run_in_virtual_time


class Watched(Robot):
    """It keeps count of its whole turns, and of its time on a wall."""

    turns, touching_ms = 0.0, 0

    def advance_to(self, time_ms):
        before, before_ms = complex(*self.pose[2:]), self.time_ms
        super().advance_to(time_ms)
        self.turns += np.angle(complex(*self.pose[2:]) / before) / math.tau
        self.touching_ms += self.time_ms - before_ms if self.touching else 0


class Counts(NamedTuple):
    true: np.ndarray  # contacts in each trial
    estimated: np.ndarray
    pushing: np.ndarray  # whether it spent half the trial on a wall
    turns_error: float  # of the cable's count, at the end


def champion_of(experiment, robot):
    experiment = replace(experiment, robot=robot)
    evolution = Evolution(experiment)
    evolution.evolve_offline(experiment.simulation())
    return evolution.champion


def counts(robot, told, candidates, calibrate=False):
    """One trial for each row of weights, with a recovery before each."""
    firmware, attendant = firmware_for(robot), Attendant(lambda _: None)

    async def drive():
        async with wired(firmware, firmware.baud) as (driver, _):
            rig, rows = Rig(driver, told, attendant), []
            if calibrate:
                calibration = await measure(rig)
                rig = Rig(driver, replace(told, robot=calibration.profile), attendant)
                rig.winding.turns = calibration.cable_turns
            await rig.prepare()
            for key, weights in enumerate(candidates):
                before, before_ms = robot.contacts, robot.touching_ms
                think = Brain(told.network, weights).think
                driven = await rig.trial(lambda think=think: think, rig.rules(), key)
                pushing = robot.touching_ms - before_ms > 50 * told.task.steps
                rows.append((robot.contacts - before, driven.measures["contacts"], pushing))
                await rig.reset()
            return Counts(*np.array(rows).T, rig.winding.turns - robot.turns)

    return run_in_virtual_time(drive())
