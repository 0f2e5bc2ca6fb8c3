"""What a controller does and what it is: its trails and its weights."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from ..export.shapes import INK, Picture, still
from ..runs.champions import Champion
from ..tasks import Scene
from .drawing import (
    characters_in,
    columns_for,
    label,
    multiples,
    new_figure,
    set_title,
    width_inches,
)

TRAIL_CAPTION = "A trail darkens with time, from the blue robot to the outlined one."
CHAMPIONS_CAPTION = (
    f"The median run of the best conditions: a trial, and its weights. {TRAIL_CAPTION}"
)
TRIALS_LOOKED_AT, MOST_VARIANTS = 16, 8
MOST_NAMED_NEURONS, LEAST_CELL_CHARACTERS = 18, 5
TRAIL_INCHES, WIDEST_TRAIL_INCHES = 2.3, 4.2


def draw_picture(axes: Axes, picture: Picture) -> Axes:
    for order, (paths, shade, width) in enumerate(picture.layers):
        if width:
            shapes = LineCollection(paths, colors=shade, linewidths=width, joinstyle="round")
            axes.add_collection(shapes).set_zorder(order)
        else:
            patches = PolyCollection(paths, facecolors=shade, linewidths=0)
            axes.add_collection(patches).set_zorder(order)
    for text, (x, y) in picture.labels:
        lines = text.replace(" (", "\n(")  # the key has little room
        axes.text(x, y, lines, ha="center", va="top", color=INK, size="small")
    (left, bottom), (right, top) = picture.corners
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    return axes


def variants_of(champion: Champion) -> list[Scene]:
    """The first trial of each kind that its task has."""
    simulation = champion.experiment.simulation()
    scenes: dict[str, Scene] = {}
    for trial in range(TRIALS_LOOKED_AT):
        if (scene := simulation.scene(champion.weights, trial)) is not None:
            scenes.setdefault(scene.variant, scene)
        if scene is None or not scene.variant or len(scenes) == MOST_VARIANTS:
            break
    return list(scenes.values())


def trails_caption(scenes: Sequence[Scene]) -> str:
    """It explains only what these scenes have."""
    sentences = [TRAIL_CAPTION]
    for scene in scenes:
        kinds = {body.kind for body in scene.bodies}
        parts = {
            "Other robots are pale blue.": "robot" in kinds,
            "A rival is orange.": "rival" in kinds,
            "Loose discs are brown.": "disc" in kinds,
            "Faint outlines show where those began.": kinds,
            "A cross is where the robot's centre was as a contact began.": len(
                scene.marked_contacts()
            ),
            "Lights are yellow.": scene.lights,
            "The goal is pink.": scene.goals,
            "Dark floor is grey.": scene.zones or scene.lines,
            "A charger has an orange edge.": any(zone.charger for zone in scene.zones),
        }
        sentences += [sentence for sentence, present in parts.items() if present]
    return " ".join(dict.fromkeys(sentences))


def trails_figure(scenes: Sequence[tuple[str, Scene]]) -> Figure:
    """Each under its title."""
    pictures = [still(scene) for _, scene in scenes]
    inches = min(width_inches() / columns_for(len(scenes), TRAIL_INCHES), WIDEST_TRAIL_INCHES)
    height = inches * max(map(_tallness, pictures))
    figure, panels = multiples(len(scenes), TRAIL_INCHES, min(height, WIDEST_TRAIL_INCHES))
    if len(scenes) == 1 and not scenes[0][0]:  # it needs no room for a title
        figure.set_figheight(figure.get_figheight() - 0.5)
    for panel, picture, (title, _) in zip(panels, pictures, scenes, strict=True):
        set_title(draw_picture(panel, picture), title)
        panel.set_anchor("N")  # so that the titles are in line
    return figure


def weights_figure(champion: Champion) -> Figure:
    figure = new_figure(_weights_inches(champion))
    draw_weights(figure.subplots(), champion, width_inches())
    return figure


def champions_figure(champions: Sequence[tuple[str, Champion]]) -> Figure:
    """A row for each, or two rows where the figure is narrow."""
    beside = width_inches() >= 2 * TRAIL_INCHES
    weights_inches = max(_weights_inches(champion) for _, champion in champions)
    row_inches = max(TRAIL_INCHES, weights_inches) if beside else TRAIL_INCHES + weights_inches
    figure = new_figure(len(champions) * row_inches)
    rows = figure.subfigures(len(champions), 1, squeeze=False).flat
    for row, (title, champion) in zip(rows, champions, strict=True):
        if beside:
            trail, weights = row.subplots(1, 2, width_ratios=(2, 3))
            weights.set_box_aspect(_weights_inches(champion) / (0.65 * width_inches()))
        else:
            trail, weights = row.subplots(2, 1, height_ratios=(TRAIL_INCHES, weights_inches - 0.4))
        row.suptitle(label(title, characters_in(width_inches())), size="medium")
        trail.set_axis_off()
        if scene := champion.scene():
            draw_picture(trail, still(scene))
        draw_weights(weights, champion, width_inches() * (0.6 if beside else 1))
    return figure


def draw_weights(axes: Axes, champion: Champion, inches: float) -> Axes:
    """A row for each neuron: with numbers, if they fit in so wide a panel."""
    rows, columns, table = champion.weight_table()
    if not table.size:
        axes.text(0.5, 0.5, "Every weight is 0.", ha="center", transform=axes.transAxes)
        axes.set_axis_off()
        return axes
    largest = np.abs(table).max()
    mesh = axes.pcolormesh(table, cmap="RdBu", vmin=-largest, vmax=largest)
    axes.invert_yaxis()
    axes.set(xlabel="from", ylabel="to")
    axes.spines[:].set_visible(False)
    room = characters_in(0.9 * inches)
    if len(rows) > MOST_NAMED_NEURONS or 2 * len(columns) > room:
        mesh.set_rasterized(True)
        axes.set(xlabel="from: the bias, then inputs and units", ylabel="to: units, then wheels")
        axes.figure.colorbar(mesh, ax=axes, label="weight")
        return axes
    roomy = room >= LEAST_CELL_CHARACTERS * len(columns)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=0 if roomy else 90)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.tick_params(length=0)
    if not roomy:
        axes.figure.colorbar(mesh, ax=axes, label="weight")
        return axes
    for row, column in np.argwhere(table).tolist():
        weight = table[row, column]
        ink = "white" if abs(weight) > 0.6 * largest else "black"
        text = f"{weight:.2f}" if abs(weight) < 10 else f"{weight:.3g}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size="small")
    return axes


def _tallness(picture: Picture) -> float:
    (left, bottom), (right, top) = picture.corners
    return (top - bottom) / (right - left)


def _weights_inches(champion: Champion) -> float:
    return min(0.5 + 0.22 * max(len(champion.weight_table()[0]), 2), 3.2)
