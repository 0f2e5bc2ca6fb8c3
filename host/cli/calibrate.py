"""khevo calibrate"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.text import say
from . import options

if TYPE_CHECKING:
    from ..calibration import Calibration
    from ..experiments import Experiment


def add_arguments(parser: ArgumentParser) -> None:
    options.add_port(parser, "measure this robot, which stands near a straight wall")
    parser.add_argument(
        "--samples", type=Path, metavar="FILE", help="fit an Evorobot table instead"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: profile.toml")
    options.add_changes(parser, seed=False)


def run(arguments: Namespace) -> None:
    from ..base.errors import InputError
    from ..base.files import refuse_existing, unused_path
    from ..calibration import fit_table, read_samples
    from ..runs.ancestry import load_experiment

    if bool(arguments.port) == bool(arguments.samples):
        raise InputError("give --port to measure a robot, or --samples to fit a table")
    path = arguments.out or unused_path("profile", ".toml")
    refuse_existing(path)
    experiment = load_experiment("salomon-constrained", options.changes(arguments))
    if experiment.robot is None:
        raise InputError(f"--set: the {experiment.task.name} task has no Khepera to calibrate")
    if arguments.samples:
        save(fit_table(read_samples(arguments.samples), experiment.robot), path)
    else:
        save(measure(experiment, arguments)[0], path)


def measure(experiment: "Experiment", arguments: Namespace) -> tuple["Calibration", float]:
    """The robot's calibration, and the robot time that it took."""
    from ..base.shutdown import Shutdown
    from ..base.text import duration
    from ..calibration import SURVEY_SECONDS, fit_survey, survey
    from ..calibration.survey import Survey
    from ..tether import Rig
    from ..tether.driving import drive
    from ..ui.drive_view import showing_robot

    base = experiment.robot
    assert base

    async def work(rig: Rig) -> tuple[Survey, float]:
        say(f"Calibrating. Expect it to take {duration(SURVEY_SECONDS)}.")
        wanted = not getattr(arguments, "json", False)
        with showing_robot(rig, f"Calibrating on {arguments.port}", shutdown, wanted):
            return await survey(rig, base), rig.robot_seconds

    with Shutdown() as shutdown:
        measured, seconds = drive(
            work, experiment, arguments.port, shutdown, arguments.baud, arguments.log_wire
        )
    return fit_survey(measured, base), seconds


def save(calibration: "Calibration", path: Path, show: bool = True) -> None:
    from ..base.files import write_new
    from ..calibration import profile_text
    from ..ui.calibration_view import print_calibration

    write_new(path, profile_text(calibration))
    if show:
        print_calibration(calibration)
    for sensor in calibration.dead:
        say(f"Sensor {sensor} is dead: it did not respond to the wall.")
    say(f"The profile is in {path}; use it with --set robot.profile={path}")
