"""A run goes on only with the code that scored it, or with a mended form of code that failed."""

import numpy as np

from ..base.errors import InputError
from ..base.given import label_of
from ..experiments import Experiment, Stop
from ..tasks import UserFitness
from ..tasks.user_fitness import FAILED
from .contest import evolution_of
from .evolution import AlgorithmFactory
from .run import Run

TOLERANCE = 1e-3  # of the largest score. A mend may add a little to a divisor


def require_same_code(
    run: Run,
    experiment: Experiment,
    fitness: UserFitness | None,
    algorithm: AlgorithmFactory | None,
) -> None:
    """`experiment` is the run's, as it is to go on, and `fitness` is loaded from that."""
    before, recorded = run.experiment.task.fitness, run.code_digest
    begin_anew = f"begin a new run with --set start_from={run.path}"
    if bool(before) != bool(fitness):
        was = before or "its task's own formula"
        raise InputError(f"{run.path} was scored by {was}, and keeps it; {begin_anew}")
    if fitness is None or (fitness.digest == recorded and not fitness.is_given):
        return  # what a given function does may hang on objects that its digest cannot cover
    if recorded is None and fitness.reference == before:
        return  # khevo 0.1 recorded no digest
    if not _recorded_scores(run):
        return
    if _differ(recorded, fitness.digest) and not run.status().message.startswith(FAILED):
        raise InputError(
            f"{label_of(fitness.reference)} is not the code that scored {run.path}: it differs, or "
            f"code that it uses does. Put that code back, or {begin_anew}."
        )
    old, new = _recorded_scores(run), _scores_now(run, experiment, fitness, algorithm)
    # A function that draws its own random numbers agrees not even with itself.
    if not agree(old, new) and agree(new, _scores_now(run, experiment, fitness, algorithm)):
        worst = np.abs(np.subtract(old, new)).argmax()
        raise InputError(
            f"{label_of(fitness.reference)} gives {new[worst]:.4g} where {run.path} recorded "
            f"{old[worst]:.4g}, so the two cannot share a run. Make it score as it did, or "
            f"{begin_anew}."
        )


def _differ(recorded: str | None, digest: str) -> bool:
    """A digest of bytecode begins with its Python, and compares only with that Python's."""
    if recorded is None or recorded.rpartition(" ")[0] != digest.rpartition(" ")[0]:
        return False
    return recorded != digest


def _recorded_scores(run: Run) -> list[float]:
    """A sample that can be worked out again: the first generation's."""
    if run.port:
        return [trial.fitness for trial in run.robot_trials(1) if trial.fitness is not None]
    first = next(run.history(), None)
    return [first.best, first.mean] if first else []


def _scores_now(
    run: Run, experiment: Experiment, fitness: UserFitness, algorithm: AlgorithmFactory | None
) -> list[float]:
    if run.port:
        scored = (trial for trial in run.robot_trials(1) if trial.fitness is not None)
        return [float(fitness(trial.trace)["fitness"][0]) for trial in scored]
    evolution = evolution_of(experiment, algorithm)
    until = Stop(generations=next(run.history()).generation)
    evolution.evolve_offline(experiment.simulation(fitness), until=until)
    return [evolution.latest.best, evolution.latest.mean]


def agree(first: list[float], second: list[float]) -> bool:
    return np.allclose(first, second, rtol=0, atol=TOLERANCE * np.abs(first).max())
