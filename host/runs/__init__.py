"""Run files: one SQLite file for each run."""

from .recorder import Recorder
from .run import Run
from .run_format import RUN, SUFFIX, RobotTrial, wire_trace
from .status import Phase, Status, Telemetry

__all__ = [
    "RUN",
    "SUFFIX",
    "Phase",
    "Recorder",
    "RobotTrial",
    "Run",
    "Status",
    "Telemetry",
    "wire_trace",
]
