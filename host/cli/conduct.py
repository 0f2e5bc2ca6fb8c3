"""Carry a run through with its display: what `evolve` and `resume` share."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..base.errors import KhevoError
from ..base.shutdown import Shutdown
from ..base.text import duration, say
from ..runs import Recorder, Run, Telemetry
from ..runs.session import Session, run_offline
from ..ui.lines import LinePrinter
from ..ui.refresh import has_screen, refreshing

OFFLINE_KEYS = "Ctrl-C stop (the run can be resumed)"
TETHERED_KEYS = "p pause   r redo this trial   s stop after this generation   Ctrl-C stop now"


def conduct(session: Session, arguments: Namespace, summarise: bool = True) -> None:
    opened = False
    try:
        # In closing, the robot stops first, then the file is saved, then the display ends.
        with Shutdown() as shutdown, ExitStack() as displays, ExitStack() as files:

            def record() -> Recorder:
                nonlocal opened
                recorder, opened = files.enter_context(session.open_recorder()), True
                experiment = session.experiment
                say(f"{experiment.name}, seed {experiment.seed}, recorded in {session.path}")
                return recorder

            def display(telemetry: Telemetry | None = None) -> None:
                displays.enter_context(_display(session, arguments.json, telemetry, shutdown))

            if session.port is None:
                recorder = record()
                display()
                run_offline(session, recorder, shutdown)
            else:
                from ..tether import Rig, expected_seconds, run_tethered
                from ..tether.driving import drive

                async def evolve(rig: Rig) -> None:
                    recorder = record()
                    rig.attendant.report_to(recorder)
                    expected = f"Expect it to take {duration(expected_seconds(session.evolution))}."
                    say(expected)
                    display(rig.telemetry)
                    await run_tethered(session, recorder, rig)

                drive(
                    evolve,
                    session.experiment,
                    session.port,
                    shutdown,
                    arguments.baud,
                    arguments.log_wire,
                )
    except KhevoError as error:
        if opened:
            error.add_note(
                f"The run so far is saved: `khevo resume {shlex.quote(str(session.path))}` goes on."
            )
        raise
    if summarise and not arguments.json:
        from .show import print_result

        with Run(session.path) as run:
            print_result(run)


@contextmanager
def _display(
    session: Session, as_json: bool, telemetry: Telemetry | None, shutdown: Shutdown
) -> Iterator[None]:
    with Run(session.path) as run:
        if as_json or not has_screen():
            generation = session.evolution.latest.generation
            printer = LinePrinter(run, as_json, generation, run.event_count())
            try:
                with refreshing(printer, shutdown, cpu_share=1):
                    yield
            finally:
                printer()
            return

        from ..ui.dashboard import RunDashboard
        from ..ui.screen import Screen, make_console

        with Screen(make_console()) as screen:
            keys = TETHERED_KEYS if telemetry else OFFLINE_KEYS
            dashboard = RunDashboard(run, screen, keys, telemetry)
            with refreshing(lambda: screen.show(dashboard), shutdown):
                yield
