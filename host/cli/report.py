"""khevo report"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser, "a run or study file")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: NAME-report")
    parser.add_argument(
        "--size",
        choices=("page", "column"),
        default="page",
        help="how wide the figures are: a page, or a paper's column (default: page)",
    )
    options.add_policy(parser)


def run(arguments: Namespace) -> None:
    from ..api.reporting import report
    from ..base.text import printable

    page = report(
        arguments.file,
        arguments.out,
        size=arguments.size,
        policy=arguments.policy,
        progress=options.display(arguments),
    )
    print(printable(f"The page is {page}, beside its figures and CSV files."))
