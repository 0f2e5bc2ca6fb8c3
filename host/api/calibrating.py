"""Measure a robot, and evolve on its twin."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError, noting
from ..base.files import refuse_existing, unused_path, write_new
from ..base.shutdown import Shutdown
from ..base.text import duration, number, say
from ..calibration import (
    SURVEY_SECONDS,
    Calibration,
    check_guess,
    fit_table,
    measure,
    profile_text,
    read_samples,
)
from ..calibration.twin import check_twin, shortlisted
from ..experiments import Experiment
from ..runs.session import begin, default_path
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
    thread_count,
    wire_to,
)
from .display import Display, working
from .evolving import finish, on_robot
from .opening import Source, new_experiment
from .progress import Progress
from .run import Run

if TYPE_CHECKING:
    from ..tether import Rig


def calibrate(
    port: Reference | None = None,
    changes: Changes = None,
    *,
    samples: Reference | None = None,
    out: Reference | None = None,
    baud: int | None = None,
    log_wire: Reference | None = None,
    progress: bool | Display = True,
) -> Path:
    """Fit a profile to the robot at `port`, or to a table of samples. Returns its file."""
    port, wire, found = optional_port(port), wire_to(port, baud, log_wire), overlays(changes)
    if (port is None) == (samples is None):
        raise InputError("give --port to measure a robot, or --samples to fit a table")
    idle.allow_only(found, ["robot"], "on a calibration")
    path = optional_path(out) or unused_path("profile", ".toml")
    refuse_existing(path)
    with working(progress) as display:
        experiment = new_experiment("salomon-constrained", found, port, baud, Experiment.for_a_port)
        assert experiment.robot
        if port:
            check_guess(experiment.robot)
            calibration = _measure(experiment, port, wire, display)
        else:
            assert samples is not None
            calibration = fit_table(read_samples(as_path(samples)), experiment.robot)
        _save(calibration, path, display)
    return path


def twin(
    experiment: Source = "twin",
    changes: Changes = None,
    *,
    port: Reference,
    calibrate: bool = True,
    seed: int | None = None,
    out: Reference | None = None,
    threads: int | None = None,
    fitness: Function | None = None,
    baud: int | None = None,
    log_wire: Reference | None = None,
    progress: bool | Display = True,
) -> Run:
    """Calibrate the robot at `port`, evolve on its twin, and pick the winner on the robot."""
    if (name := optional_port(port)) is None:
        raise InputError("a twin needs its robot's port")
    wire, threads = wire_to(name, baud, log_wire), thread_count(threads)
    with working(progress) as display:
        found, path = overlays(changes, seed, fitness), optional_path(out)
        if path:
            refuse_existing(path)
        check = partial(check_twin, calibrating=calibrate)
        resolved = new_experiment(experiment, found, name, baud, check)
        on_the_robot = check(resolved)
        assert resolved.robot
        path = path or default_path(resolved)
        refuse_existing(path)
        display.announce_code(resolved)
        function, robot = on_the_robot.load_fitness(on_a_port=True), resolved.robot
        seconds = cable_turns = 0.0
        if calibrate:
            calibration = _measure(on_the_robot, name, wire, display)
            robot = calibration.profile
            seconds, cable_turns = calibration.robot_seconds, calibration.cable_turns
            _save(calibration, unused_path(f"{path.stem}-profile", ".toml", path.parent), display)
        display.say(doing := "Evolving the finalists on the twin. The robot rests meanwhile.")
        spare = "To spare the robot another calibration, add --no-calibrate and name its profile."
        with (
            noting(spare, when=lambda: calibrate),
            display.tracking(lambda: Progress(None, doing), Shutdown()),
        ):
            tethered = shortlisted(resolved, robot, seconds, function, threads)
        session = begin(tethered, path, name)
        session.cable_turns = cable_turns
        run = finish(session, display, wire)
        for real in run.retests()[-1:]:
            trials = max(resolved.retest_trials, 1)
            simulated = session.simulation.retest(run.kept_champion()[1], trials).mean
            display.say(
                f"The twin scores it {number(simulated)} and the port {number(real.mean)}: "
                f"a gap of {real.mean - simulated:+.3g}."
            )
        return run


def _measure(experiment: Experiment, port: str, wire: Wire, display: Display) -> Calibration:
    async def work(rig: "Rig") -> Calibration:
        display.say(f"Calibrating. Expect it to take {duration(SURVEY_SECONDS)}.")
        with display.robot(rig, f"Calibrating on {port}", shutdown):
            return await measure(rig)

    with Shutdown() as shutdown:
        return on_robot(work, experiment, port, wire, display, shutdown)


def _save(calibration: Calibration, path: Path, display: Display) -> None:
    write_new(path, profile_text(calibration))
    display.calibrated(calibration)
    for sensor in calibration.dead:
        say(f"Sensor {sensor} is dead: it did not respond to the wall.")
    display.say(f"The profile is in {path}; use it with --set robot.profile={path}")
