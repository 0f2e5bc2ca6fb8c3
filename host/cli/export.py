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
    "json": "weights that khevo reads back",
    "csv": "the history",
    "traces": "each step on the robot, as CSV",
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
    from ..base.errors import InputError
    from ..base.files import new_text_file
    from ..export import c_source, history_rows, python_source, trace_rows, write_csv
    from ..runs import Run
    from ..runs.champions import open_champion

    output = new_text_file(arguments.out) if arguments.out else nullcontext(sys.stdout)
    if arguments.format in ("csv", "traces"):
        with Run(arguments.file) as run:
            if arguments.generation:
                raise InputError("--generation picks a controller; a CSV has every generation")
            if arguments.format == "traces" and not run.port:
                raise InputError(f"{run.path} ran offline, and only tethered trials are recorded")
            with output as file:
                write_csv(file, (history_rows if arguments.format == "csv" else trace_rows)(run))
        return
    champion = open_champion(arguments.file, arguments.generation)
    if arguments.format == "json":
        text = champion.to_json()
    elif arguments.format == "python":
        text = python_source(champion)
    else:
        text = c_source(champion, fixed_point=arguments.format == "c-fixed")
    with output as file:
        file.write(text)
