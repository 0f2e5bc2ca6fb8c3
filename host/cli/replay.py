"""khevo replay"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.text import say
from . import options

if TYPE_CHECKING:
    from ..runs.champions import Champion
    from ..tasks.scene import Scene

FRAME_SECONDS = 0.05
PICTURE_WIDTH, PICTURE_HEIGHT = 72, 20


def add_arguments(parser: ArgumentParser) -> None:
    count = options.whole_number(1, 100_000)
    options.add_champion(parser)
    parser.add_argument("--trial", type=count, default=1, metavar="N", help="another start")
    parser.add_argument(
        "--recorded",
        nargs="?",
        const=0,
        type=count,
        metavar="INDIVIDUAL",
        help="a trial of a tethered run, as it happened (default: the generation's best)",
    )
    parser.add_argument("--gif", type=Path, metavar="FILE", help="save the animation instead")
    options.add_changes(parser)
    options.add_port(parser, "let it drive this robot for one trial")


def run(arguments: Namespace) -> None:
    from ..base.errors import InputError
    from ..runs.champions import open_champion

    if arguments.port and (arguments.gif or arguments.recorded is not None):
        raise InputError("--port drives a robot, so it goes with neither --gif nor --recorded")
    if arguments.recorded is not None:
        _show(*_recorded(arguments), arguments.gif)
        return
    champion = open_champion(arguments.file, arguments.generation)
    champion = champion.amended(options.changes(arguments))
    when = f", generation {champion.generation}" if champion.generation else ""
    title = f"{champion.experiment.name}, seed {champion.experiment.seed}{when}"
    if arguments.port:
        _drive(champion, f"{title}, on {arguments.port}", arguments)
    elif scene := champion.scene(arguments.trial - 1):
        _show(scene, champion, f"{title}, simulated trial {arguments.trial}", arguments.gif)
    else:
        raise InputError(f"{arguments.file}: a test function has no robot to replay")


def _recorded(arguments: Namespace) -> tuple["Scene", "Champion", str]:
    from ..base.errors import InputError
    from ..runs import Run
    from ..runs.champions import Champion
    from ..tasks.driving.scenes import recorded_scene

    with Run(arguments.file) as run:
        if not (run.port and run.experiment.robot):
            raise InputError(f"{run.path} ran offline, and only tethered trials are recorded")
        generation = arguments.generation or max(run.latest().generation, 1)
        trials = [
            trial
            for trial in run.robot_trials(generation)
            if trial.trial + 1 == arguments.trial
            and arguments.recorded in (0, trial.individual + 1)
        ]
        if not trials:
            raise InputError(
                f"{run.path} has no such trial in generation {generation}; "
                "`khevo export --format traces` lists them"
            )
        best = max(trials, key=lambda trial: trial.fitness or 0)
        return (
            recorded_scene(best.trace, run.experiment.robot),
            Champion(run.experiment, best.weights, generation),
            f"{run.experiment.name}, generation {generation}, individual {best.individual + 1}, "
            f"as recorded on {run.port}",
        )


def _show(scene: "Scene", champion: "Champion", title: str, gif_path: Path | None) -> None:
    from ..base.files import write_new
    from ..base.shutdown import Shutdown
    from ..ui.arena_view import arena_picture
    from ..ui.interactive import show_until_quit
    from ..ui.refresh import has_screen
    from ..ui.replay_view import ReplayView
    from ..ui.screen import Screen, make_console, plain

    console = make_console()
    if gif_path:
        from ..export.pictures import gif

        write_new(gif_path, gif(scene))
        say(f"{title}: saved in {gif_path}")
    elif has_screen():
        with Shutdown() as shutdown, Screen(console) as screen:
            view = ReplayView(scene, champion, title, screen)
            show_until_quit(screen, view, FRAME_SECONDS, shutdown, view.press)
    else:
        console.print(*arena_picture(scene, PICTURE_WIDTH, PICTURE_HEIGHT, True), sep="\n")
        console.print(plain(f"{title}: {len(scene.poses):,} steps, from S to E."), soft_wrap=True)


def _drive(champion: "Champion", title: str, arguments: Namespace) -> None:
    from ...fastcore import Brain
    from ..base.shutdown import Shutdown
    from ..base.text import duration, number
    from ..tether import Rig, trial_seconds
    from ..tether.driving import drive
    from ..ui.drive_view import showing_robot

    experiment = champion.experiment.for_a_port(evolving=False)

    async def one_trial(rig: Rig) -> float:
        say(f"Expect it to take {duration(trial_seconds(rig.task))}.")
        with showing_robot(rig, title, shutdown):
            await rig.prepare()
            driven = await rig.trial(
                lambda: Brain(champion.network, champion.weights).think,
                rig.rules(),
                experiment.seed,
            )
            return driven.measures["salomon"]

    with Shutdown() as shutdown:
        fitness = drive(
            one_trial, experiment, arguments.port, shutdown, arguments.baud, arguments.log_wire
        )
    print(f"The trial scored {number(fitness)} by Salomon's Eq. 4.")
