"""khevo score"""

from argparse import ArgumentParser, Namespace

from ..base.limits import MAX_RETEST_TRIALS
from ..base.text import say
from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_champion(parser)
    parser.add_argument(
        "--trials",
        type=options.whole_number(1, MAX_RETEST_TRIALS),
        metavar="N",
        help="default: 100, or 5 on a port",
    )
    options.add_changes(parser)
    options.add_policy(parser)
    options.add_json(parser)
    options.add_port(parser, "re-test on this robot")


def run(arguments: Namespace) -> None:
    from ..api.opening import champion_with
    from ..api.scoring import score
    from ..ui.lines import json_line
    from ..ui.summary import retest_sentence

    champion = champion_with(
        arguments.file, (), arguments.generation, arguments.elite, arguments.policy
    )
    changes = options.changes(arguments)
    job = options.job(arguments)
    retest = score(champion, changes, trials=arguments.trials, team=arguments.team, **job)
    facts = retest.as_dict()
    if champion.elite:
        say(f"This is {champion.which}.")
        facts["elite"] = {"fitness": champion.elite.fitness, **champion.elite.measures}
    print(json_line(facts) if arguments.json else retest_sentence(retest))
