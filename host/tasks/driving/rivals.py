"""An experiment's [rivals] table: a second team in the arena."""

from typing import Annotated

from ....sim.arena import Box
from ....sim.crowd import MAX_ROBOTS
from ...base.settings import Settings, about
from ...controllers import BraitenbergSettings, ControllerSettings
from ..task import Robot
from .keys import GroupNames


class Rivals(Settings, frozen=True, kw_only=True):
    """Their fitness is the opposite of the first team's."""

    robots: Annotated[int, about("how many", ge=1, le=MAX_ROBOTS)] = 1
    top_speed: Annotated[int, about("in their robot's unit; unset, the task's", ge=1)] | None = None
    inputs: GroupNames = ()
    start: Annotated[tuple[float, float, float], about("x, y and heading of the first")] | None = (
        None
    )
    start_region: Annotated[Box, about("where any others start; unset, anywhere")] | None = None
    robot: Robot  # in a file: changes to the experiment's [robot], or another profile
    controller: ControllerSettings = BraitenbergSettings()
    weights: Annotated[
        tuple[float, ...], about("their controller's, if they are not to evolve")
    ] = ()
