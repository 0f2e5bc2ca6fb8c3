"""Simulated robots' answers to their protocols. They do no I/O and read no clock."""

from ..faults import Faults
from ..robot import Robot
from .base import Firmware
from .epuck import EPuckFirmware
from .khepera import KheperaFirmware
from .thymio import ThymioFirmware

__all__ = ["EPuckFirmware", "Firmware", "KheperaFirmware", "ThymioFirmware", "firmware_for"]

FIRMWARES: dict[str, type[Firmware]] = {
    "khepera": KheperaFirmware,
    "epuck": EPuckFirmware,
    "thymio": ThymioFirmware,
}


def firmware_for(robot: Robot, faults: Faults | None = None) -> Firmware:
    """The one for its profile's protocol. Raises ValueError if that cannot carry its readings."""
    profile = robot.profile
    if (firmware := FIRMWARES.get(profile.protocol)) is None:
        raise ValueError(
            f"a robot on a port speaks one of {', '.join(FIRMWARES)}, and this one's "
            f"robot.protocol is {profile.protocol!r}"
        )
    if profile.infrared_count != firmware.infrared_count or profile.ceiling > firmware.ceiling:
        raise ValueError(
            f"the {profile.protocol} protocol carries {firmware.infrared_count} proximity readings "
            f"of up to {firmware.ceiling}, and this robot has {profile.infrared_count} of up to "
            f"{profile.ceiling}"
        )
    return firmware(robot, faults)
