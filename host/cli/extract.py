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
    from ..base.files import unused_path
    from ..base.text import printable
    from ..runs import SUFFIX
    from ..studies import Study
    from ..studies.extraction import extract, find_condition
    from ..studies.summary import median_seed

    with Study(arguments.file) as study:
        number = find_condition(study, arguments.condition)
        seed = median_seed(study, number) if arguments.seed is None else arguments.seed
        path = arguments.out or unused_path(f"{study.plan.name}-{number + 1}-{seed}", SUFFIX)
        extract(study, number, seed, path)
        print(printable(f"Seed {seed} of {study.plan.conditions[number].title} is in {path}"))
