"""Settings that would be accepted, and then not do what they say. Each objection begins with a key.

New input is refused for these. A stored run may have them, and must still open and resume.
"""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import fields

from ..base.errors import InputError
from ..base.text import suggestion
from ..tasks.driving.measuring import ON_A_PORT
from .catalogue import EXPERIMENTS

if TYPE_CHECKING:
    from .schema import Experiment

IDLE = " has no effect"  # after its key, this marks an objection as one that does no harm
RUNNING_KEYS = "sweeps", "activation", "output_activation"  # they change no weight
OTHER_STOPS = "give stop.generations or stop.evaluations"


class IdleKeys(InputError):
    """Nothing is wrong but that these keys have no effect."""

    def __init__(self, messages: dict[str, str]) -> None:
        super().__init__(next(iter(messages.values())))
        self.messages = messages  # by key

    def __reduce__(self) -> tuple[type["IdleKeys"], tuple[dict[str, str]]]:
        return IdleKeys, (self.messages,)


def refuse_objections(
    experiment: "Experiment",
    origins: Mapping[str, str],
    origin_of: Callable[[str], str],
    excused: Container[str] = (),
) -> None:
    """`origins` has the file or option that gave each dotted key, the latest last."""
    idle = {}
    for objection in experiment.objections():
        if objection in excused:
            continue
        key = objection.split()[0].strip(":")
        if not objection.startswith(key + IDLE):
            raise InputError(f"{origin_of(key)}: {objection}")
        if _is_meant(key, objection, origins):
            idle[key] = f"{origin_of(key)}: {objection}"
    if idle:
        raise IdleKeys(idle)


def _is_meant(key: str, objection: str, origins: Mapping[str, str]) -> bool:
    """Not so an idle key that is built in, or that a later file or option has switched off."""
    if origins.get(key) in (None, *EXPERIMENTS.names()):
        return False
    keys, section = list(origins), key.partition(".")[0]
    reason = objection.partition(";")[0]
    named = {name for word in re.findall(r"[\w.]+", reason) for name in (word, f"{section}.{word}")}
    later = keys[keys.index(key) :]
    return not any(origins[other] != origins[key] for other in later if other in named)


def refuse_evolution(experiment: "Experiment", on_a_port: bool) -> None:
    """Refuse a search that could not reach its end. Its task may still serve another optimiser."""
    task, stop = experiment.task, experiment.stop
    if not (task.HAS_ROBOT or stop.generations or stop.evaluations or stop.nominal_evaluations):
        raise InputError(
            f"stop.robot_minutes is never reached: the {task.name} task has no robot; {OTHER_STOPS}"
        )
    wanted = experiment.algorithm.wanted_measures
    if wanted and not task.fitness:  # a user's function may give any measure
        known = [
            *experiment.simulation().measure_names,
            *sorted(getattr(task, "idle_measures", ())),
        ]
        known = [name for name in known if not on_a_port or name in ("fitness", *ON_A_PORT)]
        for name in wanted:
            if name not in known:
                where = "on a port" if on_a_port else "in this task"
                raise InputError(
                    f"algorithm.axes: there is no measure {name!r} {where}. "
                    + suggestion(name, known)
                )


def objections(experiment: "Experiment") -> Iterator[str]:
    yield from experiment.task.objections(experiment.setup)
    yield from experiment.algorithm.objections()
    yield from _to_the_start(experiment)
    yield from _to_the_stop(experiment)
    yield from _to_the_controller(experiment)


def _to_the_controller(experiment: "Experiment") -> Iterator[str]:
    task, controller = experiment.task, experiment.controller
    for field in () if task.HAS_ROBOT else fields(controller):
        if field.name in RUNNING_KEYS and getattr(controller, field.name) != field.default:
            yield (
                f'controller.{field.name} has no effect with task.name = "{task.name}", which '
                "scores the weights and runs no network; remove it"
            )


def _to_the_start(experiment: "Experiment") -> Iterator[str]:
    if experiment.start_from:
        controller = experiment.build_controller()
        yield from controller.objections()
        if controller.layout.start is not None:
            yield from experiment.algorithm.objections_to_start(controller.layout.start)


def _to_the_stop(experiment: "Experiment") -> Iterator[str]:
    task, minutes = experiment.task, experiment.stop.robot_minutes
    if minutes and not task.HAS_ROBOT:
        yield f'stop.robot_minutes has no effect with task.name = "{task.name}"; {OTHER_STOPS}'
    if minutes and experiment.spent_seconds >= 60 * minutes:
        yield "spent_seconds uses up stop.robot_minutes before the first generation; raise that"
