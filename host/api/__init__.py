"""What `import khevo` offers to programs."""

import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from ...sim import Trace
from ..algorithms import Fitness, Layout
from ..base.errors import InputError, Interrupted
from ..base.files import refuse_existing
from ..base.limits import MAX_RETEST_TRIALS, MAX_THREADS
from ..base.shutdown import Shutdown
from ..controllers import Weights
from ..experiments import Experiment, Overlay, dotted_overlay
from ..experiments.schema import MAX_POPULATION_TRIALS
from ..runs import Run
from ..runs.ancestry import load_experiment
from ..runs.evolution import AlgorithmFactory
from ..runs.session import Session, amend_run, begin, reopen, run_offline
from ..tasks import usable_cores
from ..tasks.retest import Retest

Reference = str | os.PathLike[str]  # a built-in name, or a TOML file
Changes = Mapping[str, Any] | None  # such as {"task.steps": 120}


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise InputError(f"changes: a setting cannot be a {type(value).__name__}")


def _overlays(changes: Changes, seed: int | None = None) -> list[Overlay]:
    table = {**(changes or {}), **({} if seed is None else {"seed": seed})}
    return [dotted_overlay(msgspec.to_builtins(table, enc_hook=_plain), "changes")]


def experiment_with(reference: Reference, changes: Changes, seed: int | None = None) -> Experiment:
    return load_experiment(os.fspath(reference), _overlays(changes, seed))


def _counted(name: str, value: int, highest: int) -> int:
    if not (isinstance(value, int | np.integer) and 1 <= value <= highest):
        raise InputError(f"{name} must be a whole number from 1 to {highest:,}, not {value!r}")
    return int(value)


def _threads(threads: int | None) -> int:
    return usable_cores() if threads is None else _counted("threads", threads, MAX_THREADS)


def evolve(
    experiment: Reference = "corridor",
    changes: Changes = None,
    *,
    seed: int | None = None,
    out: Reference | None = None,
    threads: int | None = None,
    algorithm: AlgorithmFactory | None = None,
    port: str | None = None,
) -> Run:
    """Do what `khevo evolve` does, quietly, and open the run.

    `algorithm` is a subclass of `Algorithm`, or any function of a layout and a random generator
    that returns one.
    """
    if algorithm:
        label = getattr(algorithm, "__name__", type(algorithm).__name__)
        changes = {**(changes or {}), "algorithm": {"name": "external", "label": label}}
    resolved, path = experiment_with(experiment, changes, seed), Path(out) if out else None
    if path:
        refuse_existing(path)
    return _finish(begin(resolved, path, port, _threads(threads), algorithm))


def resume(
    path: Reference,
    changes: Changes = None,
    *,
    threads: int | None = None,
    algorithm: AlgorithmFactory | None = None,
    port: str | None = None,
) -> Run:
    """Do what `khevo resume` does. A run of your own algorithm needs it again."""
    with Run(Path(path)) as run:
        if algorithm and run.experiment.algorithm.name != "external":
            raise InputError(f"{path} was begun with {run.experiment.algorithm.name}, and keeps it")
        session = reopen(
            run, amend_run(run, _overlays(changes)), port, _threads(threads), algorithm
        )
    return _finish(session)


def _finish(session: Session) -> Run:
    try:
        with Shutdown() as shutdown:
            if session.port:
                _run_on_robot(session, session.port, shutdown)
            else:
                with session.open_recorder() as recorder:
                    run_offline(session, recorder, shutdown)
    except Interrupted as interruption:  # all is saved; now let the signal take its usual course
        signal.raise_signal(interruption.exit_status - 128)
        raise
    return Run(session.path)


def _run_on_robot(session: Session, port: str, shutdown: Shutdown) -> None:
    from ..tether import Rig, run_tethered
    from ..tether.driving import drive

    async def work(rig: Rig) -> None:
        with session.open_recorder() as recorder:
            rig.attendant.report_to(recorder)
            await run_tethered(session, recorder, rig)

    prompts = getattr(session.experiment.task, "reset", None) == "prompt"
    drive(work, session.experiment, port, shutdown, keys=prompts)


class Simulator:
    """An experiment's fitness function, for any optimiser. Larger is better."""

    def __init__(
        self,
        experiment: Reference = "corridor",
        changes: Changes = None,
        *,
        seed: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.experiment = experiment_with(experiment, changes, seed)
        self.steps = 0  # simulated by `evaluate` so far
        self._controller, self._generation = self.experiment.build_controller(), 0
        fitness = self.experiment.load_fitness()
        self._simulation = self.experiment.simulation(fitness, _threads(threads))

    @property
    def layout(self) -> Layout:
        return self._controller.layout

    def evaluate(self, genomes: ArrayLike, generation: int | None = None) -> Fitness:
        """The fitness of each row. Each call has new trials, unless `generation` names them."""
        weights = self._weights(genomes, dimensions=2)
        if len(weights) * self.experiment.task.trials > MAX_POPULATION_TRIALS:
            raise InputError(f"one call may run at most {MAX_POPULATION_TRIALS:,} trials")
        if generation is None:
            generation = self._generation = self._generation + 1
        outcome = self._simulation.evaluate(weights, _counted("generation", generation, 2**53))
        self.steps += outcome.steps
        return outcome.fitness

    def retest(self, genome: ArrayLike, trials: int = 100) -> Retest:
        """One genome on fresh, full-length trials."""
        trials = _counted("trials", trials, MAX_RETEST_TRIALS)
        return self._simulation.retest(self._weights(genome, dimensions=1), trials)

    def trace(self, genome: ArrayLike, trial: int = 1) -> Trace | None:
        """One of those trials, step by step. A test function has none."""
        trial = _counted("trial", trial, MAX_RETEST_TRIALS)
        return self._simulation.trace(self._weights(genome, dimensions=1), trial - 1)

    def _weights(self, genomes: ArrayLike, dimensions: int) -> Weights:
        try:
            array = np.asarray(genomes).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError) as error:
            raise InputError(f"genomes must be an array of real numbers: {error}") from None
        shape = f"({'candidates, ' * (dimensions - 1)}{self.layout.size}{',' * (dimensions == 1)})"
        if array.ndim != dimensions or array.shape[-1] != self.layout.size:
            raise InputError(f"expected an array of shape {shape}, not {array.shape}")
        if not np.isfinite(array).all():
            raise InputError("genes must be finite numbers")
        return self._controller.express(array)
