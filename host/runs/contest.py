"""Co-evolution: two teams, each with a search of its own, that meet each other's champions."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from ...fastcore import derive_key
from ..algorithms import State
from ..base.streams import MAX_SEED, Stream
from ..controllers import Weights
from ..experiments import Experiment, Stop
from ..experiments.teams import facing, swapped
from ..tasks import Outcome, Simulation
from ..tasks.driving.crowds import FIRST_TEAM, RIVALS, CrowdSimulation
from .evolution import AlgorithmFactory, Checkpoint, Evolution, Generation
from .hall_of_fame import HallOfFame, part_of
from .tournament import Tournament

# Below a generation's key for the search, whose own random numbers hang off 0.
OPPONENTS_PATH, RIVALS_SEED_PATH = 1, 2


def evolution_of(experiment: Experiment, algorithm: AlgorithmFactory | None = None) -> Evolution:
    return (CoEvolution if experiment.coevolves else Evolution)(experiment, algorithm)


class CoEvolution(Evolution):
    """The first team's evolution, in which each generation brings one of the rivals' with it."""

    def __init__(self, experiment: Experiment, algorithm: AlgorithmFactory | None = None) -> None:
        super().__init__(experiment, algorithm)
        seed = derive_key(experiment.seed, Stream.SEARCH, 0, RIVALS_SEED_PATH) % MAX_SEED
        self._rivals = Evolution(replace(swapped(experiment, evolving=True), seed=seed), algorithm)
        self._hall = HallOfFame.empty(self.controller.network, self._rivals.controller.network)
        self._tournament: Tournament | None = None

    def evolve_offline(
        self,
        simulation: Simulation,
        after_each: Callable[[], object] = lambda: None,
        until: Stop | None = None,
    ) -> None:
        """It leaves the simulation ready to try the first team against the rivals' champion."""
        assert isinstance(simulation, CrowdSimulation)
        self._simulation = simulation
        super().evolve_offline(simulation, after_each, until)
        simulation.meet(self._rivals.champion[None], FIRST_TEAM)

    def ask(self) -> Weights:
        self._simulation.meet(self._opponents(RIVALS), FIRST_TEAM)
        return super().ask()

    def tell(self, outcome: Outcome) -> Generation:
        self._simulation.meet(self._opponents(FIRST_TEAM), RIVALS)
        self._rivals.latest = Generation(self.latest.generation)  # its totals start from nothing
        self._rivals.evolve_offline(self._simulation, until=Stop(generations=self.generation))
        theirs = self._rivals.latest
        both = outcome._replace(
            steps=outcome.steps + theirs.steps,
            robot_seconds=outcome.robot_seconds + theirs.robot_seconds,
        )
        latest = super().tell(both)
        figures = {"rivals_best": theirs.best, "rivals_mean": theirs.mean}
        self.latest = latest._replace(measures={**latest.measures, **figures})
        self._hall = self._hall.joined_by(latest.generation, self.champion, self._rivals.champion)
        if self.finished:  # now, since a reader of the run may not have a user's fitness function
            self._tournament = Tournament.played(self._hall, self._simulation)
        return self.latest

    def _opponents(self, team: int) -> Weights:
        """One of this team for each trial: its champion, and then some from all over its past."""
        experiment, last = self.experiment, self.latest.generation
        key = derive_key(experiment.seed, Stream.SEARCH, self.generation, OPPONENTS_PATH, team)
        rng, trials = np.random.default_rng(key), experiment.task.trials
        if not last:
            controller = (self, self._rivals)[team].controller
            return controller.express(controller.layout.first(rng, trials))
        # The hall holds more of the early champions, which differ most from one another.
        champions = self._hall.teams[team]
        shares = (np.arange(trials - 1) + rng.random(trials - 1)) / max(trials - 1, 1)
        return champions[[-1, *(shares * len(champions)).astype(int)]]

    @property
    def champions_experiment(self) -> Experiment:
        return facing(self.experiment, self._rivals.champion)

    def checkpoint(self, evaluator_state: State) -> Checkpoint:
        rivals = {f"rivals.{name}": each for name, each in self._rivals.algorithm.state().items()}
        tournament = self._tournament.state() if self._tournament else {}
        return super().checkpoint(evaluator_state | rivals | self._hall.state() | tournament)

    def restore(self, latest: Generation, state: State) -> None:
        super().restore(latest, state)
        if latest.generation:
            self._rivals.restore(latest, part_of(state, "rivals"))
            self._hall = HallOfFame.from_state(state)
