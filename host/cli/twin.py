"""khevo twin"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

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
    from ..api.calibrating import twin

    twin(
        arguments.experiment,
        options.changes(arguments),
        out=arguments.out,
        threads=arguments.threads,
        calibrate=not arguments.no_calibrate,
        **options.job(arguments),
    ).close()
