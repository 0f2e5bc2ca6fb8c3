"""Changes that a job would accept and then ignore are refused. Each job names its idle keys."""

from collections.abc import Sequence

from ..base.errors import InputError
from ..experiments import Overlay
from .arguments import changed_keys

SEARCH = (
    *("algorithm", "stop", "rotate", "start_from", "spent_seconds"),
    *("retest_trials", "robot_retest_trials", "controller.connection_cost"),
)
# These shape only the trials of an evolution: a re-test's are full length, on the nominal robot.
EVOLVING = (
    *("task.first_steps", "task.added_steps", "task.stall_steps", "task.stall_fitness"),
    *("task.guard_mm", "task.teleport_seconds", "task.prompt_seconds", "robot.spread"),
)
RETEST = (*SEARCH, *EVOLVING, "task.trials", "task.lights", "controller.symmetric")
BETWEEN_TRIALS = "task.reset", "task.pause_seconds", "task.cable_turns"
SIMULATED = "arena", "more_arenas"
SCORE = "task.fitness", "task.reward"


def refuse(changes: Sequence[Overlay], idle: Sequence[str], where: str) -> None:
    """`idle` holds keys, and whole tables."""
    for key, value, origin in changed_keys(changes):
        if key in EVOLVING and not value:
            continue  # switched off, which is what the job does anyway
        if key in idle or key.partition(".")[0] in idle:
            raise InputError(f"{origin}: {key} has no effect {where}; leave it out")


def allow_only(changes: Sequence[Overlay], tables: Sequence[str], where: str) -> None:
    others = [key for key, *_ in changed_keys(changes) if key.partition(".")[0] not in tables]
    refuse(changes, others, where)


def refuse_in_retest(changes: Sequence[Overlay], port: str | None) -> None:
    refuse(changes, RETEST, "on a controller that is already evolved")
    if port:
        refuse(changes, SIMULATED, "on a port, where the robot has an arena of its own")
    else:
        refuse(changes, BETWEEN_TRIALS, "offline, where each re-test begins at a start pose")
