"""`khevo twin` against direct optimisation, on robots that show it only their protocol."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace as replace_fields
from functools import partial

import numpy as np
from msgspec.structs import replace
from robots_apart import KINDS, hidden_robot

from khevo.host.calibration.twin import rehearse
from khevo.host.runs.evolution import Evolution
from khevo.sim.firmware import firmware_for
from khevo.sim.robot import Robot
from measuring import row
from support import experiment

SEEDS, RETEST_TRIALS, CLEAN = range(1, 101), 200, 0.95
DIRECT_SPREADS = 0, 0, 0.2  # the last, only if neither of the others is clean
# Each column's format, and the percentile at which its worst tenth begins.
COLUMNS = {
    "Fitness": (".0f", 10),
    "Of the best": (".0%", 10),
    "Clean trials": (".0%", 10),
    "Clean the other way": (".0%", 10),
    "Robot seconds": (".0f", 90),
    "Contacts": (".0f", 90),
}


def best_clean_fitness(truth):
    """The best of a few searches on the true robot, among champions that are clean."""
    scores = []
    for run, spread in enumerate(DIRECT_SPREADS):
        if spread and max(scores)[0]:
            break
        direct = experiment({"stop.generations": 100}, "twin", 1000 * truth.seed + run)
        direct = replace(direct, robot=replace_fields(truth.robot, spread=spread))
        evolution = Evolution(direct)
        evolution.evolve_offline(direct.simulation())
        retest = truth.simulation().retest(evolution.champion, RETEST_TRIALS)
        scores.append((retest.clean >= CLEAN and retest.laps > 1, retest.mean))
    return max(scores)[1]


def one_seed(kind, seed):
    stock, hidden = hidden_robot(kind, seed)
    truth = replace(experiment(seed=seed), robot=hidden)
    robot = Robot(truth.arena, hidden, seed)
    told = experiment({"robot.profile": stock, "robot.spread": 1}, "twin", seed)
    evolution = rehearse(firmware_for(robot), told)
    retest = truth.simulation().retest(evolution.champion, RETEST_TRIALS)
    turned = replace(truth, arena=replace_fields(truth.arena, start=(*truth.arena.start[:2], 0)))
    other_way = turned.simulation().retest(evolution.champion, RETEST_TRIALS)
    share, seconds = retest.mean / best_clean_fitness(truth), evolution.latest.robot_seconds
    return retest.mean, share, retest.clean, other_way.clean, seconds, robot.contacts


def twin():
    """Medians, and in brackets the edge of the worst tenth of seeds."""
    row("Robot", *COLUMNS, header=True)
    with ProcessPoolExecutor() as pool:
        for kind in KINDS:
            table = np.array(list(pool.map(partial(one_seed, kind), SEEDS)))
            cells = (
                f"{np.median(values):{form}} ({np.percentile(values, worst):{form}})"
                for values, (form, worst) in zip(table.T, COLUMNS.values(), strict=True)
            )
            row(kind, *cells)
