"""khevo extract"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="STUDY", help="a study file")
    parser.add_argument("--condition", metavar="N", help="its number in the summary, or its label")
    parser.add_argument(
        "--seed", type=options.whole_number(0), metavar="N", help="default: the median run"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: STUDY-N-SEED.khevo")


def run(arguments: Namespace) -> None:
    from ..api.studies import extract_from
    from ..api.study import Study
    from ..base.text import printable
    from ..studies.extraction import find_condition

    with Study(arguments.file) as study:
        number = find_condition(study, arguments.condition)
        with extract_from(study, number, arguments.seed, arguments.out) as taken:
            title = study.plan.conditions[number].title
            print(printable(f"Seed {taken.experiment.seed} of {title} is in {taken.path}"))
