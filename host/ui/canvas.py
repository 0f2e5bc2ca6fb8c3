"""Coloured line drawings in Braille dots, or in ASCII where the terminal lacks them."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from plotille import Canvas
from rich.text import Text

BLANK = 0x2800  # the Braille block's empty cell

Point = Sequence[float]


class Strokes(NamedTuple):
    paths: Iterable[Sequence[Point]]
    style: str
    ascii_mark: str


class Mark(NamedTuple):
    at: Point
    character: str
    style: str


def draw(
    layers: Iterable[Strokes],
    corners: tuple[Point, Point],
    width: int,
    height: int,
    ascii_only: bool,
    marks: Iterable[Mark] = (),
) -> list[Text]:
    """Later layers take the colour of a cell that several cross. y points up."""
    (left, bottom), (right, top) = corners
    last_x, last_y = 2 * width - 1, 4 * height - 1

    def dot(point: Point) -> tuple[int, int]:
        x = min(max((point[0] - left) / (right - left), -1), 2)  # far enough out not to show
        y = min(max((point[1] - bottom) / (top - bottom), -1), 2)
        return round(x * last_x), round(y * last_y)

    cells = [[(" ", "")] * width for _ in range(height)]
    canvas = Canvas(width, height, 0, 0, 2 * width, 4 * height)
    before = [chr(BLANK) * width] * height
    for layer in layers:
        for path in layer.paths:
            dots = [spot for spot, _ in groupby(map(dot, path))]
            for start, end in pairwise(dots * 2 if len(dots) == 1 else dots):
                canvas.line(*start, *end)
        after = canvas.plot("\n").split("\n")
        for row, old, new in zip(cells, before, after, strict=True):
            for column in range(width if old != new else 0):
                if old[column] != new[column]:
                    row[column] = layer.ascii_mark if ascii_only else new[column], layer.style
        before = after
    for mark in marks:
        x, y = dot(mark.at)
        if 0 <= x <= last_x and 0 <= y <= last_y:
            cells[height - 1 - y // 4][x // 2] = mark.character, mark.style
    return [
        Text.assemble(
            *(("".join(c for c, _ in run), style) for style, run in groupby(row, lambda c: c[1]))
        )
        for row in cells
    ]
