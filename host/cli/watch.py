"""khevo watch"""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..base.text import say
from . import options

if TYPE_CHECKING:
    from ..base.shutdown import Shutdown
    from ..storage.database import Reader

KEYS = "q quit (the work goes on)"
EARLIER_GENERATIONS = 10


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser, "a run or study file")
    options.add_json(parser)


def run(arguments: Namespace) -> None:
    from ..base.shutdown import Shutdown
    from ..runs import Run
    from ..studies import open_run_or_study
    from ..ui.dashboard import RunDashboard
    from ..ui.interactive import show_until_quit
    from ..ui.lines import LinePrinter
    from ..ui.refresh import REFRESH_SECONDS, has_screen
    from ..ui.screen import Screen, make_console
    from ..ui.study_view import ProgressPrinter, StudyDashboard, print_study
    from ..ui.summary import result_lines

    with Shutdown() as shutdown, open_run_or_study(arguments.file) as file:
        if has_screen() and not arguments.json:
            with Screen(make_console()) as screen:
                view = (
                    RunDashboard(file, screen, KEYS)
                    if isinstance(file, Run)
                    else StudyDashboard(file, screen, KEYS)
                )
                show_until_quit(screen, view, REFRESH_SECONDS, shutdown)
        elif isinstance(file, Run):
            after = max(file.latest().generation - EARLIER_GENERATIONS, 0)
            _follow(file, LinePrinter(file, arguments.json, after, file.event_count()), shutdown)
            say("\n".join(result_lines(file)))
        else:
            _follow(file, ProgressPrinter(file), shutdown)
            file.reload()
            print_study(file, arguments.json)


def _follow(file: "Reader", print_news: Callable[[], object], shutdown: "Shutdown") -> None:
    """Until nobody is at work on the file."""
    from ..ui.refresh import REFRESH_SECONDS

    phase = "running"
    while True:
        status = file.status()
        print_news()
        if not status.active:
            return
        if status.phase != phase:
            say(f"{status.phase}: {status.message}".removesuffix(": "))
        phase = status.phase
        time.sleep(REFRESH_SECONDS)
        shutdown.check()
