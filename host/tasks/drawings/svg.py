"""An SVG drawing. The outline of each visible shape is a wall; text and pictures are left out."""

import io
import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import svgelements as svg

from .sketch import Circle, Line, Sketch, Unusable

MAX_ELEMENTS = 50_000  # with each clone counted in full
MAX_PIECES = 50_000  # straight or curved
MAX_PATH_CHARACTERS = 4_000_000
CURVE_SAMPLES = np.linspace(0, 1, 129)[1:]
MM_IN_A_PIXEL = 25.4 / 96
NEVER_DRAWN = {"marker", "mask", "symbol", "flowRoot", "metadata", "foreignObject"}
GEOMETRY = {"x", "y", "x1", "y1", "x2", "y2", "cx", "cy", "r", "rx", "ry", "width", "height"}
NAMESPACE = "{http://www.w3.org/2000/svg}"


def read_svg(path: Path) -> Sketch:
    root = _parse(path)
    has_scale = re.search(r"(mm|cm|in|pt|pc)\s*$", root.get("width", ""))
    try:
        _check_size(root)
        _prepare(root)
        text = io.BytesIO(ElementTree.tostring(root))
        document = svg.SVG.parse(text, reify=False, on_error="raise")
        if not isinstance(document, svg.SVG):
            raise Unusable("the whole drawing is hidden")
        return _sketch(document, MM_IN_A_PIXEL if has_scale else None)
    except RecursionError:
        raise Unusable("its groups are nested too deeply, or a clone contains itself") from None
    except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError):  # svgelements'
        raise Unusable(
            "a path or a transform in it is malformed; open it in Inkscape and save it again"
        ) from None


def _sketch(document: svg.SVG, unit_mm: float | None) -> Sketch:
    to_y_up = svg.Matrix(1, 0, 0, -1, 0, document.height)
    lines: list[Line] = []
    circles: list[Circle] = []
    pieces, has_curves = 0, False
    for shape in _visible_shapes(document):
        if not lines and not circles and _is_paper(shape):
            continue
        matrix = shape.transform * to_y_up
        segments = list(shape.segments(transformed=False))
        if (pieces := pieces + len(segments)) > MAX_PIECES:
            raise Unusable(f"its paths have over {MAX_PIECES:,} pieces, the limit; simplify them")
        has_curves |= any(isinstance(segment, svg.Curve) for segment in segments)
        if circle := _as_circle(shape, matrix):
            circles.append(circle)
            continue
        turn = np.array([[matrix.a, matrix.b], [matrix.c, matrix.d]])
        for line in _subpaths(segments):
            is_area = not _is_painted(shape, "stroke")  # filling closes a path
            if is_area and len(line) > 2 and (line[0] != line[-1]).any():
                line = np.concatenate([line, line[:1]])
            if not is_area or len(line) > 2:
                lines.append(line @ turn + (matrix.e, matrix.f))
    if not lines and not circles:
        raise Unusable(
            "it has no visible lines or shapes. Hidden layers, text and embedded pictures do not "
            "count; give a picture as a file of its own"
        )
    return Sketch(lines, unit_mm, circles, has_curves)


def _parse(path: Path) -> ElementTree.Element:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise Unusable(f"this is not a whole SVG file ({error}); save it again") from None
    if root.tag.removeprefix(NAMESPACE) != "svg":
        raise Unusable("this is XML, but not SVG; save it as SVG")
    return root


def _check_size(root: ElementTree.Element) -> None:
    """Clones of clones can make a small file into an endless drawing."""
    by_link = {f"#{element.get('id')}": element for element in root.iter()}

    @cache
    def size(element: ElementTree.Element) -> tuple[int, int]:
        links = (link for key, link in element.items() if key.endswith("href"))
        parts = [size(part) for part in (*element, *(by_link[a] for a in links if a in by_link))]
        characters = len(element.get("d", "")) + len(element.get("points", ""))
        return 1 + sum(part[0] for part in parts), characters + sum(part[1] for part in parts)

    elements, characters = size(root)
    if elements > MAX_ELEMENTS or characters > MAX_PATH_CHARACTERS:
        raise Unusable(
            f"it is past the limits of {MAX_ELEMENTS:,} objects and {MAX_PATH_CHARACTERS:,} "
            "characters of paths; keep only the walls"
        )


