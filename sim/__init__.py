"""The simulated robot: arenas, body and sensors, batched trials and the firmware."""

from ._world import World
from .arena import Arena, Pose, pose_from_degrees
from .batch import DrivingBatch
from .phototaxis import PhototaxisBatch
from .profile import Profile
from .trace import Trace, Trials

__all__ = [
    "Arena",
    "DrivingBatch",
    "PhototaxisBatch",
    "Pose",
    "Profile",
    "Trace",
    "Trials",
    "World",
    "pose_from_degrees",
]
