"""A run's result in words, the re-tested fitness first."""

import shlex

from ...sim import Arena
from ..base.text import duration, number, printable
from ..runs import Run
from ..runs.evolution import Generation
from ..runs.tournament import tournament_of
from ..tasks import Retest, Scene
from ..tasks.measures import counted, describe, in_words, total_in_words, worth_showing
from .contest import tournament_sentence
from .elites import one_to_picture


def retest_sentence(retest: Retest, whose: str = "") -> str:
    lead = f"{whose}: re-tested" if whose else "Re-tested"
    words = f"{lead} fitness {number(retest.mean)}"
    if retest.low is not None and retest.high is not None and retest.low < retest.high:
        confidence = "roughly" if retest.rough else "95%:"
        words += f" ({confidence} {number(retest.low)} to {number(retest.high)})"
    words += f" on {counted(retest.trials, 'trial')}"
    if retest.port:
        words += f" over {retest.port}"
    for name in worth_showing(retest.measures):
        if (mean := retest.measures[name]) != retest.mean or mean in (0, 1):  # else it repeats
            words += f", {in_words(name, mean, bool(retest.port))}"
    return printable(words) + "."


def archive_sentence(elites: int, latest: Generation) -> str:
    return f"The archive holds {counted(elites, 'elite')}: {', '.join(figures_in_words(latest))}."


def arena_sentence(arena: Arena) -> str:
    """Its size, and what a trial in it has."""
    (left, bottom), (right, top) = arena.bounds_mm
    _, lights, loose = arena.spot_counts
    walls = len(arena.surfaces) - len(arena.cylinders)
    size = f"{right - left:,.0f} by {top - bottom:,.0f} mm" if walls else "an open plane"
    counts = {
        "wall": walls,
        "cylinder": len(arena.cylinders) + loose,
        "light": lights,
        "goal": int(arena.has_goal),
        "disc": arena.discs.count if arena.discs else 0,
        "variant": len(arena.variants),
    }
    things = [counted(count, noun) for noun, count in counts.items() if count]
    starts = "a region to start in" if arena.start_region else counted(len(arena.starts), "start")
    return printable(f"{arena.name}: {', '.join([size, *things, starts])}")


def trial_sentence(scene: Scene) -> str:
    """What goes under a picture of a whole trial."""
    words = f"{counted(len(scene.poses), 'step')} in {duration(scene.seconds)}, from S to E"
    if scene.counts_contacts:
        words += f", with {scene.contacts_in_words()}"
    return f"{words}, each marked x." if len(scene.marked_contacts()) else f"{words}."


def costs_in_words(row: Generation, on_a_port: bool) -> list[str]:
    """What the evolution has cost beyond time, such as its contacts."""
    costs = [name for name in row.measures if describe(name).cost]
    return [total_in_words(name, row.measures[name], on_a_port) for name in costs]


def figures_in_words(row: Generation) -> list[str]:
    """What else is said of a generation, such as an archive's coverage."""
    names = [name for name in worth_showing(row.measures) if not describe(name).cost]
    return [printable(in_words(name, row.measures[name])) for name in names]


def result_lines(run: Run) -> list[str]:
    latest, experiment, status = run.latest(), run.experiment, run.status()
    archive, lines, whose, caveat = run.archive(), [], "", "luck included"
    if archive:  # which says more than its fittest does
        lines, whose = [archive_sentence(len(archive), latest)], "Its fittest"
    elif experiment.coevolves and latest.generation:
        lines, whose = [tournament_sentence(tournament_of(run))], "The last two champions"
        caveat = "against opponents that change, so no sign of progress"
    lines += [retest_sentence(retest, whose) for retest in run.retests()[-1:]]
    if latest.generation:
        costs = [counted(latest.evaluations, "evaluation")]
        if experiment.task.HAS_ROBOT:
            costs += [f"{latest.steps:,} steps", f"{duration(latest.robot_seconds)} of robot time"]
        costs += costs_in_words(latest, bool(run.port))
        scores = f"best {number(latest.best)}", f"mean {number(latest.mean)}"
        figures = ", ".join(scores if archive else [*scores, *figures_in_words(latest)])
        lines.append(f"Generation {latest.generation:,}, {caveat}: {figures}.")
        lines.append(f"Cost: {', '.join(costs)}.")
    where = f"on {run.port}" if run.port else "offline"
    state = f"{status.phase} ({status.message})" if status.message else status.phase
    return [*lines, printable(f"{experiment.name}, seed {experiment.seed}, {where}: {state}.")]


def next_commands(run: Run) -> list[str]:
    file, generation = shlex.quote(printable(str(run.path))), run.latest().generation
    if run.status().phase != "finished":
        return [f"khevo resume {file}"]
    replay = [] if not run.experiment.task.HAS_ROBOT else [f"khevo replay {file}"]
    if replay and (elite := one_to_picture(run).elite):
        place = ",".join(f"{name}={value:.4g}" for name, value in elite.measures.items())
        replay[0] += f" --elite {shlex.quote(printable(place))}"
    longer = [f"khevo resume {file} --generations {2 * generation}"]
    if not run.experiment.algorithm.OFFERED:  # a twin's shortlist, or a search of the user's own
        longer = []
    return [
        *replay,
        f"khevo score {file} "
        + (f"--port {shlex.quote(run.port)}" if run.port else "--trials 1000"),
        *longer,
        f"khevo export {file} --format c",
    ]
