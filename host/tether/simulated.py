"""An experiment's simulated robot, as the far end of a cable."""

from ...sim.faults import Faults
from ...sim.firmware import Firmware, firmware_for
from ...sim.robot import Robot
from ..base.errors import InputError
from ..experiments import Experiment


def make_firmware(experiment: Experiment, faults: Faults | None = None) -> Firmware:
    if experiment.arena is None or experiment.robot is None:
        raise InputError(f"the {experiment.task.name} task has no robot to put on a port")
    experiment.simulation()  # for its checks
    try:
        return firmware_for(Robot(experiment.arena, experiment.robot, experiment.seed), faults)
    except ValueError as error:
        raise InputError(f"{experiment.name}: {error}") from None
