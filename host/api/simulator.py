"""An experiment's trials, for an optimiser of the user's own."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ... import sim
from ..algorithms import Fitness, Layout
from ..base.errors import InputError
from ..base.given import give_again, given
from ..base.limits import MAX_RETEST_TRIALS
from ..base.text import printable
from ..controllers import Weights
from ..experiments import Experiment
from ..experiments.schema import MAX_POPULATION_TRIALS
from ..tasks import Measures, Outcome
from ..tasks.retest import Retest
from .arguments import Changes, Function, Reference, counted, overlays
from .blas import one_blas_thread
from .champion import Champion
from .opening import Source, experiment_with
from .policies import (
    PolicySource,
    give_policy_again,
    has_policy,
    policy_changes,
    policy_threads,
    with_sample,
)
from .recording import Recording
from .trace import Trace
from .weights import weights_of


class Simulator:
    """An experiment's fitness function, for any optimiser. Larger is better.

    Wherever it takes a genome, it also takes weights such as `run.champion`.
    """

    def __init__(
        self,
        experiment: Source = "corridor",
        changes: Changes = None,
        *,
        seed: int | None = None,
        threads: int | None = None,
        fitness: Function | None = None,
        policy: PolicySource | None = None,
    ) -> None:
        self._threads, self._generation = threads, 0
        self.steps = 0  # simulated by `evaluate`, `measure` and `traces` so far
        with one_blas_thread():
            found = overlays(changes, seed, fitness)
            if policy is not None and has_policy(stored := experiment_with(experiment, None)):
                give_policy_again(stored, policy)
                own = experiment_with(stored, found)
            else:
                own = experiment_with(experiment, policy_changes(policy, found), opposed=True)
            self.experiment: Experiment = with_sample(own)
            self._prepare()

    def _prepare(self) -> None:
        experiment = self.experiment
        self._controller = experiment.build_controller()
        self._simulation = experiment.simulation(
            experiment.load_fitness(), policy_threads(experiment, self._threads)
        )
        self._first_state = self._simulation.state()
        self._uses_blas = experiment.rotate or experiment.task.fitness or has_policy(experiment)

    @property
    def layout(self) -> Layout:
        return self._controller.layout

    def evaluate(self, genomes: ArrayLike, generation: int | None = None) -> Fitness:
        """The fitness of each row. Each call has new trials, unless `generation` names them."""
        with self._same_bits():
            return self._run(self._rows(genomes), generation, ()).fitness

    def measure(self, genomes: ArrayLike, generation: int | None = None) -> Measures:
        """As `evaluate`, with every measure by its name."""
        with self._same_bits():
            return self._run(self._rows(genomes), generation, None).measures

    def traces(self, genomes: ArrayLike, generation: int | None = None) -> Trace:
        """As `evaluate`, step by step: the first row's trials, then the second's, and so on."""
        with self._same_bits():
            weights = self._rows(genomes)
            if not len(weights):
                raise InputError("there are no genomes to trace")
            recording = self._simulation.observer = Recording(
                len(weights), self.experiment.task.trials
            )
            try:
                self._run(weights, generation, ())
            finally:
                self._simulation.observer = None
        return self._public(recording.trace())

    def retest(self, genome: ArrayLike, trials: int = 100) -> Retest:
        """One genome on fresh, full-length trials."""
        trials = counted("trials", trials, MAX_RETEST_TRIALS)
        with self._same_bits():
            return self._simulation.retest(weights_of(genome, self._controller, 1), trials)

    def trace(self, genome: ArrayLike, trial: int = 1) -> Trace:
        """One of those trials, step by step."""
        trial = counted("trial", trial, MAX_RETEST_TRIALS)
        with self._same_bits():
            trace = self._simulation.trace(weights_of(genome, self._controller, 1), trial - 1)
        return self._public(trace)

    def controller(self, genome: ArrayLike) -> Champion:
        """A genome with this experiment, for `score`, `replay` and `export`."""
        with self._same_bits():
            return Champion.of(Champion(self.experiment, weights_of(genome, self._controller, 1)))

    def save(self, genome: ArrayLike, path: Reference) -> Path:
        """As a controller file, whose name ends in .json."""
        return self.controller(genome).save(path)

    def _public(self, trace: sim.Trace | None) -> Trace:
        if trace is None:
            raise InputError(f"the {self.experiment.task.name} task has no robot to trace")
        return Trace.of(trace, self.experiment.terminals.period_ms / 1000)

    def _rows(self, genomes: ArrayLike) -> Weights:
        weights: Weights = weights_of(genomes, self._controller, 2)
        if len(weights) * self.experiment.task.trials > MAX_POPULATION_TRIALS:
            raise InputError(f"one call may run at most {MAX_POPULATION_TRIALS:,} trials")
        return weights

    def _run(self, weights: Weights, generation: int | None, wanted: tuple[()] | None) -> Outcome:
        if generation is None:
            generation = self._generation = self._generation + 1
        self._simulation.restore(self._first_state)  # no call may depend on those before it
        outcome = self._simulation.evaluate(weights, counted("generation", generation), wanted)
        self.steps += outcome.steps
        return outcome

    def _same_bits(self) -> AbstractContextManager[None]:
        return one_blas_thread() if self._uses_blas else nullcontext()

    def __getstate__(self) -> dict[str, object]:
        """For a copy, or a process pool. The kernels' memory is made anew there."""
        kept = "experiment", "steps", "_threads", "_generation"
        names = self.experiment.task.fitness or "", getattr(self.experiment.controller, "code", "")
        code = {name: given(name) for name in names if given(name) is not None}
        return {name: getattr(self, name) for name in kept} | {"code": code}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, code in state.pop("code").items():
            if given(name) is None:
                give_again(code, name)
        vars(self).update(state)
        with one_blas_thread():
            self._prepare()

    def __repr__(self) -> str:
        experiment = self.experiment
        return printable(
            f"A simulator of {experiment.name}, seed {experiment.seed}, for genomes of "
            f"{self.layout.size:,} genes. It has run {self.steps:,} steps."
        )
