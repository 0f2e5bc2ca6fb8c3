"""Begin a run, or go on with one."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from ..base.errors import InputError, KhevoError
from ..base.files import refuse_existing
from ..base.shutdown import Shutdown
from ..base.text import duration, say
from ..experiments import Experiment
from ..runs import Recorder
from ..runs.evolution import AlgorithmFactory, share_done
from ..runs.session import Session, amend_run, begin, reopen, run_offline
from . import idle
from .arguments import (
    Changes,
    Function,
    Reference,
    Wire,
    as_path,
    optional_path,
    optional_port,
    overlays,
    wire_to,
)
from .display import Display, working
from .opening import Source, new_experiment
from .policies import (
    PolicySource,
    give_policy_again,
    policy_changes,
    policy_threads,
    remark_on_biases,
    require_policy,
    with_sample,
)
from .run import Run

if TYPE_CHECKING:
    from ..tether import Rig

T = TypeVar("T")


def evolve(
    experiment: Source = "corridor",
    changes: Changes = None,
    *,
    seed: int | None = None,
    out: Reference | None = None,
    threads: int | None = None,
    fitness: Function | None = None,
    policy: PolicySource | None = None,
    algorithm: AlgorithmFactory | None = None,
    port: Reference | None = None,
    baud: int | None = None,
    log_wire: Reference | None = None,
    progress: bool | Display = True,
) -> Run:
    """Evolve a controller, offline or on the robot at `port`, and open the run.

    `algorithm` is a subclass of `Algorithm`, or any function of a layout and a random generator
    that returns one.
    """
    port, wire = optional_port(port), wire_to(port, baud, log_wire)
    found, path = overlays(changes, seed, fitness), optional_path(out)
    if algorithm is not None:
        if not callable(algorithm):
            raise InputError(
                "algorithm must be a subclass of khevo.Algorithm, and not an instance; a built-in "
                'one is chosen in changes, as {"algorithm.name": "cma"}'
            )
        idle.refuse(found, ["algorithm"], "on an algorithm of your own")
        label = getattr(algorithm, "__name__", type(algorithm).__name__)
        found += overlays({"algorithm": {"name": "external", "label": label}})
    with working(progress) as display:
        found = policy_changes(policy, found)
        if path:
            refuse_existing(path)

        def prepare(resolved: Experiment) -> Session:
            display.announce_code(resolved)
            count = policy_threads(resolved, threads, port)
            return begin(with_sample(resolved), path, port, count, algorithm)

        session = prepare(new_experiment(experiment, found, port, baud, prepare))
        if remark := remark_on_biases(session.experiment):
            say(remark)
        return finish(session, display, wire)


def resume(
    path: Reference,
    changes: Changes = None,
    *,
    threads: int | None = None,
    fitness: Function | None = None,
    policy: PolicySource | None = None,
    algorithm: AlgorithmFactory | None = None,
    port: Reference | None = None,
    baud: int | None = None,
    log_wire: Reference | None = None,
    progress: bool | Display = True,
) -> Run:
    """Go on where a run stopped. Code that was given in Python is given again."""
    found = overlays(changes, fitness=fitness)
    with working(progress) as display, Run(as_path(path)) as run:
        if algorithm and run.experiment.algorithm.name != "external":
            name = run.experiment.algorithm.name
            raise InputError(f"{run.path} was begun with {name}, and keeps it")
        port = optional_port(port)
        wire = wire_to(port or run.port, baud, log_wire)
        threads = policy_threads(run.experiment, threads, run.port)
        give_policy_again(run.experiment, policy)
        if run.port:
            idle.refuse(found, ["retest_trials"], "on a port, where robot_retest_trials counts")
        else:
            idle.refuse(found, ["robot_retest_trials", "task.cable_turns"], "offline")
        experiment, latest = amend_run(run, found), run.latest()
        if run.status().phase == "finished" and share_done(experiment.stop, latest) >= 1:
            where = "once a run is finished (`khevo score` re-tests its champion)"
            idle.allow_only(overlays(changes), ["stop"], where)
            display.say(
                f"{run.path} finished at generation {latest.generation}. "
                f"To go further, add --generations {2 * latest.generation}."
            )
            return Run(run.path)
        display.announce_code(experiment)
        require_policy(experiment)
        session = reopen(run, experiment, port, threads, algorithm)
        run.close()
        return finish(session, display, wire)


def finish(session: Session, display: Display, wire: Wire) -> Run:
    carry_through(session, display, wire)
    run = Run(session.path)
    display.finished(run)
    return run


def carry_through(session: Session, display: Display, wire: Wire) -> None:
    """Record and show a run until it ends."""
    recorder: Recorder | None = None
    try:
        # In closing, the robot stops first, then the file is saved, then the display ends.
        with Shutdown() as shutdown, ExitStack() as displays, ExitStack() as files:

            def record() -> Recorder:
                nonlocal recorder
                recorder = files.enter_context(session.open_recorder())
                name, seed = session.experiment.name, session.experiment.seed
                display.say(f"{name}, seed {seed}, recorded in {session.path}")
                return recorder

            async def on_the_robot(rig: "Rig") -> None:
                from ..tether import expected_seconds, run_tethered

                rig.attendant.report_to(opened := record())
                display.say(f"Expect it to take {duration(expected_seconds(session.evolution))}.")
                displays.enter_context(display.run(session, rig.telemetry, shutdown))
                await run_tethered(session, opened, rig)

            if session.port is None:
                opened = record()
                displays.enter_context(display.run(session, None, shutdown))
                run_offline(session, opened, shutdown)
            else:
                on_robot(on_the_robot, session.experiment, session.port, wire, display, shutdown)
    except KhevoError as error:
        if recorder and recorder.saved:
            going_on = display.going_on("resume", recorder.path)
            error.add_note(f"The run so far is saved: `{going_on}` goes on.")
        raise


def on_robot(
    work: Callable[["Rig"], Awaitable[T]],
    experiment: Experiment,
    port: str,
    wire: Wire,
    display: Display,
    shutdown: Shutdown,
) -> T:
    from ..tether.driving import drive

    keys = display.reads_keys or experiment.task.on_a_port().reset == "prompt"
    return drive(work, experiment, port, shutdown, wire.baud, wire.log, keys=keys)
