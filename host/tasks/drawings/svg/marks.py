"""Shapes as they lie on the page, and how clips and white paint hide them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import shapely

from ..sketch import Circle, Line, Unusable

MAX_TANGLED_PIECES = 500  # their crossings, and so the work of cutting, can grow as the square
EDGE_SHARE = 1e-4  # of a shape's size: files round their numbers, so nearer than this is touching


@dataclass(frozen=True)
class Mark:
    name: str
    lines: list[Line]
    pieces: int
    has_curves: bool
    fill: Literal["none", "white", "colour", "picture"]
    pen_width: float = 0.0  # 0 if it has no stroke
    is_even_odd: bool = False  # the rule that says which of its loops are holes
    circle: Circle | None = None

    def area(self) -> shapely.Geometry:
        """What its fill covers."""
        self._check_overlay()
        loops = [shapely.LinearRing(line) for line in self.lines if len(line) > 2]
        faces = shapely.get_parts(shapely.polygonize([shapely.union_all(loops)]))
        insides = shapely.make_valid([shapely.Polygon(loop) for loop in loops])
        loop, face = shapely.STRtree(shapely.point_on_surface(faces)).query(insides, "contains")
        turns = np.bincount(face, np.where(shapely.is_ccw(loops), 1, -1)[loop], len(faces))
        return shapely.union_all(faces[turns % 2 != 0 if self.is_even_odd else turns != 0])

    def clipped(self, clip: shapely.Geometry) -> "Mark":
        lines = shapely.MultiLineString(self.lines)
        if clip.covers(lines):
            return self
        # A stroke along the clip's edge shows by half, and is a wall.
        margin = max(self.pen_width / 2, EDGE_SHARE * _size(lines))
        if (widened := clip.buffer(margin, join_style="mitre")).covers(lines):
            return self
        self._check_overlay()
        if self.pen_width:
            seen = lines.intersection(widened)
            if self.fill == "colour":  # where the clip cuts through it, a new edge shows
                seen = seen.union(widened.boundary.intersection(self.area()))
        else:
            parts = shapely.get_parts(self.area().intersection(clip))
            seen = shapely.multilinestrings(shapely.get_rings(parts))
        parts = shapely.get_parts(shapely.line_merge(seen))
        kept = [shapely.get_coordinates(part) for part in parts]
        return replace(self, lines=kept, has_curves=True, circle=None)

    def _check_overlay(self) -> None:
        if self.pieces > MAX_TANGLED_PIECES and not shapely.MultiLineString(self.lines).is_simple:
            raise Unusable(
                f"{self.name} crosses itself and has over {MAX_TANGLED_PIECES} pieces, the limit "
                "where a clip or white paint hides something; simplify it, or release the clip"
            )


def without_paper(marks: list[Mark]) -> list[Mark]:
    """Leave out pictures, and white shapes that lie on nothing. The lowest mark comes first."""
    is_white = np.array([mark.fill == "white" and not mark.pen_width for mark in marks], bool)
    is_wall = np.array([mark.fill != "picture" for mark in marks], bool)
    is_coloured = np.array([mark.fill in ("colour", "picture") for mark in marks], bool)
    tree = shapely.STRtree([shapely.MultiLineString(m.lines) for m in marks if is_white.any()])
    for place in np.flatnonzero(is_white):
        near = tree.query(tree.geometries[place])
        below = near[near < place]
        if len(walls := below[is_wall[below]]):
            inside = marks[place].area().buffer(-EDGE_SHARE * _size(tree.geometries[place]))
            if shapely.intersects(inside, tree.geometries[walls]).any():
                raise Unusable(
                    f"{marks[place].name} is white, and hides a wall that the robot would still "
                    "meet; cut the wall instead (in Inkscape, under Path), and delete the cover"
                )
        is_wall[place] = is_coloured[below].any()
    return [mark for mark, stays in zip(marks, is_wall, strict=True) if stays]


def _size(shape: shapely.Geometry) -> float:
    left, bottom, right, top = shape.bounds
    return float(max(right - left, top - bottom))
