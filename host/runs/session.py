"""A run in progress: its search, and the file that records it."""

import time
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from ..base.errors import Abandoned, InputError
from ..base.files import unused_path
from ..base.shutdown import Shutdown
from ..experiments import Experiment, Overlay, amend
from ..experiments.objections import refuse_evolution
from ..storage.status import Telemetry
from ..tasks import Simulation, Stopped
from ..tasks.user_fitness import FAILED
from .champions import ancestor_in
from .contest import evolution_of
from .evolution import AlgorithmFactory, Evolution, Generation
from .recorder import Recorder
from .run import Run
from .run_format import RUN, SUFFIX, keeps_champion
from .same_code import require_same_code

# A resumed run may change only what leaves its recorded generations true.
AMENDABLE = ("stop", "retest_trials", "robot_retest_trials", "task.fitness", "task.cable_turns")
# A checkpoint costs a tenth of a small generation. Resuming repeats what came after the last one.
CHECKPOINT_INTERVAL_S = 0.01
CHECKPOINT_BYTES_PER_S = 20e6  # at most, or a large population spends its time being written


@dataclass
class Session:
    evolution: Evolution
    simulation: Simulation  # tethered, it still holds the user's fitness function
    path: Path
    port: str | None
    new: bool
    cable_turns: float = 0.0  # that earlier work on this robot has left
    path_is_default: bool = False

    @property
    def experiment(self) -> Experiment:
        return self.evolution.experiment

    def open_recorder(self) -> Recorder:
        """Create the run file, or become its writer."""
        fitness = self.simulation.user_fitness
        digest = fitness.digest if fitness else None
        while True:
            try:
                return Recorder(
                    self.path, self.evolution, self.port, new=self.new, code_digest=digest
                )
            except InputError:
                if not (self.path_is_default and self.path.exists()):
                    raise
                self.path = default_path(self.experiment)  # a run beside this one took the name


def default_path(experiment: Experiment) -> Path:
    return unused_path(f"{experiment.name}-{experiment.seed}", SUFFIX)


def begin(
    experiment: Experiment,
    path: Path | None = None,
    port: str | None = None,
    threads: int = 1,
    algorithm: AlgorithmFactory | None = None,
) -> Session:
    """Check and prepare a new run. Nothing is written and nothing moves yet."""
    refuse_evolution(experiment, on_a_port=bool(port))
    if port:
        experiment = experiment.for_a_port()
    simulation = experiment.simulation(experiment.load_fitness(on_a_port=bool(port)), threads)
    evolution, file = evolution_of(experiment, algorithm), path or default_path(experiment)
    return Session(evolution, simulation, file, port, new=True, path_is_default=path is None)


def reopen(
    run: Run,
    experiment: Experiment,
    port: str | None = None,
    threads: int = 1,
    algorithm: AlgorithmFactory | None = None,
) -> Session:
    """Prepare to go on with a run. `experiment` is the run's, through `amend_run`."""
    if port and not run.port:
        raise InputError(
            f"{run.path} is an offline run. To carry its champion onto a robot, use "
            f"`khevo evolve --port {port} --set start_from={run.path}`."
        )
    session = begin(experiment, run.path, port or run.port, threads, algorithm)
    session.new = False
    session.cable_turns = (run.status().telemetry or Telemetry()).cable_turns
    require_same_code(run, experiment, session.simulation.user_fitness, algorithm)
    latest, state = run.latest(), run.state()
    if state or not latest.generation:
        # What a user's algorithm raises is no sign of a damaged file.
        with nullcontext() if algorithm else RUN.read_errors(run.path):
            session.evolution.restore(latest, state)
            session.simulation.restore(state)
    elif run.port or not session.evolution.repeat(session.simulation, latest):
        raise InputError(
            f"{run.path} was taken from a study, and its search cannot be repeated here. "
            f"Begin a new run with --set start_from={run.path}."
        )
    return session


def amend_run(run: Run, overrides: Iterable[Overlay]) -> Experiment:
    overlays = list(overrides)
    for overlay in overlays:
        for section, value in overlay.table.items():
            keys = [f"{section}.{key}" for key in value] if isinstance(value, dict) else [section]
            if section not in AMENDABLE and not set(keys) <= set(AMENDABLE):
                raise InputError(
                    f"{overlay.origin}: {keys[0]} cannot change in mid-run; only "
                    f"{', '.join(AMENDABLE)} can. Begin a new run with --set start_from={run.path}."
                )
    return amend(run.experiment, overlays, ancestor_in)


def run_offline(session: Session, recorder: Recorder, shutdown: Shutdown) -> None:
    """Evolve to the end in simulation, then re-test the champion."""
    evolution, simulation = session.evolution, session.simulation
    evolved, trials = not evolution.finished, session.experiment.retest_trials
    unsaved: list[Generation] = []
    due_s = 0.0

    def save() -> None:
        nonlocal due_s
        checkpoint = evolution.checkpoint(simulation.state())
        recorder.add_generation(checkpoint, unsaved[:-1])
        unsaved.clear()
        # A user's function may fail, and is then mended at the very generation where it did.
        if not simulation.user_fitness:
            size = sum(array.nbytes for array in checkpoint.state.values())
            due_s = time.monotonic() + max(CHECKPOINT_INTERVAL_S, size / CHECKPOINT_BYTES_PER_S)

    def after_each() -> None:
        unsaved.append(evolution.latest)
        if time.monotonic() >= due_s or keeps_champion(evolution.latest.generation):
            save()

    with shutdown.calling(simulation.request_stop):
        try:
            evolution.evolve_offline(simulation, after_each)
            if unsaved:
                save()
            if trials and (evolved or not _has_retest(session.path)):
                retest = simulation.retest(evolution.champion, trials)
                recorder.add_retest(evolution.latest.generation, retest)
        except Stopped:
            shutdown.check()
        except Abandoned:
            if fitness := simulation.user_fitness:  # an endless loop is a failure to mend, too
                recorder.set_phase("stopped", f"{FAILED} {fitness.reference} did not return")
            raise
    recorder.set_phase("finished")


def _has_retest(path: Path) -> bool:
    with Run(path) as run:
        return bool(run.retests())
