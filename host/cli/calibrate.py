"""khevo calibrate"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_port(parser, "measure this robot, which stands near a straight wall")
    parser.add_argument(
        "--samples", type=Path, metavar="FILE", help="fit an Evorobot table instead"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: profile.toml")
    options.add_changes(parser, seed=False)


def run(arguments: Namespace) -> None:
    from ..api.calibrating import calibrate

    calibrate(
        changes=options.changes(arguments),
        samples=arguments.samples,
        out=arguments.out,
        **options.job(arguments),
    )
