"""Controllers: what turns a robot's readings into its wheels' speeds."""

from .controller import Controller, Terminals, Weights, connection_counts
from .kinds import BraitenbergSettings, ControllerSettings, GrowingSettings

__all__ = [
    "BraitenbergSettings",
    "Controller",
    "ControllerSettings",
    "GrowingSettings",
    "Terminals",
    "Weights",
    "connection_counts",
]
