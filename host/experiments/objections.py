"""Settings that would be accepted, and then not do what they say. Each objection begins with a key.

New input is refused for these. A stored run may have them, and must still open and resume.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .schema import Experiment


def objections(experiment: "Experiment") -> Iterator[str]:
    yield from experiment.task.objections(experiment.setup)
    yield from experiment.algorithm.objections()
    yield from _to_the_start(experiment)
    yield from _to_the_stop(experiment)


def _to_the_start(experiment: "Experiment") -> Iterator[str]:
    if experiment.start_from:
        controller = experiment.build_controller()
        yield from controller.objections()
        if controller.layout.start is not None:
            yield from experiment.algorithm.objections_to_start(controller.layout.start)


def _to_the_stop(experiment: "Experiment") -> Iterator[str]:
    task, minutes = experiment.task, experiment.stop.robot_minutes
    if minutes and not task.HAS_ROBOT:
        yield (
            f"stop.robot_minutes is never reached, since the {task.name} task has no robot; "
            "give stop.generations or stop.evaluations"
        )
    if minutes and experiment.spent_seconds >= 60 * minutes:
        yield "spent_seconds uses up stop.robot_minutes before the first generation; raise that"
