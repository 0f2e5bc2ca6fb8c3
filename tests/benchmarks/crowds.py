"""Several bodies in an arena: what evolution finds, and how fast the kernel runs."""

import statistics
import time

import numpy as np

import khevo
from measuring import on_cores, row

SEEDS = range(1, 21)
GAUCI = [-0.7, 1.7, -1, 0]
AVOIDER = [0.9, 0.4, 0.6, 1.0, -1.5, -1.2, -0.5, 0, 0]
MM2_EACH = 100_000  # of floor, for the robots with infrared
# As ErPredprey, whose LSTM has 4,977 weights.
LARGE = {"controller": {"name": "fully-connected", "hidden": 63, "sweeps": 1}, "task.steps": 2000}


def crowds():
    crowd_speed()
    print()
    swarms()
    print()
    contests()


def evolved(name, seed, changes=None):
    """A run, and the processor's seconds that it took."""
    began = time.process_time()
    run = khevo.evolve(name, changes, seed=seed, threads=1, progress=False)
    return run, time.process_time() - began


def spread(values, form):
    low, middle, high = (format(of(values), form) for of in (min, statistics.median, max))
    return f"{middle} ({low} to {high})"


def swarms():
    row("Gauci's controller", "Largest cluster", "Trials with all in it", header=True)
    for robots, side_mm, steps in (10, 3160, 1800), (100, 10_000, 6000):
        region = [0, 0, side_mm, side_mm]
        changes = {"task.robots": robots, "task.steps": steps, "arena.start_region": region}
        retest = khevo.Simulator("aggregation", changes, seed=1).retest(GAUCI)
        row(f"{robots} robots", f"{retest.cluster:.1%}", f"{retest.success:.0%}")
    print()
    row("Median (range)", "Largest cluster", "Successful trials", "CPU seconds", header=True)
    for name, measure in ("aggregation", "cluster"), ("clustering", "disc_cluster"):
        results = []
        for seed in SEEDS:
            run, seconds = evolved(name, seed)
            with run:
                [retest] = run.retests()
            results.append((retest.measures[measure], retest.success, seconds))
        shares, successes, times = zip(*results, strict=True)
        row(name, spread(shares, ".1%"), spread(successes, ".0%"), spread(times, ".1f"))


def contests():
    """Early and late are the first and last fifth of a tournament's champions.

    Predators beat prey if they catch them in over half the trials, and prey win under half.
    """
    caught, times = [], []
    for seed in SEEDS:
        run, seconds = evolved("predator-prey", seed)
        with run:
            caught.append(run.tournament().progress("caught"))
        times.append(seconds)
    row("Trials with a catch", "Early prey", "Late prey", header=True)
    columns = [spread(column, ".0%") for column in zip(*caught, strict=True)]
    row("Early predators", *columns[0::2])
    row("Late predators", *columns[1::2])
    wins = sum(each.against_late_rivals < 0.5 < each.against_early_rivals for each in caught)
    gains = sum(each.against_late_rivals < each[0] < each.against_early_rivals for each in caught)
    print(f"\nBoth late teams beat the early ones in {wins} of {len(SEEDS)} seeds, and do better")
    print(f"than their own early selves in {gains}. CPU seconds: {spread(times, '.1f')}.")


def crowd_speed():
    row("On one core", "Weights", "Million robot-steps a second", header=True)
    for robots in (10, 100):
        side_mm = (robots * MM2_EACH) ** 0.5
        walls = [[[0, 0], [side_mm, 0], [side_mm, side_mm], [0, side_mm], [0, 0]]]
        changes = {
            "task": {"robots": robots, "steps": 1000, "trials": 2},
            "arena": {"walls": walls, "start": [100, 100, 0]},
        }
        simulator = khevo.Simulator("salomon-constrained", changes, seed=1, threads=1)
        genomes = np.random.default_rng(1).normal(AVOIDER, 0.2, (12_800 // robots, 9))
        with on_cores(1):
            began = time.process_time()
            simulator.evaluate(genomes)
            speed = robots * simulator.steps / (time.process_time() - began)
        row(f"{robots} robots with infrared", 18, f"{speed / 1e6:.1f}")
    for changes in ({}, LARGE):
        with on_cores(1):
            run, seconds = evolved("predator-prey", 1, changes | {"stop.generations": 64})
        with run:
            speed, weights = 2 * run.latest().steps / seconds, len(run.champion)
        row("predator-prey, a whole run", f"{weights:,}", f"{speed / 1e6:.1f}")
