"""khevo score"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ..base.limits import MAX_RETEST_TRIALS
from ..base.text import say
from . import options

if TYPE_CHECKING:
    from ..runs.champions import Champion
    from ..tasks.retest import Retest

OFFLINE_TRIALS, ROBOT_TRIALS = 100, 5


def add_arguments(parser: ArgumentParser) -> None:
    options.add_champion(parser)
    parser.add_argument(
        "--trials",
        type=options.whole_number(1, MAX_RETEST_TRIALS),
        metavar="N",
        help=f"default: {OFFLINE_TRIALS}, or {ROBOT_TRIALS} on a port",
    )
    options.add_changes(parser)
    options.add_json(parser)
    options.add_port(parser, "re-test on this robot")


def run(arguments: Namespace) -> None:
    from ..runs.champions import open_champion
    from ..ui.lines import json_line
    from ..ui.summary import retest_sentence

    champion = open_champion(arguments.file, arguments.generation)
    champion = champion.amended(options.changes(arguments))
    options.announce_fitness(champion.experiment)
    if arguments.port:
        retest = retest_on_robot(champion, arguments.trials or ROBOT_TRIALS, arguments)
    else:
        simulation = champion.experiment.simulation(champion.experiment.load_fitness())
        retest = simulation.retest(champion.weights, arguments.trials or OFFLINE_TRIALS)
    print(json_line(retest.as_dict()) if arguments.json else retest_sentence(retest))


def retest_on_robot(champion: "Champion", trials: int, arguments: Namespace) -> "Retest":
    from ..base.shutdown import Shutdown
    from ..base.text import duration
    from ..tether import Rig, TetheredEvaluator, trial_seconds
    from ..tether.driving import drive
    from ..ui.drive_view import showing_robot

    experiment = champion.experiment.for_a_port(evolving=False)
    fitness = experiment.load_fitness(on_a_port=True)

    async def retest(rig: Rig) -> "Retest":
        say(f"Expect it to take {duration(trials * trial_seconds(rig.task))}.")
        with showing_robot(
            rig, f"{experiment.name} on {rig.robot.port}", shutdown, not arguments.json
        ):
            await rig.prepare()
            evaluator = TetheredEvaluator(rig, experiment, fitness)
            return await evaluator.retest(champion.weights, trials)

    with Shutdown() as shutdown:
        return drive(
            retest, experiment, arguments.port, shutdown, arguments.baud, arguments.log_wire
        )
