"""Experiments and champions, from whatever a caller has at hand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from ..base.errors import InputError
from ..experiments import EXPERIMENTS, Experiment, Overlay, amend
from ..experiments.loading import SHAPING_KEYS
from ..runs import RUN
from ..runs.ancestry import load_experiment
from ..runs.champions import Champion, ancestor_in, champion_of, open_champion
from ..runs.run import Run
from .arguments import Changes, Reference, as_path, changed_keys, counted, overlays
from .policies import PolicySource, give_policy_again, require_policy

Source = Reference | Experiment


def experiment_with(
    source: Source, changes: Changes, seed: int | None = None, *, opposed: bool = False
) -> Experiment:
    """A built-in name, a TOML file, a run's or a controller's file, or an experiment.

    With `opposed`, a run's rivals stop evolving, and have their champion.
    """
    found = overlays(changes, seed)
    if isinstance(source, Experiment):
        return amend(_unshaped(source, found), found, ancestor_in)
    path = as_path(source)
    if path.suffix.lower() == ".json":
        return experiment_with(open_champion(path).experiment, found)
    if source not in EXPERIMENTS.names() and path.is_file() and RUN.holds(path):
        with Run(path) as run:
            is_met = opposed and run.experiment.coevolves
            return experiment_with((champion_of(run) if is_met else run).experiment, found)
    return load_experiment(source if isinstance(source, str) else str(path), found)


def new_experiment(
    source: Source,
    changes: Sequence[Overlay],
    port: str | None,
    baud: int | None,
    check: Callable[[Experiment], object],
) -> Experiment:
    """For a new run. On a port, its robot's own profile is the default.

    If that robot cannot be asked, `check` may yet find a fault that no port would cure.
    """
    if isinstance(source, Experiment):
        return experiment_with(source, changes)
    reference = source if isinstance(source, str) else str(as_path(source))
    if port is None:
        return load_experiment(reference, changes)
    from ..link import LinkError, PortError
    from ..tether.matching import load_for_port

    try:
        return load_for_port(reference, changes, port, baud, check)
    except (LinkError, PortError):
        check(load_experiment(reference, changes))
        raise


def champion_with(
    source: Reference | Champion,
    changes: Sequence[Overlay] = (),
    generation: int | None = None,
    elite: Mapping[str, float] | None = None,
    policy: PolicySource | None = None,
) -> Champion:
    if policy is not None:  # first, since an earlier champion may have to be evolved again
        own = source.experiment if isinstance(source, Champion) else experiment_with(source, None)
        give_policy_again(own, policy)
    if isinstance(source, Champion):
        if generation is not None or elite is not None:
            raise InputError("that is one controller; generation and elite need a run")
        champion = source
    else:
        number = None if generation is None else counted("generation", generation)
        champion = open_champion(as_path(source), number, elite)
    if not changes:
        return champion
    experiment = _unshaped(champion.experiment, changes)
    if getattr(experiment.task, "reset", None) == "recover":  # it bars some arenas to no purpose
        experiment = replace(experiment, task=replace(experiment.task, reset=None))  # type: ignore[type-var]
    return replace_fields(champion, experiment=experiment).amended(changes)


def runnable_champion(
    source: Reference | Champion,
    changes: Sequence[Overlay],
    generation: int | None,
    elite: Mapping[str, float] | None,
    policy: PolicySource | None,
) -> Champion:
    champion = champion_with(source, changes, generation, elite, policy)
    require_policy(champion.experiment)
    return champion


def _unshaped(experiment: Experiment, changes: Sequence[Overlay]) -> Experiment:
    """An experiment's ways with its own score must not carry over to a user's."""
    task = experiment.task
    if task.fitness or all(key != "task.fitness" for key, *_ in changed_keys(changes)):
        return experiment
    usual = {key: getattr(type(task)(), key) for key in SHAPING_KEYS if hasattr(task, key)}
    return replace(experiment, task=replace(task, **usual))  # type: ignore[type-var]
