"""An arena from above, to scale."""

from collections.abc import Iterable

from rich.text import Text

from ..tasks.scene import Scene
from .canvas import Mark, Strokes, draw

CELL_ASPECT = 2  # a character is about twice as tall as it is wide
MAX_TRAIL_POINTS = 2_000
OTHERS = {"disc": ("magenta", "@"), "robot": ("cyan", "o"), "rival": ("red", "r")}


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
        Strokes((scene.cropped(zone.outline).tolist() for zone in scene.zones), "dim cyan", ":"),
        Strokes((line.points.tolist() for line in scene.lines), "cyan", "="),
        Strokes((goal.outline.tolist() for goal in scene.goals), "magenta", "g"),
        Strokes((wall.tolist() for wall in scene.walls), "dim", "#"),
        Strokes((light.tolist() for light in scene.lights), "magenta", "*"),
    ]
    chargers = [scene.cropped(zone.outline) for zone in scene.zones if zone.charger]
    marks = [
        Mark(((edge.min(0) + edge.max(0)) / 2).tolist(), "C", "bold cyan") for edge in chargers
    ]
    marks += [Mark(goal[:2], "G", "bold magenta") for goal in scene.goals]
    bodies = list(robots)
    if len(scene.poses) and not bodies:
        trail = scene.poses[: None if step is None else step + 1, :2]
        marks += [Mark(spot.tolist(), "x", "bold red") for spot in scene.marked_contacts(step)]
        layers.append(Strokes([trail[-MAX_TRAIL_POINTS:].tolist()], "green", "."))
        if step is None:
            marks += [
                Mark(trail[0].tolist(), "S", "bold blue"),
                Mark(trail[-1].tolist(), "E", "bold blue"),
            ]
        else:
            bodies = [step]
            layers.append(Strokes((beam.tolist() for beam in scene.beams(step)), "dim red", "-"))
            layers.append(Strokes((glow.tolist() for glow in scene.glows(step)), "red", "+"))
    for kind, style in OTHERS.items():
        others = scene.others(kind, 0 if robots else -1 if step is None else step)
        layers.append(Strokes((outline.tolist() for outline in others), *style))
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


def trail_panel(scene: Scene, width: int, height: int, ascii_only: bool) -> list[Text]:
    """A whole trial, over a line that counts its contacts."""
    if not scene.counts_contacts:
        return arena_picture(scene, width, height, ascii_only)
    caption = Text(scene.contacts_in_words())
    if len(scene.marked_contacts()):
        caption = Text.assemble(("x", "bold red"), " ", caption)
    caption.align("center", width)
    return [*arena_picture(scene, width, height - 1, ascii_only), caption]
