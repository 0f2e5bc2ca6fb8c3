"""Run files: one SQLite file for each run."""

from ..storage.status import Phase, Status, Telemetry
from .recorder import Recorder
from .run import Run
from .run_format import RUN, SUFFIX, RobotTrial

__all__ = [
    "RUN",
    "SUFFIX",
    "Phase",
    "Recorder",
    "RobotTrial",
    "Run",
    "Status",
    "Telemetry",
]
