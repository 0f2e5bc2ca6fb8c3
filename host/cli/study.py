"""khevo study"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study",
        metavar="STUDY",
        help="a TOML file, a name from `khevo init --list`, or a .study file to go on with",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="default: NAME.study, continued if it exists"
    )
    parser.add_argument(
        "--seeds", type=options.whole_number(1, 10**6), metavar="N", help="how many in all"
    )
    options.add_changes(parser, seed=False)
    options.add_threads(parser, "worker processes (default: one for each core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    options.add_json(parser)
    options.add_port(parser, "run one after another on this robot")


def run(arguments: Namespace) -> None:
    from ..api.arguments import wire_to
    from ..api.studies import refuse_failures, run_study
    from ..api.study import Study
    from ..ui.study_view import print_study

    wire = wire_to(arguments.port, arguments.baud, arguments.log_wire)
    with (display := options.display(arguments)).job():
        path = run_study(
            arguments.study,
            options.changes(arguments),
            display,
            arguments.out,
            arguments.seeds,
            arguments.threads,
            arguments.scheduler,
            arguments.port,
            wire,
        )
    with Study(path) as study:
        print_study(study, arguments.json)
        refuse_failures(study)
