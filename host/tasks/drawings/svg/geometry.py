"""SVG's lengths, transforms and shapes, as points."""

import math
import re
from typing import NamedTuple

import numpy as np
import svgelements as svg
from numpy.typing import NDArray

from ..sketch import Circle, Line, Unusable
from .document import Style

PIXELS_IN = {"": 1, "px": 1, "in": 96, "mm": 96 / 25.4, "cm": 96 / 2.54, "pt": 96 / 72, "pc": 16}
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
MAX_PIECES = 50_000  # straight or curved, in the whole drawing
CURVE_CUTS = 128  # in a curve as large as its shape
SHAPES = {"path", "rect", "circle", "ellipse", "line", "polyline", "polygon"}
ACROSS, DOWN = {"x", "x1", "x2", "cx", "rx", "width"}, {"y", "y1", "y2", "cy", "ry", "height"}
DEFAULT_PAGE = 1000.0, 1000.0

Matrix = NDArray[np.float64]  # (3, 3), to the right of a row of x, y and 1
Size = tuple[float, float]  # of the viewport, to which percentages refer


class Outline(NamedTuple):
    lines: list[Line]  # each is a stretch that the pen draws without lifting
    pieces: int
    has_curves: bool = False


def length(style: Style, key: str, size: Size, default: str = "0") -> float:
    text = style.get(key, "auto").lower()
    found = re.fullmatch(rf"({NUMBER})\s*([a-z%]*)", default if text in ("", "auto") else text)
    if found and found[2] in ("em", "ex"):
        raise Unusable(f'{key}="{text[:40]}" depends on a font; give it in mm or px')
    if not found or found[2] not in (*PIXELS_IN, "%"):
        raise Unusable(f'{key}="{text[:40]}" is not a length, such as 12.5 or 12.5mm')
    whole = size[0] if key in ACROSS else size[1] if key in DOWN else math.hypot(*size) / 2**0.5
    return float(found[1]) * (whole / 100 if found[2] == "%" else PIXELS_IN[found[2]])


def numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(NUMBER, text, re.IGNORECASE)]


def placing(x: float, y: float, x_scale: float = 1, y_scale: float = 1) -> Matrix:
    return np.array([[x_scale, 0, 0], [0, y_scale, 0], [x, y, 1]], np.float64)


def matrix_of(transform: str) -> Matrix:
    m = svg.Matrix(transform)
    return np.array([[m.a, m.b, 0], [m.c, m.d, 0], [m.e, m.f, 1]], np.float64)


def moved(points: Line, matrix: Matrix) -> Line:
    placed: Line = points @ matrix[:2, :2] + matrix[2, :2]
    return placed


def page_size(style: Style) -> Size:
    """A side that the file does not give follows from the other, and from the viewBox."""
    box = numbers(style.get("viewBox", ""))
    whole = (box[2], box[3]) if box else DEFAULT_PAGE
    width, height = (length(style, key, whole, "100%") for key in ("width", "height"))
    if box and "height" not in style:
        height = width * whole[1] / whole[0]
    return width, height


def viewport(style: Style, size: Size) -> tuple[Matrix, Size]:
    """How the viewBox of an <svg> or a <symbol> fills this size, and the size as seen inside."""
    if not (box := numbers(style.get("viewBox", ""))):
        return placing(0, 0), size
    left, top, width, height = box
    aspect = style.get("preserveAspectRatio", "xMidYMid")
    scales = np.divide(size, (width, height))
    if "none" not in aspect:
        scales[:] = scales.max() if "slice" in aspect else scales.min()
    shares = [
        0 if f"{axis}Min" in aspect else 1 if f"{axis}Max" in aspect else 0.5 for axis in "xY"
    ]
    corner = shares * (size - scales * (width, height)) - scales * (left, top)
    return placing(*corner, *scales), (width, height)


