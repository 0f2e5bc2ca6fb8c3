"""How a job shows itself. A program gets a progress bar or silence; the command has its views."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import Interrupted
from ..base.shutdown import Shutdown
from ..base.text import duration, number
from ..experiments import Experiment
from ..runs import Run, Telemetry
from ..runs.evolution import share_done
from ..runs.session import Session
from ..tasks import fitness_file
from .blas import one_blas_thread
from .progress import Progress, progress_bar

if TYPE_CHECKING:
    from ..calibration import Calibration
    from ..tether import Rig


class Display:
    """For a user's program."""

    reads_keys = False  # the program's standard input is its own
    is_command = False

    def __init__(self, progress: bool = True) -> None:
        self._progress = progress

    @contextmanager
    def job(self) -> Iterator[None]:
        """Around all of a call. A signal lets the work be saved, then takes its usual course."""
        try:
            with one_blas_thread():
                yield
        except Interrupted as interruption:
            signal_number = interruption.exit_status - 128
            if signal_number != signal.SIGINT:
                signal.raise_signal(signal_number)
                raise
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal_number)
            usual = KeyboardInterrupt()  # an event loop's handler raises none, as in a notebook
            usual.__notes__ = getattr(interruption, "__notes__", [])
            raise usual from None

    def say(self, text: str) -> None:
        """A remark that a program can do without."""

    def announce_code(self, experiment: Experiment) -> None:
        if path := fitness_file(experiment.task.fitness):
            self.say(f"Loading the fitness function from {path}")

    def going_on(self, job: str, path: Path, port: str | None = None) -> str:
        """How to go on with a file, by `job`: "resume" or "study"."""
        return f"khevo.{job}({str(path)!r}" + (f", port={port!r})" if port else ")")

    def run(
        self, session: Session, telemetry: Telemetry | None, shutdown: Shutdown
    ) -> AbstractContextManager[object]:
        def look() -> Progress:
            latest, experiment = session.evolution.latest, session.experiment
            news = [experiment.name]
            if latest.generation:
                news += [f"generation {latest.generation:,}", f"best {number(latest.best)}"]
            if telemetry:
                news[1:2] = [telemetry.activity]
            elif latest.robot_seconds:
                news.append(f"robot time {duration(latest.robot_seconds)}")
            return Progress(share_done(experiment.stop, latest), ", ".join(filter(None, news)))

        return self.tracking(look, shutdown)

    def robot(self, rig: "Rig", title: str, shutdown: Shutdown) -> AbstractContextManager[object]:
        """While it does a job that has no run file."""

        def look() -> Progress:
            news = title, rig.telemetry.activity, duration(rig.robot_seconds)
            return Progress(None, ", ".join(filter(None, news)))

        return self.tracking(look, shutdown)

    @contextmanager
    def study(self, path: Path, shutdown: Shutdown) -> Iterator[None]:
        from ..studies import Study

        def look() -> Progress:
            plan = study.plan
            if ended:  # the last runs may not be in the file yet
                return Progress(1, f"{plan.name}, done")
            done = study.done_count()
            text = f"{plan.name}, {done:,} of {plan.run_count:,} runs"
            return Progress(done / plan.run_count, text)

        ended = False
        with Study(path) as study, self.tracking(look, shutdown):
            yield
            ended = True

    def tracking(
        self, look: Callable[[], Progress], shutdown: Shutdown
    ) -> AbstractContextManager[object]:
        return progress_bar(look, shutdown) if self._progress else nullcontext()

    def finished(self, run: Run) -> None:
        """A program has the run itself to look at."""

    def calibrated(self, calibration: "Calibration") -> None:
        """And the calibration."""


@contextmanager
def working(progress: bool | Display) -> Iterator[Display]:
    """The frame of every long call."""
    display = progress if isinstance(progress, Display) else Display(bool(progress))
    with display.job():
        yield display