def _prepare(root: ElementTree.Element) -> None:
    """Head off what svgelements would misread."""
    for parent in list(root.iter()):
        tag = parent.tag.removeprefix(NAMESPACE)
        if tag == "path":
            parent.attrib.setdefault("d", "")
        for key in GEOMETRY & parent.attrib.keys() if tag not in ("text", "tspan") else ():
            if re.search(r"\d(em|ex)\b", parent.attrib[key]):
                raise Unusable(f"the {key} of a <{tag}> depends on a font; give it in mm or px")
        # It would draw an arrowhead or a symbol where that is defined, unless in <defs>.
        for place, child in enumerate(parent):
            if child.tag.removeprefix(NAMESPACE) in NEVER_DRAWN:
                parent[place] = ElementTree.Element(f"{NAMESPACE}defs")
                parent[place].append(child)


def _visible_shapes(node: svg.SVGElement) -> Iterator[svg.Shape]:
    own = node.values.get(svg.SVG_STRUCT_ATTRIB, {})  # without what it inherits
    if _is_zero(own.get("opacity")):
        return
    shapes = []
    if isinstance(node, svg.Group | svg.Use):
        shapes = [shape for child in node for shape in _visible_shapes(child)]
    elif isinstance(node, svg.Shape) and node.values.get("visibility") not in (
        "hidden",
        "collapse",
    ):
        shapes = [node] if _is_painted(node, "fill") or _is_painted(node, "stroke") else []
    if shapes and any(own.get(key, "none") != "none" for key in ("clip-path", "mask")):
        raise Unusable(
            f"a clip or a mask may hide part of {own.get('id', 'a shape')!r}; release it (in "
            "Inkscape, under Object), and delete what is not a wall"
        )
    yield from shapes


def _is_zero(number: str | None) -> bool:
    return bool(re.fullmatch(r"\s*(0+\.?0*|\.0+)[a-z%]*\s*", str(number)))


def _is_painted(shape: svg.Shape, paint: str) -> bool:
    """`paint` is fill or stroke."""
    colour = getattr(shape, paint)
    if colour is None or colour.value is None or colour.alpha == 0:
        return False
    return not _is_zero(shape.values.get(f"{paint}-width"))


def _is_paper(shape: svg.Shape) -> bool:
    """Many programs put a white rectangle behind the drawing."""
    return not _is_painted(shape, "stroke") and shape.fill.hexrgb == "#ffffff"


def _as_circle(shape: svg.Shape, matrix: svg.Matrix) -> Circle | None:
    if not isinstance(shape, svg.Circle | svg.Ellipse):
        return None
    axes = np.array([[matrix.a, matrix.b], [matrix.c, matrix.d]]) * [[shape.rx], [shape.ry]]
    if not np.isfinite(axes).all():
        return None
    longest, shortest = np.linalg.svd(axes, compute_uv=False).tolist()
    if not longest or not math.isclose(longest, shortest, rel_tol=1e-3):
        return None
    centre = matrix.point_in_matrix_space((shape.cx, shape.cy))
    return centre.x, centre.y, longest


def _subpaths(segments: list[svg.PathSegment]) -> Iterator[Line]:
    """Each stretch that the pen draws without lifting, with its curves cut into short lines."""
    stretches: list[list[Line]] = []
    for segment in segments:
        if isinstance(segment, svg.Move) or not stretches:
            stretches.append([])
        if isinstance(segment, svg.Curve):
            stretches[-1].append(np.asarray(segment.npoint(CURVE_SAMPLES[:-1]), np.float64))
        stretches[-1].append(np.array([[segment.end.x, segment.end.y]], np.float64))
    return (np.concatenate(points) for points in stretches if len(points) > 1)
