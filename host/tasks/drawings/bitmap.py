"""A picture in which the floor is light and everything solid is dark."""

import math
import warnings
from pathlib import Path

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageFilter, ImageOps

from .sketch import Sketch, Unusable

FORMATS = ("PNG", "JPEG", "PPM", "BMP", "GIF", "TIFF", "WEBP")
MAX_PIXELS = 50_000_000
TRACED_PIXELS = 4_000_000  # a larger floor is traced in blocks of pixels
MAX_OUTLINE_PIXELS = 500_000
MOST_GREY = 0.2  # the share of a mask that may be neither light nor dark
MOST_PALE = 0.001  # the share that may be marks too light to be walls, away from any wall
PATCHES_ACROSS = 100  # within one or two of these from a wall, a pale pixel is its blurred edge
SMALLEST_ROOM = 0.01  # as a share of the largest; anything smaller is a gleam or a gap in a wall
ROS_UNKNOWN = 205  # the grey in which ROS saves what the robot never saw

Pixels = NDArray[np.float32]


def read_mask(path: Path) -> Sketch:
    picture = read_picture(path, transparent="white")
    grey = grey_of(picture)
    darkest, lightest = grey.min(), grey.max()
    if darkest == lightest:
        raise Unusable("it is all one shade; draw walls dark on a light floor")
    if (grey == ROS_UNKNOWN).any() and np.isin(grey, (0, ROS_UNKNOWN, 254)).all():
        raise Unusable("this is the picture of a ROS map; give its .yaml file, which has the scale")
    grey -= (darkest + lightest) / 2
    if (np.abs(grey) < (lightest - darkest) / 4).mean() > MOST_GREY:
        raise Unusable(
            "too much of it is grey to tell floor from wall; make it black and white, with a "
            "paint program's threshold tool"
        )
    _check_pale_marks(picture, grey > 0, (lightest - darkest) / 4)
    rooms, pixel = trace_floor(grey > 0)
    return Sketch(outlines(_without_margin(rooms, grey.shape)), None, pixel=pixel)


def _check_pale_marks(picture: Image.Image, is_floor: NDArray[np.bool_], contrast: float) -> None:
    """A yellow or light grey block would vanish into the floor."""
    ink = np.asarray(picture)[::-1]
    if ink.ndim == 3:  # a strong colour is dark in one channel
        ink = np.minimum(np.minimum(ink[..., 0], ink[..., 1]), ink[..., 2])
    patch = max(3, max(picture.size) // PATCHES_ACROSS)
    walls = Image.fromarray(~is_floor).convert("L").reduce(patch).filter(ImageFilter.MaxFilter(3))
    is_open = (np.asarray(walls) == 0).repeat(patch, axis=0).repeat(patch, axis=1)
    is_open = is_open[: picture.height, : picture.width] & is_floor
    if not is_open.any():
        return
    usual = float(np.median(ink[is_open]))
    is_pale = is_open & ((ink < usual - contrast) | (ink > usual + contrast))
    if is_pale.mean() > MOST_PALE:
        row, column = np.unravel_index(is_pale[::-1].argmax(), is_pale.shape)
        raise Unusable(
            f"the mark {column} pixels from its left and {row} from its top is neither dark nor "
            "like the floor; paint it black if it is solid, and erase it if it is not"
        )


def grey_of(picture: Image.Image) -> Pixels:
    """With its bottom row first."""
    grey = picture.convert("L") if picture.mode == "RGB" else picture
    return np.array(grey, np.float32)[::-1]


def read_picture(path: Path, transparent: str) -> Image.Image:
    """The right way up, and on paper of this colour."""
    too_large = f"it has more than the limit of {MAX_PIXELS:,} pixels; scale it down"
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image: Image.Image = Image.open(file, formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Unusable(too_large)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode in ("I", "I;16", "I;16B", "F"):  # `convert` would clip these to 255
                deep = np.nan_to_num(np.array(image, np.float32))
                if "transparency" in image.info:
                    deep[deep == image.info["transparency"]] = (
                        257 * ImageColor.getrgb(transparent)[0]
                    )
                return Image.fromarray(deep)
            if image.has_transparency_data:
                paper = Image.new("RGBA", image.size, transparent)
                image = Image.alpha_composite(paper, image.convert("RGBA"))
            return image.convert("L" if image.mode in ("1", "L") else "RGB")
        except Image.DecompressionBombError:
            raise Unusable(too_large) from None
        except (OSError, ValueError, SyntaxError):  # Pillow raises all three
            raise Unusable(
                f"{path.name} is cut short, or is not a picture; save it again as a PNG"
            ) from None


def trace_floor(is_floor: NDArray[np.bool_]) -> tuple[list[shapely.Polygon], int]:
    """The separate stretches of floor, in pixels, and the size of the blocks that were traced."""
    rows, columns = (np.flatnonzero(is_floor.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        raise Unusable("it shows no free floor")
    is_floor = is_floor[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    block = math.ceil(math.sqrt(is_floor.size / TRACED_PIXELS))
    is_floor = np.pad(is_floor, [(0, -side % block) for side in is_floor.shape], "edge")
    # A block with any wall in it is wall, so thin lines survive. So is the picture's edge.
    blocks = is_floor.reshape(len(is_floor) // block, block, -1, block).all(axis=(1, 3))
    blocks = np.pad(blocks, 1)
    if sum(np.count_nonzero(np.diff(blocks, axis=axis)) for axis in (0, 1)) > MAX_OUTLINE_PIXELS:
        raise Unusable("it is too speckled to trace; blur it, then make it black and white")

    # Just above a half, wall pixels that meet only at a corner still make a closed wall.
    generator = contourpy.contour_generator(z=blocks, fill_type="OuterOffset")
    areas = []
    for points, offsets in zip(*generator.filled(0.5 + 1e-9, 2), strict=True):
        points = (np.asarray(points) - 0.5) * block + (columns[0], rows[0])
        outside, *holes = np.split(points, np.asarray(offsets)[1:-1])
        areas.append(shapely.Polygon(outside, holes))
    if not areas:
        raise Unusable("it shows no free floor")
    largest = max(area.area for area in areas)
    return [area for area in areas if area.area >= SMALLEST_ROOM * largest], block


def outlines(rooms: list[shapely.Polygon]) -> list[NDArray[np.float64]]:
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(rooms)]


def _without_margin(rooms: list[shapely.Polygon], shape: tuple[int, ...]) -> list[shapely.Polygon]:
    """Leave out the paper around a drawing, if one closed wall holds nearly all that is drawn."""
    edge = shapely.box(0, 0, shape[1], shape[0]).exterior
    outer = [room for room in rooms if room.distance(edge) < 1]
    inner = [room for room in rooms if room.distance(edge) >= 1]
    if not outer or not inner:
        return rooms
    drawn = edge.envelope.area - sum(room.area for room in outer)
    enclosed = max(shapely.Polygon(room.exterior).area for room in inner)
    return inner if enclosed > drawn / 2 else rooms
