"""khevo resume"""

from argparse import ArgumentParser, Namespace

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_changes(parser, seed=False)
    options.add_evolving(parser)
    options.add_policy(parser)
    options.add_port(parser, "where a tethered run's robot is now")


def run(arguments: Namespace) -> None:
    from ..api.evolving import resume

    changes = options.changes(arguments)
    resume(
        arguments.file,
        changes,
        threads=arguments.threads,
        policy=arguments.policy,
        **options.job(arguments),
    ).close()
