"""Follow a run or a study that another process is working on."""

import time
from collections.abc import Callable

from ..base.shutdown import Shutdown
from ..base.text import say
from ..runs import Run
from ..storage.database import Reader
from ..studies import open_run_or_study
from ..ui.dashboard import RunDashboard
from ..ui.interactive import show_until_quit
from ..ui.lines import LinePrinter
from ..ui.refresh import REFRESH_SECONDS, has_screen
from ..ui.screen import Screen, make_console
from ..ui.study_view import ProgressPrinter, StudyDashboard, print_study
from ..ui.summary import result_lines
from .arguments import Reference, as_path
from .display import Display, working

KEYS = "q quit (the work goes on)"
EARLIER_GENERATIONS = 10


def watch(path: Reference, *, as_json: bool = False, progress: bool | Display = True) -> None:
    """In a terminal, until its user quits. Elsewhere it prints lines until the work ends."""
    with working(progress), Shutdown() as shutdown, open_run_or_study(as_path(path)) as file:
        if has_screen() and not as_json:
            with Screen(make_console()) as screen:
                view = (
                    RunDashboard(file, screen, KEYS)
                    if isinstance(file, Run)
                    else StudyDashboard(file, screen, KEYS)
                )
                show_until_quit(screen, view, REFRESH_SECONDS, shutdown)
        elif isinstance(file, Run):
            after = max(file.latest().generation - EARLIER_GENERATIONS, 0)
            _follow(file, LinePrinter(file, as_json, after, file.event_count()), shutdown)
            say("\n".join(result_lines(file)))
        else:
            _follow(file, ProgressPrinter(file), shutdown)
            file.reload()
            print_study(file, as_json)


def _follow(file: Reader, print_news: Callable[[], object], shutdown: Shutdown) -> None:
    """Until nobody is at work on the file."""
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
