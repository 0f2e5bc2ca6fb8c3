"""Pieces of HTML for reports and notebooks. Users' text stays text."""

import re
from collections.abc import Mapping, Sequence
from html import escape

from ..base.text import cell_text, printable
from ..export.shapes import INK, Picture, longer_side

POINTS_ACROSS = 300  # a picture's longer side, as if on paper
TEXT_POINTS = 9
WITH_INTERVAL = re.compile(r"^(\S+) (\(\S+ to \S+\))$")


def html_text(value: object) -> str:
    return escape(printable(cell_text(value)))


def html_table(rows: Sequence[Mapping[str, object]]) -> str:
    """Less the columns in which no row has a value."""
    filled = {name for row in rows for name, cell in row.items() if cell not in (None, "")}
    names = [name for name in dict.fromkeys(name for row in rows for name in row) if name in filled]
    lines = ["".join(f"<th>{html_text(name)}</th>" for name in names)]
    lines += ["".join(f"<td>{_cell(row.get(name))}</td>" for name in names) for row in rows]
    return "<table>" + "\n".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _cell(value: object) -> str:
    """An interval goes under its value, which keeps a wide table narrow."""
    return WITH_INTERVAL.sub(r"\1<br/><small>\2</small>", html_text(value))


def svg(picture: Picture, longer_side_pixels: int) -> str:
    """On white, since its colours were chosen for that."""
    (left, bottom), (right, top) = picture.corners
    scale = POINTS_ACROSS / longer_side(picture.corners)
    width, height = (right - left) * scale, (top - bottom) * scale
    parts = [f'<rect width="{width:.0f}" height="{height:.0f}" fill="white"/>']
    for paths, colour, thickness in picture.layers:
        outlines = [
            "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in (path - (left, top)) * (scale, -scale))
            for path in paths
        ]
        if thickness:
            pen = f'fill="none" stroke="{colour}" stroke-width="{thickness}"'
            parts.append(f'<path {pen} d="{"".join(outlines)}"/>')
        else:  # apart, so that patches which overlap leave no hole
            parts += [f'<path fill="{colour}" d="{outline}"/>' for outline in outlines]
    for text, (x, y) in picture.labels:
        place = f'x="{(x - left) * scale:.1f}" y="{(top - y) * scale + TEXT_POINTS:.1f}"'
        parts.append(f'<text {place} fill="{INK}">{html_text(text)}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height:.0f}" '
        f'width="{width * longer_side_pixels / POINTS_ACROSS:.0f}" stroke-linejoin="round" '
        f'font-family="sans-serif" font-size="{TEXT_POINTS}" text-anchor="middle">'
        f"{''.join(parts)}</svg>"
    )
