"""A run's result in words, the re-tested fitness first."""

import shlex

from ..base.text import duration, number, printable
from ..runs import Run
from ..tasks import in_words, worth_showing
from ..tasks.retest import Retest


def retest_sentence(retest: Retest) -> str:
    words = f"Re-tested fitness {number(retest.mean)}"
    if retest.low is not None and retest.high is not None:
        words += f" (95%: {number(retest.low)} to {number(retest.high)})"
    words += f" on {retest.trials:,} trial{'s' * (retest.trials != 1)}"
    if retest.port:
        words += f" over {retest.port}"
    for name in worth_showing(retest.measures):
        words += f", {in_words(name, retest.measures[name])}"
        words += " (estimated)" if name in retest.estimated else ""
    return printable(words) + "."


def result_lines(run: Run) -> list[str]:
    latest, experiment, status = run.latest(), run.experiment, run.status()
    lines = [retest_sentence(retest) for retest in run.retests()[-1:]]
    if latest.generation:
        cost = f"{latest.evaluations:,} evaluations"
        if experiment.task.HAS_ROBOT:
            cost += f", {latest.steps:,} steps, {duration(latest.robot_seconds)} of robot time"
        scores = f"best {number(latest.best)}, mean {number(latest.mean)}"
        lines += [f"Generation {latest.generation:,}, luck included: {scores}.", f"Cost: {cost}."]
    where = f"on {run.port}" if run.port else "offline"
    state = f"{status.phase} ({status.message})" if status.message else status.phase
    return [*lines, printable(f"{experiment.name}, seed {experiment.seed}, {where}: {state}.")]


def next_commands(run: Run) -> list[str]:
    file, generation = shlex.quote(printable(str(run.path))), run.latest().generation
    if run.status().phase != "finished":
        return [f"khevo resume {file}"]
    replay = [] if not run.experiment.task.HAS_ROBOT else [f"khevo replay {file}"]
    return [
        *replay,
        f"khevo score {file} "
        + (f"--port {shlex.quote(run.port)}" if run.port else "--trials 1000"),
        f"khevo resume {file} --generations {2 * generation}",
        f"khevo export {file} --format c",
    ]
