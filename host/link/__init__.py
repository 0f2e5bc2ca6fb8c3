"""The serial link and the control loop. They know the protocol, and nothing of evolution."""

from .errors import BadReply, LinkError, LinkLost, PortError, Rebooted, Refused, WrongRobot
from .khepera import Khepera, Wheels, WheelStatus
from .loop import PERIOD_SECONDS, ControlLoop, Readings, Spoiled, Step

__all__ = [
    "PERIOD_SECONDS",
    "BadReply",
    "ControlLoop",
    "Khepera",
    "LinkError",
    "LinkLost",
    "PortError",
    "Readings",
    "Rebooted",
    "Refused",
    "Spoiled",
    "Step",
    "WheelStatus",
    "Wheels",
    "WrongRobot",
]
