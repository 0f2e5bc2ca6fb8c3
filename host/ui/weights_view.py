"""What was learned: a controller's weights, and a cellular population's fitness."""

import math

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from ..runs.champions import Champion

HEAT_COLOURS = ("blue", "cyan", "green", "magenta", "red")
NAME_WIDTH = 6


def weights_panel(champion: Champion, width: int, height: int) -> list[Text]:
    """A row for each neuron: as numbers where they fit, and otherwise as signs by size."""
    row_names, column_names, table = champion.weight_table()
    if not table.size:
        return [Text("Every weight is 0.")]
    cell = min((width - NAME_WIDTH) // len(column_names), 8)
    if cell < 1 or len(row_names) + 1 > height:
        largest = np.abs(table).max()
        return [
            Text(f"{np.count_nonzero(table):,} weights, up to {largest:.3g}"),
            Text("khevo export lists them", "dim"),
        ]

    def shown(weight: float) -> tuple[str, str]:
        style = "green" if weight > 0 else "red" if weight < 0 else "dim"
        if cell >= 5:
            fitting = (f"{weight:.{decimals}f}" for decimals in (2, 1, 0))
            return f"{next((t for t in fitting if len(t) < cell), '***'):>{cell}}", style
        size = math.ceil(abs(weight) / np.abs(table).max() * max(cell - 1, 1))
        return f"{('+' if weight > 0 else '-') * size or '.':>{cell}}", style

    def heading(name: str) -> str:
        if cell <= len("right"):
            name = {"bias": "b", "left": "L", "right": "R"}.get(name, name[-max(cell - 1, 1) :])
        return f"{name:>{cell}}"

    lines = [Text(" " * NAME_WIDTH + "".join(map(heading, column_names)), "dim")]
    for name, row in zip(row_names, table, strict=True):
        lines.append(Text.assemble((f"{name:<{NAME_WIDTH}}", "dim"), *map(shown, row)))
    return lines


def grid_panel(
    fitness: NDArray[np.float64], width: int, height: int, ascii_only: bool
) -> list[Text]:
    """Hotter and denser is fitter. Where cells must share a character, it shows their best."""
    if not fitness.size:
        return []
    grid = fitness.reshape(math.isqrt(len(fitness)), -1)
    for axis, room in enumerate((height, width)):
        edges = np.unique(np.linspace(0, grid.shape[axis], room, endpoint=False).astype(int))
        grid = np.maximum.reduceat(grid, edges, axis)
    levels = ((grid - fitness.min()) / (np.ptp(fitness) or 1) * (len(HEAT_COLOURS) - 1)).round()
    shades, repeat = ".:+*#" if ascii_only else "·░▒▓█", min(max(width // grid.shape[1], 1), 2)
    return [
        Text.assemble(*((shades[level] * repeat, HEAT_COLOURS[level]) for level in row))
        for row in levels.astype(int).tolist()
    ]
