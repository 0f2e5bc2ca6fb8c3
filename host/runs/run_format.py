"""The run file's tables. docs/run-files.md describes them."""

from typing import NamedTuple

import numpy as np

from ...sim import Trace
from ...sim.trace import WIRE_CHANNELS, channel_count
from ..controllers import Weights
from ..storage.database import RUN_ID, FileKind

SUFFIX = ".khevo"
CHAMPIONS_IN_EACH_DOUBLING = 8

RUN = FileKind(
    noun="run file",
    application_id=RUN_ID,
    version=1,
    tables={
        "history": """generation INTEGER PRIMARY KEY, best REAL, mean REAL, evaluations INTEGER, steps INTEGER,
        robot_seconds REAL, nominal_evaluations INTEGER, step_size REAL, diversity REAL""",
        "champions": """generation INTEGER PRIMARY KEY, weights BLOB NOT NULL""",
        "state": """name TEXT PRIMARY KEY, array BLOB NOT NULL""",
        "retests": """generation INTEGER, trials INTEGER, mean REAL, low REAL, high REAL, success REAL,
        laps REAL, port TEXT""",
        "trials": """generation INTEGER, individual INTEGER, trial INTEGER, fitness REAL, robot_seconds REAL,
        weights BLOB NOT NULL, trace BLOB NOT NULL, PRIMARY KEY (generation, individual, trial)""",
        "events": """time REAL, text TEXT""",
    },
)


def keeps_champion(generation: int) -> bool:
    """All up to 16, every second up to 32, every fourth up to 64, and so on."""
    spacing = 1 << max(generation.bit_length() - CHAMPIONS_IN_EACH_DOUBLING.bit_length(), 0)
    return generation % spacing == 0


class RobotTrial(NamedTuple):
    """A trial that ran on a port. Re-tests have generation 0, and the champion's as individual."""

    generation: int
    individual: int
    trial: int
    fitness: float | None  # None until a user's function has scored it
    robot_seconds: float  # with the reset, and any spoiled attempts
    weights: Weights
    trace: Trace


def wire_trace(rows: object) -> Trace:
    """A trace from one row of WIRE_CHANNELS for each step."""
    data = np.asarray(rows, np.float32).reshape(-1, channel_count(WIRE_CHANNELS))
    return Trace(data.T[..., None].copy(), np.array([len(data)], np.int32), WIRE_CHANNELS)
