"""Progress in a co-evolution: each generation's champion against every other's rivals.

This is the master tournament of Floreano and Nolfi (1997).
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..algorithms import State
from ..controllers.policy import can_run
from ..tasks import Measures
from ..tasks.driving.crowds import FIRST_TEAM, CrowdSimulation
from .hall_of_fame import HallOfFame, part_of
from .run import Run
from .run_format import RUN

MOST_GENERATIONS, TRIALS = 15, 16
ERAS = 5  # the first fifth of the champions are the early ones, and the last fifth the late


class Progress(NamedTuple):
    """The first team's means, as its early or late champions meet early or late rivals."""

    both_early: float
    against_early_rivals: float  # its late champions
    against_late_rivals: float  # its early champions
    both_late: float


class Tournament(NamedTuple):
    generations: NDArray[np.int64]
    measures: Measures  # a row for each champion of the first team, and a column for each rival

    @classmethod
    def played(cls, hall: HallOfFame, simulation: CrowdSimulation) -> Self:
        """Among evenly spaced generations, all on the same fresh trials."""
        spaced = np.linspace(1, hall.generations[-1], MOST_GENERATIONS)
        rows = np.unique(np.abs(hall.generations[:, None] - spaced).argmin(axis=0))
        met = []
        for rival in hall.rivals[rows]:
            simulation.meet(rival[None], FIRST_TEAM)
            retests = (simulation.retest(weights, TRIALS) for weights in hall.first_team[rows])
            met += [{"fitness": retest.mean, **retest.measures} for retest in retests]
        tables = {
            name: np.reshape([pair[name] for pair in met], (len(rows), -1)).T for name in met[0]
        }
        return cls(hall.generations[rows], tables)

    def state(self) -> State:
        tables = {f"tournament.{name}": table for name, table in self.measures.items()}
        return {"tournament": self.generations} | tables

    @property
    def fitness(self) -> NDArray[np.float64]:
        return self.measures["fitness"]

    def progress(self, measure: str = "fitness") -> Progress:
        count = max(round(len(self.generations) / ERAS), 1)
        eras, table = (slice(count), slice(-count, None)), self.measures[measure]
        return Progress(*(float(table[ours, theirs].mean()) for theirs in eras for ours in eras))


def tournament_of(run: Run) -> Tournament | None:
    """A finished co-evolution's own. An unfinished one's is played now, if no user's code is."""
    if not (run.experiment.coevolves and (state := run.state())):
        return None
    with RUN.read_errors(run.path):
        hall = HallOfFame.from_state(state)
        if "tournament" in state and state["tournament"][-1] == hall.generations[-1]:
            return Tournament(state["tournament"], part_of(state, "tournament"))
    if run.experiment.task.fitness or not can_run(run.experiment.network):
        return None
    simulation = run.experiment.simulation()
    assert isinstance(simulation, CrowdSimulation)
    return Tournament.played(hall, simulation)
