"""Offline evaluators: from a generation's weights to its fitness."""

from ...sim.kernels import check_request
from ..base.errors import InputError
from ..experiments import Experiment, FunctionTask, KheperaTask
from .base import Outcome, Simulation, Stopped, usable_cores
from .functions import FunctionSimulation
from .khepera import KheperaSimulation, RecoveringSimulation
from .phototaxis import PhototaxisSimulation
from .user_fitness import UserFitness, fitness_file


def fitness_reference(experiment: Experiment) -> str | None:
    return None if isinstance(experiment.task, FunctionTask) else experiment.task.fitness


def load_fitness(experiment: Experiment, on_a_port: bool = False) -> UserFitness | None:
    """The experiment's own fitness function, if it has one. This runs the user's file."""
    reference = fitness_reference(experiment)
    fitness = UserFitness(reference) if reference else None
    if fitness and on_a_port and isinstance(experiment.task, KheperaTask):
        fitness.check_on_the_wire(experiment.task.steps, experiment.task.ambient)
    return fitness


def simulate(
    experiment: Experiment, fitness: UserFitness | None = None, threads: int = 1
) -> Simulation:
    """The experiment's simulator. Without `fitness` it scores by the task's own formula."""
    kind: type[Simulation] = PhototaxisSimulation
    if isinstance(experiment.task, KheperaTask):
        kind = RecoveringSimulation if experiment.task.reset == "recover" else KheperaSimulation
    elif isinstance(experiment.task, FunctionTask):
        kind = FunctionSimulation
    try:
        check_request()
        return kind(experiment, fitness, threads)
    except ValueError as error:
        raise InputError(f"{experiment.name}: {error}") from None


__all__ = [
    "KheperaSimulation",
    "Outcome",
    "PhototaxisSimulation",
    "Simulation",
    "Stopped",
    "UserFitness",
    "fitness_file",
    "fitness_reference",
    "load_fitness",
    "simulate",
    "usable_cores",
]
