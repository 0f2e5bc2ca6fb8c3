"""The run file's tables. docs/run-files.md describes them."""

from collections.abc import Mapping
from typing import NamedTuple

from ...sim import Trace
from ..controllers import Weights
from ..storage.database import RUN_ID, FileKind

SUFFIX = ".khevo"
CHAMPIONS_IN_EACH_DOUBLING = 8

RUN = FileKind(
    noun="run file",
    application_id=RUN_ID,
    version=2,
    tables={
        "history": """generation INTEGER PRIMARY KEY, best REAL, mean REAL, evaluations INTEGER,
            steps INTEGER, robot_seconds REAL, nominal_evaluations INTEGER, step_size REAL,
            diversity REAL, measures TEXT NOT NULL""",
        "champions": "generation INTEGER PRIMARY KEY, weights BLOB NOT NULL",
        "state": "name TEXT PRIMARY KEY, array BLOB NOT NULL",
        "retests": """number INTEGER PRIMARY KEY, generation INTEGER, trials INTEGER, mean REAL,
            low REAL, high REAL, measures TEXT NOT NULL, port TEXT""",
        "trials": """number INTEGER PRIMARY KEY, generation INTEGER, individual INTEGER,
            trial INTEGER, fitness REAL, robot_seconds REAL, weights BLOB NOT NULL,
            measures TEXT NOT NULL, channels TEXT NOT NULL, trace BLOB NOT NULL,
            UNIQUE (generation, individual, trial)""",
        "events": "time REAL, text TEXT",
    },
    earlier={
        1: {
            "history": "*, '{}' AS measures",
            "retests": """rowid AS number, generation, trials, mean, low, high,
                named('success', success, 'laps', laps) AS measures, port""",
            "trials": """rowid AS number, generation, individual, trial, fitness, robot_seconds,
                weights, '{}' AS measures,
                named('proximity', 8, 'ambient', 8, 'speed', 2, 'command', 2, 'step_fitness', 1)
                AS channels, trace""",
        }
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
    measures: Mapping[str, float] = {}  # besides the fitness
