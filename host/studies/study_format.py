"""The study file's tables. docs/run-files.md describes them."""

from ..storage.database import STUDY_ID, FileKind

SUFFIX = ".study"

STUDY = FileKind(
    noun="study file",
    application_id=STUDY_ID,
    version=2,
    tables={
        "runs": """condition INTEGER, seed INTEGER, error TEXT, history BLOB, start_from TEXT,
            PRIMARY KEY (condition, seed)""",
        "results": """number INTEGER PRIMARY KEY, condition INTEGER, seed INTEGER, budget INTEGER,
            generation INTEGER, evaluations INTEGER, steps INTEGER, robot_seconds REAL, stored REAL,
            retested REAL, low REAL, high REAL, trials INTEGER, step_noise REAL,
            connections INTEGER, hidden_units INTEGER, measures TEXT NOT NULL,
            search_measures TEXT NOT NULL, weights BLOB NOT NULL,
            UNIQUE (condition, seed, budget)""",
    },
    earlier={
        1: {
            "results": """rowid AS number, condition, seed, budget, generation, evaluations, steps,
                robot_seconds, stored, retested, low, high, trials, step_noise, connections,
                hidden_units, named('success', success, 'laps', laps) AS measures,
                '{}' AS search_measures, weights""",
        }
    },
)
