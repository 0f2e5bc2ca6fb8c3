"""How a job shows itself to the command's user: a full screen, plain lines or JSON Lines."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.shutdown import Shutdown
from ..base.text import say
from ..runs import Run, Telemetry
from ..runs.session import Session
from ..ui.lines import LinePrinter
from ..ui.refresh import has_screen, refreshing
from .display import Display
from .json_output import ours, reserved_for_json
from .progress import Progress

if TYPE_CHECKING:
    from ..calibration import Calibration
    from ..tether import Rig

OFFLINE_KEYS = "Ctrl-C stop (the run can be resumed)"
TETHERED_KEYS = "p pause   r redo this trial   s stop after this generation   Ctrl-C stop now"
STUDY_KEYS = "Ctrl-C stop (the same command goes on)"


class CommandDisplay(Display):
    reads_keys = is_command = True

    def __init__(self, as_json: bool = False) -> None:
        super().__init__()
        self.as_json = as_json

    @contextmanager
    def job(self) -> Iterator[None]:
        with reserved_for_json() if self.as_json else nullcontext():
            yield

    def say(self, text: str) -> None:
        say(text)

    def going_on(self, job: str, path: Path, port: str | None = None) -> str:
        return shlex.join(["khevo", job, str(path), *(["--port", port] if port else [])])

    @contextmanager
    def run(
        self, session: Session, telemetry: Telemetry | None, shutdown: Shutdown
    ) -> Iterator[None]:
        with Run(session.path) as run:
            if self.as_json or not has_screen():
                generation = session.evolution.latest.generation
                print_news = ours()(LinePrinter(run, self.as_json, generation, run.event_count()))
                try:
                    with refreshing(print_news, shutdown, cpu_share=1):
                        yield
                finally:
                    print_news()
                return

            from ..ui.dashboard import RunDashboard
            from ..ui.screen import Screen, make_console

            with Screen(make_console()) as screen:
                keys = TETHERED_KEYS if telemetry else OFFLINE_KEYS
                dashboard = RunDashboard(run, screen, keys, telemetry)
                with refreshing(lambda: screen.show(dashboard), shutdown):
                    yield

    def robot(self, rig: "Rig", title: str, shutdown: Shutdown) -> AbstractContextManager[object]:
        from ..ui.drive_view import showing_robot

        return showing_robot(rig, title, shutdown, not self.as_json)

    @contextmanager
    def study(self, path: Path, shutdown: Shutdown) -> Iterator[None]:
        from ..ui.study_view import following

        with following(path, STUDY_KEYS, shutdown, self.as_json):
            yield

    def tracking(
        self, look: Callable[[], Progress], shutdown: Shutdown
    ) -> AbstractContextManager[object]:
        return nullcontext()

    def finished(self, run: Run) -> None:
        if not self.as_json:
            from .showing import print_result

            print_result(run)

    def calibrated(self, calibration: "Calibration") -> None:
        if not self.as_json:
            from ..ui.calibration_view import print_calibration

            print_calibration(calibration)
