"""A rig's estimate of contacts, and its count of the cable's turns, against the simulator's own."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace as replace_fields
from functools import partial

import numpy as np
from contact_counts import Watched, champion_of, counts
from msgspec.structs import replace
from robots_apart import hidden_robot

from khevo.host.experiments import Stop
from khevo.host.runs.evolution import Evolution
from measuring import row
from support import experiment

SEEDS, CLEAN_TRIALS, GENERATIONS = range(1, 11), 3, (0, 3, 10, 30)


def one_seed(kind, seed):
    """A clean driver, and candidates from all stages of Salomon's ES: pushers and bumper cars."""
    stock, hidden = hidden_robot(kind, seed)
    told = experiment({"robot.profile": stock}, seed=seed)
    wary = experiment({"robot.spread": 0.5, "stop.generations": 40}, "twin", seed)
    candidates = [champion_of(wary, replace_fields(hidden, spread=0.5))] * CLEAN_TRIALS
    evolution = Evolution(replace(told, robot=hidden))
    simulation = evolution.experiment.simulation()
    for generation in GENERATIONS:
        if generation:
            evolution.evolve_offline(simulation, until=Stop(generations=generation))
        candidates[-1:-1] = evolution.ask()[:2]
    return [
        counts(Watched(told.arena, hidden, seed), told, candidates, way) for way in (True, False)
    ]


def contacts():
    columns = "Clean trials called so", "Others found out", "Pushers found out", "Estimate / true"
    row("Robot", "Calibrated", *columns, "Cable error, turns", header=True)
    with ProcessPoolExecutor() as pool:
        for kind in ("paper", "slip", "uneven", "both"):
            ways = zip(*pool.map(partial(one_seed, kind), SEEDS), strict=True)
            for calibrated, runs in zip(("yes", "no"), ways, strict=True):
                true, estimated, pushing = np.concatenate([run[:3] for run in runs], axis=1)
                found, errors = estimated > 0, np.abs([run.turns_error for run in runs])
                shares = ~found[true == 0], found[true > 0], found[pushing > 0]
                row(
                    kind,
                    calibrated,
                    *(f"{flags.sum()} of {len(flags)}" for flags in shares),
                    f"{estimated.sum() / true.sum():.2f}",
                    f"{np.median(errors):.1f} (at most {errors.max():.1f})",
                )
