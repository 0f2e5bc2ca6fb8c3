"""One run's search and its running totals. The caller evaluates, offline or on a robot."""

import math
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...fastcore import derive_key
from ..algorithms import Algorithm, Genomes, Layout, State
from ..base.errors import InputError, KhevoError
from ..base.streams import Stream
from ..controllers import Weights, connection_counts
from ..experiments import Experiment, Stop
from ..tasks import Outcome, Simulation

# A generation's weights, its number, and the measures that its algorithm wants.
Evaluator = Callable[[Weights, int, tuple[str, ...]], Awaitable[Outcome]]
AlgorithmFactory = Callable[[Layout, np.random.Generator], Algorithm]


class Generation(NamedTuple):
    """One line of a run's history. The counts are running totals."""

    generation: int = 0
    best: float = math.nan
    mean: float = math.nan
    evaluations: int = 0  # really run
    steps: int = 0
    robot_seconds: float = 0.0
    nominal_evaluations: int = 0  # population x generations
    step_size: float | None = None
    diversity: float = 0.0  # the genes' standard deviation across the population
    measures: Mapping[str, float] = {}  # further totals and figures, which are attributes too

    def __getattr__(self, name: str) -> float:
        if name not in self.measures:
            raise AttributeError(f"a generation of this run has no {name!r}")
        return self.measures[name]

    def as_dict(self) -> dict[str, object]:
        """Flat, for JSON and CSV."""
        return dict(zip(self._fields[:-1], self, strict=False)) | dict(self.measures)


class Checkpoint(NamedTuple):
    """All that is needed to go on after a generation."""

    latest: Generation
    champion: Genomes
    state: State


