"""khevo study"""

import shlex
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.text import say
from . import options

if TYPE_CHECKING:
    from ..studies import Plan, Study, StudyRecorder

KEYS = "Ctrl-C stop (the same command goes on)"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study",
        metavar="STUDY",
        help="a TOML file, a name from `khevo init --list`, or a .study file to go on with",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="default: NAME.study, continued if it exists"
    )
    parser.add_argument(
        "--seeds", type=options.whole_number(1, 10**6), metavar="N", help="how many in all"
    )
    options.add_changes(parser, seed=False)
    options.add_threads(parser, "worker processes (default: one for each core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    options.add_json(parser)
    options.add_port(parser, "run one after another on this robot")


def run(arguments: Namespace) -> None:
    from ..base.errors import InputError, KhevoError
    from ..studies import Study
    from ..ui.study_view import failure_lines, print_study

    if arguments.port and arguments.scheduler:
        raise InputError("a robot is on one machine: give --port or --scheduler, not both")
    plan, path = _plan(arguments)
    _check(plan, arguments.port)
    (_run_tethered if arguments.port else _run_offline)(plan, path, arguments)
    with Study(path) as study:
        print_study(study, arguments.json)
        if failures := failure_lines(study):
            raise KhevoError("\n".join([*failures, "The same command tries those runs again."]))


def _plan(arguments: Namespace) -> tuple["Plan", Path]:
    from msgspec.structs import replace

    from ..base.errors import InputError
    from ..storage.database import is_database
    from ..studies import SUFFIX, Study, load_plan

    given = Path(arguments.study)
    if given.suffix == SUFFIX or (given.is_file() and is_database(given)):
        with Study(given) as study:
            plan, path = study.plan, arguments.out or given
        if arguments.set:
            raise InputError(f"--set: the settings in {given} cannot change; name its TOML file")
    else:
        plan = load_plan(arguments.study, options.changes(arguments))
        path = arguments.out or Path(plan.name + SUFFIX)
    return replace(plan, seeds=arguments.seeds or plan.seeds), path


def _check(plan: "Plan", port: str | None) -> None:
    """Refuse now what would fail in every run."""
    from ..base.errors import InputError

    experiments = [e for c in plan.conditions for e in (c.experiment, c.after, c.twin) if e]
    for experiment in {e.task.fitness: e for e in experiments}.values():
        options.announce_fitness(experiment)
        experiment.load_fitness(on_a_port=bool(port))
    for condition in plan.conditions if port else ():
        condition.experiment.for_a_port()
        if condition.twin or condition.robot_tolerance:
            raise InputError(f"{condition.title}: twin and robot_tolerance are for offline studies")


def _announce(study: "Study", where: str) -> None:
    plan = study.plan
    left = plan.run_count - study.done_count()
    say(f"{plan.name}: {plan.description}" if plan.description else plan.name)
    say(f"{left:,} of {plan.run_count:,} runs to do {where}, recorded in {study.path}")


def _run_offline(plan: "Plan", path: Path, arguments: Namespace) -> None:
    from ..base.errors import noting
    from ..base.shutdown import Shutdown
    from ..studies import Study
    from ..studies.coordinator import Coordinator, open_recorder
    from ..studies.workers import Cluster, Processes, Workers
    from ..tasks import usable_cores
    from ..ui.study_view import following

    with Shutdown() as shutdown, ExitStack() as stack:
        workers: Workers
        if arguments.scheduler:
            workers, where = Cluster(arguments.scheduler), f"on {arguments.scheduler}"
        else:
            workers = Processes(arguments.threads or usable_cores())
            where = f"on {workers.count} core{'s' * (workers.count > 1)}"
        stack.enter_context(closing(workers))
        recorder = stack.enter_context(open_recorder(path, plan, None))
        study = stack.enter_context(Study(path))
        _announce(study, where)
        goes_on = f"Finished runs are saved: `khevo study {shlex.quote(str(path))}` goes on."
        with noting(goes_on), following(path, KEYS, shutdown, arguments.json):
            Coordinator(study, recorder, workers).run(shutdown)


def _run_tethered(plan: "Plan", path: Path, arguments: Namespace) -> None:
    from ..base.errors import noting
    from ..base.text import duration
    from ..runs.evolution import Evolution
    from ..studies import Study
    from ..studies.coordinator import open_recorder
    from ..tether import expected_seconds

    with open_recorder(path, plan, arguments.port) as recorder, Study(path) as study:
        _announce(study, f"on {arguments.port}")
        each = [expected_seconds(Evolution(c.experiment)) for c in study.plan.conditions]
        say(f"Expect it to take {duration(sum(each[n] for n, _ in study.pending()))}.")
        with noting("The study is saved: the same command goes on."):
            _run_in_turn(study, recorder, arguments)


def _run_in_turn(study: "Study", recorder: "StudyRecorder", arguments: Namespace) -> None:
    """Each run has a run file of its own, so that it resumes at the trial where it stopped."""
    from ..base.errors import InputError
    from ..base.files import file_errors
    from ..runs import SUFFIX, Run
    from ..runs.session import begin, reopen
    from ..studies.extraction import record_of
    from ..studies.work import full_experiment
    from .conduct import conduct

    folder, cable_turns = Path(f"{study.path.with_suffix('')}-runs"), 0.0
    with file_errors(folder, "make"):
        folder.mkdir(exist_ok=True)
    for number, seed in study.pending():
        condition, path = study.plan.conditions[number], folder / f"{number + 1}-{seed}{SUFFIX}"
        experiment = full_experiment(condition, seed).for_a_port()
        if path.exists():
            with Run(path) as run:
                if run.experiment != experiment:
                    raise InputError(f"{path} belongs to another study; move it away")
                session = reopen(run, experiment, arguments.port)
        else:
            session = begin(experiment, path, arguments.port)
            session.cable_turns = cable_turns
        conduct(session, arguments, summarise=False)
        with Run(path) as run:
            if (status := run.status()).phase != "finished":
                return
            cable_turns = status.telemetry.cable_turns if status.telemetry else 0.0
            recorder.add_run(number, seed, record_of(run, condition))
    recorder.set_phase("finished")
