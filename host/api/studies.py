"""Studies, for programs and for the command."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import msgspec

from ..base.errors import InputError, KhevoError, noting
from ..base.files import refuse_existing, unused_path
from ..base.shutdown import Shutdown
from ..base.text import duration
from ..experiments import Overlay
from ..runs import SUFFIX as RUN_SUFFIX
from ..storage.database import is_database
from ..studies import SUFFIX, Plan, extraction, load_plan
from ..studies.coordinator import coordinate
from ..studies.loading import CODE_FROM_FILES
from ..studies.opening import load_functions, open_recorder, plan_to_run
from ..studies.study_file import MAX_SEEDS
from ..studies.summary import failure_lines, median_seed
from ..studies.tethered import refuse_on_a_port, run_in_turn, seconds_to_go
from ..studies.workers import Cluster, Processes
from ..tasks import fitness_file
from .arguments import (
    Changes,
    Reference,
    Wire,
    counted,
    optional_port,
    overlays,
    plain,
    thread_count,
    wire_to,
)
from .display import Display, working
from .evolving import carry_through
from .run import Run
from .study import Study


def study(
    source: Reference | Mapping[str, Any],
    changes: Changes = None,
    *,
    out: Reference | None = None,
    seeds: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    port: Reference | None = None,
    baud: int | None = None,
    log_wire: Reference | None = None,
    progress: bool | Display = True,
) -> Study:
    """Do what `khevo study` does, and open the study.

    `source` is a built-in name, a TOML file, a dictionary of such a file's keys, or a study file
    to go on with. If runs fail, KhevoError is raised once the others are done and saved.
    """
    port, wire = optional_port(port), wire_to(port, baud, log_wire)
    with working(progress) as display:
        if isinstance(changes, Mapping):
            changes = msgspec.to_builtins(dict(changes), enc_hook=_in_a_study)
        found = overlays(changes or None)
        path = run_study(source, found, display, out, seeds, threads, scheduler, port, wire)
    refuse_failures(finished := Study(path))
    return finished


def extract(
    path: Reference,
    condition: int | str | None = None,
    *,
    seed: int | None = None,
    out: Reference | None = None,
) -> Run:
    """Do what `khevo extract` does, and open the run.

    `condition` is a label, or a place in `plan.conditions`, from 0. The default seed is the median
    run's.
    """
    with Study(Path(path)) as source:
        return extract_from(source, extraction.find_condition(source, condition), seed, out)


def extract_from(source: Study, number: int, seed: int | None, out: Reference | None) -> Run:
    seed = median_seed(source, number) if seed is None else int(seed)
    path = Path(out) if out else unused_path(f"{source.plan.name}-{number + 1}-{seed}", RUN_SUFFIX)
    refuse_existing(path)
    extraction.extract(source, number, seed, path)
    return Run(path)


def run_study(
    source: Reference | Mapping[str, Any],
    overrides: Sequence[Overlay],
    display: Display,
    out: Reference | None,
    seeds: int | None,
    threads: int | None,
    scheduler: str | None,
    port: str | None,
    wire: Wire,
) -> Path:
    """Do the runs that the study lacks, and say where it is recorded."""
    if port and scheduler:
        raise InputError("a robot is on one machine: give --port or --scheduler, not both")
    if threads and scheduler:
        raise InputError("--threads has no effect on a cluster, which uses all its workers")
    plan, usual_path = _plan(source, overrides)
    if port:
        plan = _for_the_robot_on(port, wire, plan, source, overrides)
    path = Path(out) if out else usual_path
    plan = plan_to_run(
        path, plan, port, None if seeds is None else counted("seeds", seeds, MAX_SEEDS)
    )
    stages = (stage for condition in plan.conditions for stage in condition.stages.values())
    for file in filter(None, {fitness_file(stage.task.fitness) for stage in stages}):
        display.say(f"Loading the fitness function from {file}")
    functions, recorder = load_functions(plan, port), None
    goes_on = f"Finished runs are saved: `{display.going_on('study', path, port)}` goes on."
    with noting(goes_on, when=lambda: bool(recorder and recorder.saved)), ExitStack() as stack:
        if not port:  # where each run heeds signals by itself
            shutdown = stack.enter_context(Shutdown())
            workers = Cluster(scheduler) if scheduler else Processes(thread_count(threads))
            stack.enter_context(closing(workers))
        recorder = stack.enter_context(open_recorder(path, plan, port, functions))
        opened = stack.enter_context(Study(path))
        where = port or scheduler or f"{workers.count} {'core' if workers.count == 1 else 'cores'}"
        left = plan.run_count - opened.done_count()
        display.say(f"{plan.name}: {plan.description}" if plan.description else plan.name)
        display.say(f"{left:,} of {plan.run_count:,} runs to do on {where}, recorded in {path}")
        if port:
            display.say(f"Expect it to take {duration(seconds_to_go(opened))}.")
            run_in_turn(opened, recorder, functions, lambda run: carry_through(run, display, wire))
        else:
            with display.study(path, shutdown):
                coordinate(opened, recorder, workers, shutdown)
    return path


def refuse_failures(finished: Study) -> None:
    if failures := failure_lines(finished):
        raise KhevoError("\n".join([*failures, "The same command tries those runs again."]))


def _for_the_robot_on(
    port: str,
    wire: Wire,
    plan: Plan,
    source: Reference | Mapping[str, Any],
    overrides: Sequence[Overlay],
) -> Plan:
    """Where the study names no profile, the robot gets its own, as in `evolve`."""
    from ..tether.matching import OWN_PROFILES, protocol_on

    refuse_on_a_port(plan)
    protocol = protocol_on(port, wire.baud)
    if protocol != "khepera":
        plan, _ = _plan(source, overrides, OWN_PROFILES[protocol])
    for condition in plan.conditions:
        if (robot := condition.experiment.robot) and robot.protocol != protocol:
            raise InputError(
                f"{condition.title}: the profile {robot.profile} is of another kind of robot than "
                f"the one on {port}; use robot.profile = {OWN_PROFILES[protocol]!r}"
            )
    return plan


def _in_a_study(value: object) -> object:
    if callable(value):
        raise InputError(CODE_FROM_FILES)
    return plain(value)


def _plan(
    source: Reference | Mapping[str, Any], overrides: Sequence[Overlay], profile: str | None = None
) -> tuple[Plan, Path]:
    """The plan, and its usual study file."""
    if isinstance(source, Mapping):
        plan = load_plan(
            msgspec.to_builtins(dict(source), enc_hook=_in_a_study), overrides, profile
        )
    elif (given := Path(source)).suffix == SUFFIX or (given.is_file() and is_database(given)):
        with Study(given) as stored:
            if overrides:
                raise InputError(f"{given}: its settings cannot change; name its TOML file")
            return stored.plan, given
    else:
        plan = load_plan(os.fspath(source), overrides, profile)
    return plan, Path(plan.name + SUFFIX)
