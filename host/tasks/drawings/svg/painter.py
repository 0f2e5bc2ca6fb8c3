"""Walk an SVG's groups, clones and clips, and collect what it shows."""

import math
import re
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from tinycss2.color3 import parse_color

from ..sketch import Unusable
from . import geometry
from .document import MAX_ELEMENTS, TOO_LARGE, Document, Style, link_of, tag_of
from .geometry import Matrix, Size, length, matrix_of, moved, placing
from .marks import Mark

INHERITED = {  # with their first values
    "color": "black",
    "fill": "black",
    "fill-opacity": "1",
    "fill-rule": "nonzero",
    "clip-rule": "nonzero",
    "stroke": "none",
    "stroke-opacity": "1",
    "stroke-width": "1",
    "visibility": "visible",
}


class Context(NamedTuple):
    """What an element takes from those around it."""

    matrix: Matrix
    size: Size
    paint: Style = INHERITED
    is_clip: bool = False  # whose shapes count whatever their paint


class Painter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._elements = self._pieces = 0
        self._clips: dict[tuple[Element, Size], shapely.Geometry] = {}

    def page(self) -> list[Mark]:
        """In pixels from the page's lower left corner, the lowest mark first."""
        size = geometry.page_size(self._document.styles[self._document.root])
        return self._marks(self._document.root, Context(placing(0, size[1], 1, -1), size))

    def _marks(self, element: Element, outer: Context, clone: Style | None = None) -> list[Mark]:
        """`clone` is the style of the <use> that shows this element."""
        self._elements += 1
        if self._elements > MAX_ELEMENTS:
            raise Unusable(TOO_LARGE)
        tag, style = tag_of(element), self._document.styles[element]
        if style.get("display", "").lower() == "none" or _is_zero(style.get("opacity", "1")):
            return []
        own = {key: style[key] for key in INHERITED if style.get(key, "") not in ("", "inherit")}
        context = outer._replace(matrix=_transform(style) @ outer.matrix, paint=outer.paint | own)
        if tag == "use":
            context = context._replace(matrix=_offset(style, context.size) @ context.matrix)
            marks = self._cloned(element, context)
        elif tag in geometry.SHAPES or tag == "image":
            marks = self._shape(tag, style, context)
        elif tag == "svg" or (tag == "symbol" and clone is not None):
            marks = self._children(element, self._inside(element, clone or {}, context))
        elif tag in ("g", "a", "switch"):
            marks = self._children(element, context)
        else:
            return []
        if style.get("mask", "none") != "none" and any(m.fill != "picture" for m in marks):
            raise Unusable(
                f"a mask may hide part of {_name(tag, style)}; release it (in Inkscape, under "
                "Object), and delete what is not a wall"
            )
        return self._clipped(marks, style, context)

    def _children(self, element: Element, context: Context) -> list[Mark]:
        children = [child for child in element if "requiredExtensions" not in child.attrib]
        if tag_of(element) == "switch":  # which shows the first that a program can draw
            children = [each for each in children if tag_of(each) not in ("title", "desc")][:1]
        return [mark for child in children for mark in self._marks(child, context)]

    def _cloned(self, use: Element, context: Context) -> list[Mark]:
        link = link_of(use)
        if link and not link.startswith("#"):
            raise Unusable(f"it shows {link[:60]!r} from another file; paste that into this one")
        original = self._document.by_link.get(link)
        return (
            [] if original is None else self._marks(original, context, self._document.styles[use])
        )

    def _inside(self, element: Element, clone: Style, context: Context) -> Context:
        """An <svg> or a <symbol> has coordinates of its own."""
        style, matrix, size = self._document.styles[element], context.matrix, context.size
        if element is not self._document.root:
            matrix = _offset(style, size) @ matrix
            width, height = (length(style | clone, k, size, "100%") for k in ("width", "height"))
            size = width, height
        fitting, size = geometry.viewport(style, size)
        return context._replace(matrix=fitting @ matrix, size=size)

    def _shape(self, tag: str, style: Style, context: Context) -> list[Mark]:
        paint, matrix, size = context.paint, context.matrix, context.size
        fill = "colour" if context.is_clip else _paint(paint, "fill")
        pen_width = 0.0
        if tag != "image" and _paint(paint, "stroke") != "none":
            scale = math.sqrt(abs(np.linalg.det(matrix)))
            pen_width = length(paint, "stroke-width", size) * scale
        is_blank = fill == "none" and not pen_width and tag != "image"
        if is_blank or paint["visibility"].lower() in ("hidden", "collapse"):
            return []
        lines, pieces, has_curves = geometry.outline(tag, style, size)
        circle = geometry.as_circle(tag, style, size, matrix)
        self._pieces += 1 if circle else pieces
        geometry.check_pieces(self._pieces)
        if not pen_width:  # filling closes a path
            lines = [geometry.closed(line) for line in lines if len(line) > 2]
        lines = [moved(line, matrix) for line in lines]
        if not all((np.abs(line) < 1e30).all() for line in lines):
            raise Unusable(f"some coordinates of {_name(tag, style)} are endless or not numbers")
        mark = Mark(
            _name(tag, style),
            lines,
            pieces,
            has_curves,
            "picture" if tag == "image" else fill,
            pen_width,
            paint["clip-rule" if context.is_clip else "fill-rule"] == "evenodd",
            circle,
        )
        return [mark] if lines else []

    def _clipped(self, marks: list[Mark], style: Style, context: Context) -> list[Mark]:
        link = re.search(r"#[^\s\"')]+", style.get("clip-path", ""))
        element = self._document.by_link.get(link[0]) if link else None
        if element is None or not marks:
            return marks
        own, matrix = self._document.styles[element], context.matrix
        if (element, context.size) not in self._clips:
            inside = Context(
                placing(0, 0),
                context.size,
                INHERITED | {"clip-rule": own.get("clip-rule", "nonzero")},
                is_clip=True,
            )
            areas = [mark.area() for mark in self._children(element, inside)]
            self._clips[element, context.size] = shapely.union_all(areas)
        if own.get("clipPathUnits") == "objectBoundingBox":
            points = np.concatenate([line for mark in marks for line in mark.lines])
            points = moved(points, np.linalg.inv(matrix).astype(np.float64))
            matrix = placing(*points.min(axis=0), *np.ptp(points, axis=0)) @ matrix
        matrix = _transform(own) @ matrix
        clip = shapely.transform(self._clips[element, context.size], lambda xy: moved(xy, matrix))
        clip = shapely.make_valid(clip, method="structure", keep_collapsed=False)
        shapely.prepare(clip)
        cut = [kept for mark in marks if (kept := mark.clipped(clip)).lines]
        return self._clipped(cut, own, context)  # a clip may have a clip


def _name(tag: str, style: Style) -> str:
    return f"the <{tag}> {style['id'][:40]!r}" if "id" in style else f"a <{tag}>"


def _offset(style: Style, size: Size) -> Matrix:
    return placing(length(style, "x", size), length(style, "y", size))


def _transform(style: Style) -> Matrix:
    if "transform" not in style:
        return placing(0, 0)
    if not all(map(_is_zero, style.get("transform-origin", "").split())):
        raise Unusable("it has a transform-origin; write that as a translate() on either side")
    return matrix_of(style["transform"])


def _is_zero(number: str) -> bool:
    return bool(re.fullmatch(r"(0+\.?0*|\.0+)[a-z%]*", number))


def _paint(paint: Style, key: str) -> Literal["none", "white", "colour"]:
    """`key` is fill or stroke. A gradient or a pattern counts as a colour."""
    text = paint[key].lower()
    colour = parse_color(paint["color"] if text == "currentcolor" else text)
    rgba = colour if isinstance(colour, tuple) else (0, 0, 0, 1)
    if text == "none" or rgba[3] == 0 or _is_zero(paint[f"{key}-opacity"]):
        return "none"
    return "white" if min(rgba[:3]) >= 1 else "colour"
