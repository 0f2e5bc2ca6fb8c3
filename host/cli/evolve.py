"""khevo evolve"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_experiment(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: NAME-SEED.khevo")
    options.add_changes(parser)
    options.add_evolving(parser)
    options.add_port(parser, "evolve on this robot")


def run(arguments: Namespace) -> None:
    from ..algorithms.cma_es import import_quickly
    from ..base.files import refuse_existing
    from ..runs.ancestry import load_experiment
    from ..runs.session import begin
    from ..tasks import usable_cores
    from .conduct import conduct

    import_quickly()
    experiment = load_experiment(arguments.experiment, options.changes(arguments))
    if arguments.out:
        refuse_existing(arguments.out)
    options.announce_fitness(experiment)
    threads = arguments.threads or usable_cores()
    conduct(begin(experiment, arguments.out, arguments.port, threads), arguments)
