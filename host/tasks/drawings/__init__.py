"""Arenas from drawings: an SVG, a bitmap, a ROS map or a list of wall segments.

Each kind's reader makes a `Sketch`, which `fitting` scales and simplifies into a `Drawing`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from ....sim.arena import Point
from ...base.errors import InputError, needing_extra
from ...base.files import file_errors
from .sketch import MAX_DRAWING_BYTES, Drawing, Sketch, Unusable

BITMAPS = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".gif", ".tif", ".tiff"),
    *(".pgm", ".pbm", ".ppm"),
)
SEGMENT_LISTS = (".csv", ".tsv", ".txt", ".dat")

__all__ = ["Drawing", "read_drawing"]


def read_drawing(
    path: Path,
    width_mm: float | None = None,
    *,
    radius_mm: float,
    reach_mm: float,
    starts: Sequence[Point] = (),
) -> Drawing:
    """The walls and cylinders in a file, in mm with y up. Raises InputError with the cause.

    With `width_mm`, they span that width, and their lower left corner is at (0, 0). Without it,
    the file's own scale and origin hold. They are simplified until `sim.grid` can index them for
    a robot of this radius and reach. `starts` must be on the floor, where the file shows one.
    """
    with file_errors(path, "read"):
        size = path.stat().st_size
    try:
        if not path.is_file():
            raise Unusable("this is not a file")
        if size > MAX_DRAWING_BYTES:
            raise Unusable(f"it is larger than the limit of {MAX_DRAWING_BYTES >> 20} MB")
        with needing_extra("drawings", "an arena from a drawing"), file_errors(path, "read"):
            from .fitting import fit

            return fit(_reader(path.suffix.lower())(path), width_mm, radius_mm, reach_mm, starts)
    except Unusable as error:
        raise InputError(f"{path}: {error}") from None


def _reader(suffix: str) -> Callable[[Path], Sketch]:
    if suffix in (".svg", ".svgz"):
        from .svg import read_svg

        return read_svg
    if suffix in BITMAPS:
        from .bitmap import read_mask

        return read_mask
    if suffix in (".yaml", ".yml"):
        from .ros_map import read_ros_map

        return read_ros_map
    if suffix in SEGMENT_LISTS:
        from .segments import read_segments

        return read_segments
    raise Unusable(
        f"save the drawing as .svg, as a bitmap ({', '.join(BITMAPS)}), as a ROS map's .yaml, or "
        f"as a list of segments ({', '.join(SEGMENT_LISTS)})"
    )