def outline(tag: str, style: Style, size: Size) -> Outline:
    """Of one of SHAPES, or the frame of a picture."""
    if tag == "path":
        return _path(style.get("d", ""))
    if tag == "line":
        ends = [length(style, key, size) for key in ("x1", "y1", "x2", "y2")]
        return Outline([np.reshape(ends, (2, 2))], 1)
    if tag in ("polyline", "polygon"):
        points = np.reshape(numbers(style.get("points", "")), (-1, 2))
        line = closed(points) if tag == "polygon" else points
        return Outline([line] if len(line) > 1 else [], len(points))
    if tag in ("circle", "ellipse"):
        x, y, rx, ry = _ellipse(tag, style, size)
        return _rounded_box(x - rx, y - ry, 2 * rx, 2 * ry, rx, ry)
    x, y, width, height, rx, ry = (
        length(style, key, size) for key in ("x", "y", "width", "height", "rx", "ry")
    )
    # Inkscape takes a radius of 0 for one that is not given.
    return _rounded_box(x, y, width, height, min(rx or ry, width / 2), min(ry or rx, height / 2))


def as_circle(tag: str, style: Style, size: Size, matrix: Matrix) -> Circle | None:
    if tag not in ("circle", "ellipse"):
        return None
    x, y, rx, ry = _ellipse(tag, style, size)
    longest, shortest = np.linalg.svd(matrix[:2, :2] * [[rx], [ry]], compute_uv=False).tolist()
    if not longest or not math.isclose(longest, shortest, rel_tol=1e-3):
        return None
    x, y = moved(np.array([x, y]), matrix).tolist()
    return x, y, longest


def closed(line: Line) -> Line:
    return np.concatenate([line, line[:1]]) if (line[:1] != line[-1:]).any() else line


def _ellipse(tag: str, style: Style, size: Size) -> list[float]:
    keys = ("cx", "cy", "r", "r") if tag == "circle" else ("cx", "cy", "rx", "ry")
    return [length(style, key, size) for key in keys]


def _rounded_box(x: float, y: float, width: float, height: float, rx: float, ry: float) -> Outline:
    if not (width > 0 and height > 0):
        return Outline([], 0)
    angles = np.linspace(0, math.pi / 2, CURVE_CUTS + 1 if rx > 0 else 1)
    quarter = np.stack([1 - np.cos(angles), 1 - np.sin(angles)], axis=1) * (rx, ry)
    corners = (
        np.add((x, y), quarter),
        (x + width, y) + quarter[::-1] * (-1, 1),
        (x + width, y + height) - quarter,
        (x, y + height) + quarter[::-1] * (1, -1),
    )
    return Outline([closed(np.concatenate(corners))], 4, rx > 0)


def check_pieces(count: int) -> None:
    if count > MAX_PIECES:
        raise Unusable(f"its paths have over {MAX_PIECES:,} pieces, the limit; simplify them")


def _path(text: str) -> Outline:
    """Its curves are cut into short lines."""
    check_pieces(len(re.findall("[mlhvcsqta]", text.lower())))  # sooner than it could be parsed
    segments = list(svg.Path(text))
    check_pieces(len(segments))
    ends = [(segment.end.x, segment.end.y) for segment in segments]
    span = float(np.ptp(ends, axis=0).max()) if ends else 0.0
    stretches: list[list[Line]] = []
    for segment, end in zip(segments, ends, strict=True):
        if isinstance(segment, svg.Move) or not stretches:
            stretches.append([])
        if isinstance(segment, svg.Curve):
            stretches[-1].append(_along(segment, span))
        stretches[-1].append(np.array([end], np.float64))
    lines = [np.concatenate(points) for points in stretches if len(points) > 1]
    return Outline(lines, len(segments), any(isinstance(each, svg.Curve) for each in segments))


def _along(curve: svg.Curve, span: float) -> Line:
    """Points between its ends. A chord strays by the curve's size over the square of the cuts."""
    size = max(np.ptp(curve.npoint(np.linspace(0, 1, 5)), axis=0))
    cuts = math.ceil(CURVE_CUTS * math.sqrt(size / span)) if size < span else CURVE_CUTS
    return np.asarray(curve.npoint(np.linspace(0, 1, max(cuts, 4) + 1)[1:-1]), np.float64)
