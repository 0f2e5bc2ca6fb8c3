"""khevo export"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

from . import options

FORMATS = {
    "c": "C89 in floating point",
    "c-fixed": "C89 in fixed point",
    "python": "a module",
    "aseba": "a program that a Thymio runs with no cable",
    "json": "weights that khevo reads back",
    "csv": "the history",
    "traces": "each step on the robot, as CSV",
    "archive": "a map-elites run's elites, as CSV",
}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_champion(parser)
    parser.add_argument(
        "--format",
        required=True,
        type=str.lower,
        choices=FORMATS,
        metavar="F",
        help="; ".join(f"{name}: {meaning}" for name, meaning in FORMATS.items()),
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def run(arguments: Namespace) -> None:
    from ..api.exporting import write_export
    from ..base.files import new_text_file

    output = new_text_file(arguments.out) if arguments.out else nullcontext(sys.stdout)
    which = arguments.generation, arguments.elite, arguments.team
    write_export(arguments.file, arguments.format, output, *which)
