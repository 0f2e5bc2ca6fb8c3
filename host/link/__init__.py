"""The serial link and the control loop. They know the protocols, and nothing of evolution."""

from .connecting import connect, identify
from .driver import Driver, Wheels
from .epuck import EPuck
from .errors import BadReply, LinkError, LinkLost, PortError, Rebooted, Refused, WrongRobot
from .khepera import Khepera, WheelStatus
from .loop import ControlLoop, Readings, Spoiled, Step
from .thymio import Thymio

__all__ = [
    "BadReply",
    "ControlLoop",
    "Driver",
    "EPuck",
    "Khepera",
    "LinkError",
    "LinkLost",
    "PortError",
    "Readings",
    "Rebooted",
    "Refused",
    "Spoiled",
    "Step",
    "Thymio",
    "WheelStatus",
    "Wheels",
    "WrongRobot",
    "connect",
    "identify",
]
