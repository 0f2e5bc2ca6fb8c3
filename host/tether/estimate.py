"""How long a tethered run will take, before it moves."""

from ...protocol.timing import PERIOD_S
from ..base.streams import RETEST_GENERATION
from ..runs.evolution import Evolution, share_done
from ..tasks import DrivingTask

TYPICAL_RESET_SECONDS = 1.5  # recovery, with its share of unwinding
MAX_GENERATIONS_COUNTED = 10_000


def trial_seconds(task: DrivingTask, generation: int = RETEST_GENERATION) -> float:
    reset_seconds = task.prompt_seconds if task.reset == "prompt" else TYPICAL_RESET_SECONDS
    return task.steps_in(generation) * PERIOD_S + reset_seconds + task.pause_seconds


def expected_seconds(evolution: Evolution) -> float:
    """For the rest of the run and its re-test, if no trial is cut short or run again."""
    experiment, latest = evolution.experiment, evolution.latest
    task = experiment.task.on_a_port()
    first_count = experiment.algorithm.candidates(1) or evolution.first_count()
    for _ in range(MAX_GENERATIONS_COUNTED):
        if share_done(experiment.stop, latest) >= 1:
            break
        candidates = experiment.algorithm.candidates(latest.generation + 1) or first_count
        seconds = candidates * task.trials * trial_seconds(task, latest.generation + 1)
        latest = latest._replace(
            generation=latest.generation + 1,
            evaluations=latest.evaluations + candidates,
            nominal_evaluations=latest.nominal_evaluations + candidates,
            robot_seconds=latest.robot_seconds + seconds,
        )
    total_seconds = latest.robot_seconds / min(share_done(experiment.stop, latest), 1)
    retest_seconds = experiment.robot_retest_trials * trial_seconds(task)
    return total_seconds - evolution.latest.robot_seconds + retest_seconds
