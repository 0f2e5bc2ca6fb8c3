"""khevo evolve"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_experiment(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: NAME-SEED.khevo")
    options.add_changes(parser)
    options.add_evolving(parser)
    options.add_policy(parser, "evolve this subclass of khevo.Policy")
    options.add_port(parser, "evolve on this robot")


def run(arguments: Namespace) -> None:
    from ..api.evolving import evolve

    evolve(
        arguments.experiment,
        options.changes(arguments),
        out=arguments.out,
        threads=arguments.threads,
        policy=arguments.policy,
        **options.job(arguments),
    ).close()
