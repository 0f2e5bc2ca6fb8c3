"""The e-puck and the Thymio beside the Khepera, in the simulator."""

import numpy as np

import khevo
from bench import ROBOTS
from measuring import row

SEEDS = range(1001, 1101)  # none was used to choose a setting
FRESH_TRIALS = 100


def _champions(name, changes):
    """Each seed's measures over fresh trials, and the touches of its whole evolution."""
    rows = []
    for seed in SEEDS:
        with khevo.evolve(name, changes=changes, seed=seed, out="run") as run:
            retest = khevo.Simulator(run.experiment).retest(run.champion, FRESH_TRIALS)
            touches = run.latest().contacts
            rows.append({**retest.measures, "fitness": retest.mean, "touches": touches})
        run.path.unlink()
    return {key: np.array([each[key] for each in rows]) for key in rows[0]}


def robots():
    row("Robot", "Experiment", "Clean", "Fitness", "Laps", "Touches", "Seeds", header=True)
    for kind in ("epuck", "thymio"):
        for label, name, changes in (
            ("default", "corridor", {}),
            ("default, 10 minutes", "corridor", {"stop.robot_minutes": 10}),
            ("default, as on a port", "corridor", {"task.reset": "recover"}),
            ("line", "line", {}),
        ):
            found = _champions(name, ROBOTS[kind] | changes)
            cells = (
                f"{np.median(found[key]):{form}} ({np.percentile(found[key], worst):{form}})"
                for key, form, worst in (
                    ("clean", ".0%", 10),
                    ("fitness", ".0f", 10),
                    ("laps", ".2f", 10),
                    ("touches", ".0f", 90),
                )
            )
            row(kind, label, *cells, f"{(found['clean'] < 0.2).sum()} push a wall")
