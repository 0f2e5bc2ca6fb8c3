"""An arena from above, to scale."""

from collections.abc import Iterable

from rich.text import Text

from ..tasks.scene import Scene
from .canvas import Mark, Strokes, draw

CELL_ASPECT = 2  # a character is about twice as tall as it is wide
MAX_TRAIL_POINTS = 2_000


def arena_picture(
    scene: Scene,
    width: int,
    height: int,
    ascii_only: bool,
    step: int | None = None,
    robots: Iterable[int] = (),
) -> list[Text]:
    """The whole trail, or the trail up to `step` with the robot there. `robots` are poses alone."""
    (left, bottom), (right, top) = scene.corners
    shape = (right - left) / (top - bottom) * CELL_ASPECT
    columns = max(min(width, round(height * shape)), 2)
    rows = max(min(height, round(columns / shape)), 1)
    layers = [
        Strokes((wall.tolist() for wall in scene.walls), "dim", "#"),
        Strokes((light.tolist() for light in scene.lights), "magenta", "*"),
    ]
    marks = []
    bodies = list(robots)
    if len(scene.poses) and not bodies:
        trail = scene.poses[: None if step is None else step + 1, :2]
        marks = [Mark(spot.tolist(), "x", "bold red") for spot in scene.contacts(step)]
        layers.append(Strokes([trail[-MAX_TRAIL_POINTS:].tolist()], "green", "."))
        if step is None:
            marks += [
                Mark(trail[0].tolist(), "S", "bold blue"),
                Mark(trail[-1].tolist(), "E", "bold red"),
            ]
        else:
            bodies = [step]
            layers.append(Strokes((ray.tolist() for ray in scene.glows(step)), "red", "+"))
    if bodies:
        layers.append(
            Strokes(
                (part(at).tolist() for at in bodies for part in (scene.body, scene.spoke)),
                "bold blue",
                "o",
            )
        )
    indent = " " * ((width - columns) // 2)
    picture = draw(layers, scene.corners, columns, rows, ascii_only, marks)
    return [Text.assemble(indent, line) for line in picture]
