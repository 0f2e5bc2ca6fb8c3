"""Simulated robots' answers to their protocols. They do no I/O and read no clock."""

from .epuck import EPuckFirmware
from .khepera import KheperaFirmware
from .khepera import KheperaFirmware as Firmware
from .thymio import ThymioFirmware

__all__ = ["EPuckFirmware", "Firmware", "KheperaFirmware", "ThymioFirmware"]
