"""How well the built-in experiments' champions drive. These figures need no quiet machine."""

import time

import numpy as np
from msgspec.structs import replace
from robots_apart import slipping, uneven, with_gains

from khevo.host.experiments import Stop
from khevo.host.runs.evolution import Evolution
from measuring import row
from support import experiment

RETEST_TRIALS = 100
PUSHING_SHARE = 0.25  # of a trial's steps, against a wall
ROBOTS = {
    "`paper`": ({}, ()),
    "`khepera1`": ({"robot.profile": "khepera1"}, ()),
    "`khepera2`": ({"robot.profile": "khepera2"}, ()),
    "`cylinders`": ({"arena.name": "cylinders"}, ()),
    "`maze`": ({"arena.name": "maze"}, ()),
    "`box`": ({"arena.name": "box"}, ()),
    "Slip": ({}, (slipping,)),
    "Gains and offsets": ({}, (with_gains,)),
    "Those, never saturating": ({}, (uneven,)),
    "All three flaws": ({}, (uneven, slipping)),
}


def _champions(name, changes, alterations, seed, budgets):
    """At each budget: fitness, laps, clean share, the evolution's contacts, and pushing."""
    e = experiment(changes, name, seed)
    for alter in alterations:
        e = replace(e, robot=alter(e.robot, seed))
    simulation, evolution = e.simulation(e.load_fitness()), Evolution(e)
    for budget in budgets:
        evolution.evolve_offline(simulation, until=budget)
        retest = simulation.retest(evolution.champion, RETEST_TRIALS)
        held = np.mean([simulation.trace(evolution.champion, n).contact.mean() for n in range(3)])
        laps = retest.measures.get("laps", np.nan)
        yield retest.mean, laps, retest.clean, evolution.latest.contacts, held > PUSHING_SHARE


def _driving_row(title, results):
    fitness, laps, clean, contacts, pushing = np.transpose(results)
    row(
        title,
        f"{np.median(fitness):.0f} ({np.percentile(fitness, 10):.0f})",
        "" if np.isnan(laps[0]) else f"{np.median(laps):.1f} ({np.percentile(laps, 10):.1f})",
        f"{np.median(clean):.0%} ({np.percentile(clean, 10):.0%})",
        f"{np.median(contacts):.0f} ({np.percentile(contacts, 90):.0f})",
        int(pushing.sum()),
    )


def clean_driving():
    """Medians over seeds 1 to 100, and in brackets where the worst tenth begins."""
    minutes, seeds = (10, 20), range(1, 101)
    budgets = [Stop(robot_minutes=each) for each in minutes]
    for reset in ("teleport", "recover"):
        print(f"\nreset = {reset}\n")
        row("Robot or arena", "Fitness", "Laps", "Clean", "Impacts", "Pushing", header=True)
        for title, (changes, alterations) in ROBOTS.items():
            changes = changes | {"task.reset": reset}
            runs = [list(_champions("corridor", changes, alterations, s, budgets)) for s in seeds]
            for number, each in enumerate(minutes):
                _driving_row(f"{title}, {each} min", [run[number] for run in runs])
        changes = {"task.reset": reset}
        runs = [next(_champions("salomon-constrained", changes, (), s, [None])) for s in seeds]
        _driving_row("Salomon's ES, 30 generations", runs)


def tasks():
    """Over seeds 1 to 20, on 500 fresh trials each. Seconds are of one core, for a whole run."""
    no_memory = {"controller": {"name": "three-layer", "hidden": 6}}
    row("Experiment", "Fitness", "Success (worst seed)", "Clean", "Seconds", header=True)
    for title, name, changes in (
        ("`discrimination`", "discrimination", {}),
        ("`t-maze`", "t-maze", {}),
        ("`t-maze`, with no memory", "t-maze", no_memory),
        ("`homing`", "homing", {}),
        ("`lamp`", "lamp", {}),
    ):
        results = []
        for seed in range(1, 21):
            began, e = time.process_time(), experiment(changes, name, seed)
            simulation, evolution = e.simulation(e.load_fitness()), Evolution(e)
            evolution.evolve_offline(simulation)
            seconds, retest = (
                time.process_time() - began,
                simulation.retest(evolution.champion, 500),
            )
            results.append((retest.mean, retest.measures.get("success", 0), retest.clean, seconds))
        fitness, success, clean, seconds = np.median(results, axis=0)
        worst = np.min(results, axis=0)[1]
        succeeds = f"{success:.0%} ({worst:.0%})" if "success" in retest.measures else ""
        row(title, f"{fitness:.0f}", succeeds, f"{clean:.0%}", f"{seconds:.1f}")
