"""khevo arena"""

from argparse import ArgumentParser, Namespace

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "experiment",
        nargs="?",
        default="corridor",
        metavar="ARENA_OR_EXPERIMENT",
        help="a name from `khevo init --list`, or an experiment file",
    )
    options.add_changes(parser, seed=False)


def run(arguments: Namespace) -> None:
    from ...sim import pose_from_degrees
    from ..base.errors import InputError
    from ..base.validation import spelled
    from ..experiments import ARENAS, dotted_overlay
    from ..runs.ancestry import load_experiment
    from ..tasks.driving.scenes import arena_scene
    from ..ui.arena_view import arena_picture
    from ..ui.screen import make_console, plain

    reference, changes = arguments.experiment, options.changes(arguments)
    if spelled(reference) in ARENAS.names():
        reference, changes = (
            "corridor",
            [dotted_overlay({"arena.name": reference}, "arena"), *changes],
        )
    experiment, console = load_experiment(reference, changes), make_console()
    if experiment.robot is None:
        raise InputError(f"the {experiment.task.name} task has no arena of walls to draw")
    for arena in experiment.arenas:
        poses = [pose_from_degrees(*start) for start in arena.starts]
        scene = arena_scene(arena, experiment.robot).with_poses(poses)
        size = console.width, max(console.height - 3, 8)
        picture = arena_picture(scene, *size, console.options.ascii_only, robots=range(len(poses)))
        console.print(*picture, sep="\n")
        (left, bottom), (right, top) = arena.bounds_mm
        walls = len(arena.surfaces) - len(arena.cylinders)
        console.print(
            plain(
                f"{arena.name}: {right - left:g} x {top - bottom:g} mm. Walls {walls}, cylinders "
                f"{len(arena.cylinders)}, lights {len(arena.lights)}, starts {len(poses)}."
            )
        )
