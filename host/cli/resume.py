"""khevo resume"""

from argparse import ArgumentParser, Namespace

from ..base.text import say
from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    options.add_changes(parser, seed=False)
    options.add_evolving(parser)
    options.add_port(parser, "where a tethered run's robot is now")


def run(arguments: Namespace) -> None:
    from ..runs import Run
    from ..runs.evolution import share_done
    from ..runs.session import amend_run, reopen
    from ..tasks import usable_cores
    from .conduct import conduct

    with Run(arguments.file) as run:
        experiment, latest = amend_run(run, options.changes(arguments)), run.latest()
        if run.status().phase == "finished" and share_done(experiment.stop, latest) >= 1:
            say(
                f"{run.path} finished at generation {latest.generation}. "
                f"To go further, add --generations {2 * latest.generation}."
            )
            return
        options.announce_fitness(experiment)
        session = reopen(run, experiment, arguments.port, arguments.threads or usable_cores())
    conduct(session, arguments)
