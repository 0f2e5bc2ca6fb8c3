"""An experiment's [rivals] table: a second team in the arena."""

from typing import Annotated

from ....fastcore.network import MAX_WEIGHT
from ....sim.arena import Box
from ....sim.crowd import MAX_ROBOTS
from ...base.settings import Settings, about
from ...controllers import BraitenbergSettings, ControllerSettings
from ..task import Robot
from .keys import GroupNames

Start = Annotated[tuple[float, float, float], about("x, y and heading of the first")]
Weight = Annotated[float, about("", ge=-MAX_WEIGHT, le=MAX_WEIGHT)]


class Rivals(Settings, frozen=True, kw_only=True):
    """Their fitness is the opposite of the first team's."""

    robots: Annotated[int, about("how many", ge=1, le=MAX_ROBOTS)] = 1
    top_speed: Annotated[int, about("in their robot's unit; unset, the task's", ge=1)] | None = None
    inputs: GroupNames = ()
    start: Start | None = None
    start_region: Annotated[Box, about("where any others start; unset, anywhere")] | None = None
    robot: Robot  # in a file: changes to the experiment's [robot], or another profile
    controller: ControllerSettings = BraitenbergSettings()  # likewise
    weights: Annotated[
        tuple[Weight, ...], about("or a controller's .json file; empty: they evolve too")
    ] = ()
    # Set in the experiment of a rival's controller. The teams have then changed tables, while
    # the starts, the measures and the reward stay those of the teams that they were written for.
    swapped: bool = False
