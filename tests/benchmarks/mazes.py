"""Kheperax's mazes: by MAP-Elites, and by the novelty search that docs/algorithms.md shows."""

import re
import statistics
import time
from pathlib import Path

import khevo
from measuring import on_cores, row, timed
from support import ROOT

SEEDS = range(1, 21)
TUTORIAL_ROUNDS = 2500


def mazes():
    row("Maze", "Median coverage at 102,400 (%)", "Least", "Most", header=True)
    for maze in ("standard", "pointmaze", "snake"):
        changes = {"arena.name": f"kheperax-{maze}", "stop.evaluations": 102_400}
        shares = []
        for seed in SEEDS:
            with khevo.evolve("kheperax", changes, seed=seed) as run:
                shares.append(100 * run.latest().coverage)
        row(maze, *(f"{of(shares):.1f}" for of in (statistics.median, min, max)))

    print("\nThe whole command, on one core:\n")
    row("Seed", "Evaluations", "Coverage (%)", "Seconds", "Evaluations/s", "MB", header=True)
    for seed in SEEDS[:5]:
        seconds, megabytes = timed("evolve", "kheperax", "--seed", seed, "--out", "timed")
        with khevo.Run("timed") as run:
            evaluations, coverage = run.latest().evaluations, run.latest().coverage
        Path("timed").unlink()
        speed = f"{seconds:.2f}", f"{evaluations / seconds:,.0f}", f"{megabytes:.0f}"
        row(seed, f"{evaluations:,}", f"{100 * coverage:.1f}", *speed)


def novelty():
    """The page's own example at full length. The first seed's time includes pyribs' compiling."""
    page = (ROOT / "docs/algorithms.md").read_text()
    [example] = [code for code in re.findall(r"```python\n(.*?)```", page, re.S) if "ribs" in code]
    setup, _, loop = example.partition("for _ in range(20):")
    loop = f"for _ in range({TUTORIAL_ROUNDS}):{loop.partition('print')[0]}"
    row("Seed", "Coverage (%)", "Seconds", "Of those, in khevo", header=True)
    for seed in SEEDS[:9]:
        seeded = setup.replace("rng(1)", f"rng({seed})").replace("seed=1", f"seed={seed}")
        seeded = seeded.replace("range(5)", f"range({5 * seed - 5}, {5 * seed})")
        with on_cores(1):
            began, names = time.perf_counter(), {}
            exec(seeded, names)
            simulator = names["simulator"] = TimedSimulator(names["simulator"])
            exec(loop, names)
            seconds = time.perf_counter() - began
        coverage = names["grid"].stats.coverage
        row(seed, f"{100 * coverage:.1f}", f"{seconds:.1f}", f"{simulator.seconds:.1f}")


class TimedSimulator:
    def __init__(self, simulator):
        self._simulator, self.seconds = simulator, 0.0

    def measure(self, genomes):
        began = time.perf_counter()
        measures = self._simulator.measure(genomes)
        self.seconds += time.perf_counter() - began
        return measures
