"""Tasks: what a controller is asked to do, and how well it did. Each has a folder here."""

from .driving import DrivingTask
from .function import FunctionTask
from .measures import Measures, Outcome, describe, estimated_among, in_words, worth_showing
from .phototaxis import PhototaxisTask
from .retest import Retest, summarise
from .scene import Scene
from .simulation import Order, Simulation, Stopped, TrialGroup, usable_cores
from .stepper import Stepper
from .task import Robot, Setup, Task, register
from .user_fitness import UserFitness, fitness_file

for _task in (DrivingTask, PhototaxisTask, FunctionTask):  # the first is the default
    register(_task)

__all__ = [
    "DrivingTask",
    "Measures",
    "Order",
    "Outcome",
    "Retest",
    "Robot",
    "Scene",
    "Setup",
    "Simulation",
    "Stepper",
    "Stopped",
    "Task",
    "TrialGroup",
    "UserFitness",
    "describe",
    "estimated_among",
    "fitness_file",
    "in_words",
    "register",
    "summarise",
    "usable_cores",
    "worth_showing",
]
