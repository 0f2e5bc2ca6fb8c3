"""khevo arena"""

from argparse import ArgumentParser, Namespace

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "experiment",
        nargs="?",
        default="corridor",
        metavar="ARENA_OR_EXPERIMENT",
        help="a name from `khevo init --list`, an experiment file, an arena file or a run file",
    )
    options.add_changes(parser, seed=False)


def run(arguments: Namespace) -> None:
    from ..api.arenas import arenas

    for arena in arenas(arguments.experiment, options.changes(arguments)):
        arena.show()