def share_done(stop: Stop, latest: Generation) -> float:
    """How near the run is to its end, which is at 1 or more."""
    shares = [0.0]
    if stop.generations:
        shares.append(latest.generation / stop.generations)
    if stop.evaluations:
        shares.append(latest.evaluations / stop.evaluations)
    if stop.robot_minutes:
        shares.append(latest.robot_seconds / (60 * stop.robot_minutes) + 1e-12)
    if stop.nominal_evaluations and latest.generation:
        population = latest.nominal_evaluations // latest.generation
        shares.append(latest.generation / max(1, stop.nominal_evaluations // population))
    return max(shares)


class Evolution:
    def __init__(self, experiment: Experiment, algorithm: AlgorithmFactory | None = None) -> None:
        self.experiment, self.controller = experiment, experiment.build_controller()
        self._factory = algorithm
        self.latest = Generation(robot_seconds=experiment.spent_seconds)
        self._rng = np.random.default_rng(derive_key(experiment.seed, Stream.SEARCH, 0))
        self._rng_state = dict(self._rng.bit_generator.state)
        try:
            self.algorithm = (algorithm or experiment.algorithm.build)(
                self.controller.layout, self._rng
            )
        except ValueError as error:
            raise InputError(str(error)) from error
        self.algorithm.state()  # refuses now what could not be saved later

    @property
    def finished(self) -> bool:
        return share_done(self.experiment.stop, self.latest) >= 1

    @property
    def generation(self) -> int:
        """The number of the generation to be evaluated next."""
        return self.latest.generation + 1

    def first_count(self) -> int:
        """How many candidates the first generation has."""
        return len(Evolution(self.experiment, self._factory).ask())

    def ask(self) -> Weights:
        """The next generation's candidates."""
        key = derive_key(self.experiment.seed, Stream.SEARCH, self.generation)
        self._rng_state["state"] = {"state": key << 64 | derive_key(key, 0), "inc": key << 1 | 1}
        self._rng.bit_generator.state = self._rng_state  # a tenth the cost of a new generator
        genomes = np.asarray(self.algorithm.ask(), dtype=np.float64)
        genes = self.controller.layout.size
        if genomes.shape[1:] != (genes,) or not len(genomes) or not math.isfinite(genomes.sum()):
            raise KhevoError(
                f"{type(self.algorithm).__name__}.ask must return finite numbers, shaped "
                f"(candidates, {genes}); it returned shape {genomes.shape}"
            )
        self._genomes, self._weights = genomes, self.controller.express(genomes)
        return self._weights

    def tell(self, outcome: Outcome) -> Generation:
        experiment, algorithm, before = self.experiment, self.algorithm, self.latest
        fitness = experiment.task.for_selection(outcome.fitness, self.generation)
        if cost := self.controller.connection_cost:
            fitness = fitness - cost * connection_counts(self.controller.network, self._weights)
        algorithm.measures = {name: outcome.measures[name] for name in algorithm.wanted_measures}
        algorithm.tell(self._genomes, fitness)

        size = len(algorithm.fitness)
        if not size:
            raise KhevoError(f"{type(algorithm).__name__}.tell must call super().tell")
        # A (μ+λ)-ES holds its parents too, which the nominal count leaves out.
        nominal = getattr(experiment.algorithm, "population", None) or size
        totals = {  # a run that began without one of them cannot know it
            name: before.measures.get(name, 0) + value
            for name, value in outcome.totals.items()
            if name in before.measures or not before.generation
        }
        self.latest = Generation(
            before.generation + 1,
            float(algorithm.fitness.max()),
            float(algorithm.fitness.sum()) / size,
            before.evaluations + len(fitness),
            before.steps + outcome.steps,
            before.robot_seconds + outcome.robot_seconds,
            before.nominal_evaluations + nominal,
            algorithm.step_size,
            algorithm.diversity,
            totals | self._figures(),
        )
        return self.latest

    def _figures(self) -> dict[str, float]:
        """As a run file can hold them: plain numbers, and absent where they are not finite."""
        figures = self.algorithm.figures()
        if taken := [name for name in figures if name in Generation._fields]:
            raise KhevoError(
                f"{type(self.algorithm).__name__}.figures gives {taken[0]!r}, which every "
                "generation has already; choose another name"
            )
        return {name: float(value) for name, value in figures.items() if math.isfinite(value)}

    async def evolve(
        self, evaluate: Evaluator, after_each: Callable[[], object], until: Stop | None = None
    ) -> None:
        """The evolve loop: to the experiment's end, or to `until`. `after_each` may raise."""
        while share_done(until or self.experiment.stop, self.latest) < 1:
            self.tell(await evaluate(self.ask(), self.generation, self.algorithm.wanted_measures))
            after_each()

    def evolve_offline(
        self,
        simulation: Simulation,
        after_each: Callable[[], object] = lambda: None,
        until: Stop | None = None,
    ) -> None:
        async def evaluate(weights: Weights, generation: int, wanted: tuple[str, ...]) -> Outcome:
            return simulation.evaluate(weights, generation, wanted)

        # Nothing here ever waits, so the loop runs to its end at once, with no event loop.
        with suppress(StopIteration):
            self.evolve(evaluate, after_each, until).send(None)

    def repeat(self, simulation: Simulation, recorded: Generation) -> bool:
        """Evolve up to a recorded generation again, and say whether it came out the same."""
        self.evolve_offline(simulation, until=Stop(generations=recorded.generation))
        if not recorded.as_dict().items() <= self.latest.as_dict().items():
            return False
        self.latest = recorded
        return True

    @property
    def champion(self) -> Weights:
        return self.controller.express(self.algorithm.champion)

    @property
    def champions_experiment(self) -> Experiment:
        """In which its champion is tried."""
        return self.experiment

    def checkpoint(self, evaluator_state: State) -> Checkpoint:
        state = self.algorithm.state()
        if taken := state.keys() & evaluator_state.keys():
            raise InputError(
                f"{type(self.algorithm).__name__}.SAVED names {min(taken)!r}, under which the "
                "simulation saves its own state; rename that attribute"
            )
        return Checkpoint(self.latest, np.array(self.algorithm.champion), state | evaluator_state)

    def restore(self, latest: Generation, state: State) -> None:
        if latest.generation:
            self.latest = latest
            self.algorithm.restore(state)
