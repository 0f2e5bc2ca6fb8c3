"""khevo twin"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..base.text import say
from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_experiment(parser, "twin")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: NAME-SEED.khevo")
    parser.add_argument(
        "--no-calibrate", action="store_true", help="trust robot.profile, as from an earlier day"
    )
    options.add_changes(parser)
    options.add_threads(parser)
    options.add_json(parser)
    options.add_port(parser, "the robot, which stands near a straight wall", required=True)


def run(arguments: Namespace) -> None:
    from ..base.errors import noting
    from ..base.files import refuse_existing, unused_path
    from ..base.text import number
    from ..calibration.twin import check_twin, shortlisted
    from ..runs import Run
    from ..runs.ancestry import load_experiment
    from ..runs.session import begin, default_path
    from ..tasks import usable_cores
    from .calibrate import measure, save
    from .conduct import conduct

    experiment = load_experiment(arguments.experiment, options.changes(arguments))
    check_twin(experiment)
    assert experiment.robot
    path = arguments.out or default_path(experiment)
    refuse_existing(path)
    options.announce_fitness(experiment)
    fitness, twin, seconds = experiment.load_fitness(on_a_port=True), experiment.robot, 0.0
    if not arguments.no_calibrate:
        calibration, seconds = measure(experiment, arguments)
        twin = calibration.profile
        save(calibration, unused_path(f"{path.stem}-profile", ".toml"), show=not arguments.json)
    say("Evolving the finalists on the twin. The robot rests meanwhile.")
    with noting("To spare the robot another calibration, add --no-calibrate and name its profile."):
        tethered = shortlisted(
            experiment, twin, seconds, fitness, arguments.threads or usable_cores()
        )
    session = begin(tethered, path, arguments.port)
    conduct(session, arguments)
    with Run(path) as finished:
        for real in finished.retests()[-1:]:
            trials = max(experiment.retest_trials, 1)
            simulated = session.simulation.retest(finished.champion, trials).mean
            say(
                f"The twin scores it {number(simulated)} and the port {number(real.mean)}: "
                f"a gap of {real.mean - simulated:+.3g}."
            )
