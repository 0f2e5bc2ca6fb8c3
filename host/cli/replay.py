"""khevo replay"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    count = options.whole_number(1, 100_000)
    options.add_champion(parser)
    parser.add_argument("--trial", type=count, metavar="N", help="another start")
    parser.add_argument(
        "--recorded",
        nargs="?",
        const=True,
        default=False,
        type=count,
        metavar="INDIVIDUAL",
        help="a trial of a tethered run, as it happened (default: the generation's best)",
    )
    parser.add_argument("--gif", type=Path, metavar="FILE", help="save the animation instead")
    options.add_changes(parser)
    options.add_policy(parser)
    options.add_port(parser, "let it drive this robot for one trial")


def run(arguments: Namespace) -> None:
    from ..api.replaying import replay

    trial = replay(
        arguments.file,
        options.changes(arguments),
        trial=arguments.trial,
        generation=arguments.generation,
        elite=arguments.elite,
        team=arguments.team,
        recorded=arguments.recorded,
        gif=arguments.gif,
        policy=arguments.policy,
        **options.job(arguments),
    )
    if arguments.port:
        print(trial)
    elif not arguments.gif:
        trial.play()
