"""Arenas to look at."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ... import sim
from ...sim.layouts import turns_of
from ..base.errors import InputError
from ..base.files import read_toml
from ..base.validation import spelled
from ..experiments import ARENAS, EXPERIMENTS, Experiment, dotted_overlay
from ..runs import RUN
from ..tasks.driving.scenes import arena_scene
from . import idle
from .arguments import Changes, as_path, overlays
from .opening import Source, experiment_with

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Arena:
    """An arena, with the robot that is to drive in it."""

    plan: sim.Arena  # the experiment's [arena] table
    robot: sim.Profile

    def show(self) -> None:
        """Draw it in the terminal."""
        from ..ui.arena_view import arena_picture
        from ..ui.screen import make_console, plain
        from ..ui.summary import arena_sentence

        turns, console = turns_of(self.plan, self.robot.radius_mm), make_console()
        poses = list(dict.fromkeys(turn.draw(0).pose for turn in turns))
        scene = arena_scene(self.plan, self.robot).with_poses(poses)
        size = console.width, max(console.height - 3, 8)
        picture = arena_picture(scene, *size, console.options.ascii_only, robots=range(len(poses)))
        console.print(*picture, sep="\n")
        console.print(plain(f"{arena_sentence(self.plan)}."))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """With the robot at each start."""
        from ..report.plots import plot_arena

        return plot_arena(self.plan, ax, robot=self.robot)

    def __repr__(self) -> str:
        from ..ui.notebook import arena_text

        return arena_text(self.plan)

    def _repr_html_(self) -> str:
        from ..ui.notebook import arena_html

        return arena_html(self.plan, self.robot)


def arena(source: Source = "corridor", changes: Changes = None) -> Arena:
    """A built-in arena, an arena's file, or the first arena of an experiment or a run."""
    return arenas(source, changes)[0]


def arenas(source: Source = "corridor", changes: Changes = None) -> list[Arena]:
    """As `arena`, with an experiment's `more_arenas` too."""
    found = overlays(changes)
    idle.allow_only(found, ["arena", "more_arenas", "robot"], "on the picture of an arena")
    if not isinstance(source, Experiment) and _is_an_arena(name := str(as_path(source))):
        source, found = "corridor", [dotted_overlay({"arena.name": name}, "arena"), *found]
    experiment = experiment_with(source, found)
    if experiment.robot is None:
        raise InputError(f"the {experiment.task.name} task has no arena of walls to draw")
    return [Arena(plan, experiment.robot) for plan in experiment.arenas]


def _is_an_arena(name: str) -> bool:
    """Rather than an experiment, whose file has an arena's keys only inside [arena]."""
    path = as_path(name)
    if spelled(name) in ARENAS.names():
        return True
    if spelled(name) in EXPERIMENTS.names() or not path.is_file() or RUN.holds(path):
        return False
    if path.suffix.lower() not in ("", ".toml"):
        return path.suffix.lower() != ".json"  # a drawing
    arenas_own = {*sim.Arena.__dataclass_fields__} - {*Experiment.__struct_fields__}
    return any(key.lower() in arenas_own for key in read_toml(path))
