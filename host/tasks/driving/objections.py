"""Settings of a robot in an arena that would be accepted, and then not do what they say."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...base.text import suggestion
from ..task import Setup

if TYPE_CHECKING:
    from .task import DrivingTask


def objections(task: "DrivingTask", setup: Setup) -> Iterator[str]:
    if task.fitness and task.stall_steps:
        yield (
            "task.stall_steps ends trials by Salomon's formula, which task.fitness replaces; "
            "remove it, and task.guard_mm too unless your function loses by a shorter trial"
        )
    if task.fitness and task.reward:
        yield "task.reward and task.fitness each give the fitness; keep one"
    known = task.measure_names(setup)
    for name in task.reward:
        if name not in known:
            yield f"task.reward: there is no measure {name!r} here. {suggestion(name, known)}"
