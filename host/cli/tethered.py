"""Drive a robot as the command line's options say."""

from argparse import Namespace
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ..experiments import Experiment
from ..shutdown import Shutdown
from ..tether import Rig
from ..tether.driving import drive
from .options import say

T = TypeVar("T")


def on_robot(
    work: Callable[[Rig], Awaitable[T]],
    experiment: Experiment,
    port: str,
    arguments: Namespace,
    shutdown: Shutdown,
) -> T:
    baud, log_path = arguments.baud, arguments.log_wire
    return drive(work, experiment, port, shutdown, say, baud=baud, log_path=log_path)
