"""An occupancy map as ROS saves it: a .yaml file that names a picture."""

import math
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

import msgspec
import numpy as np
import yaml

from ...base.files import file_errors, read_text
from .bitmap import ROS_UNKNOWN, grey_of, outlines, read_picture, trace_floor
from .sketch import Sketch, Unusable

MAX_CHARACTERS = 64_000  # a map's file has about 150
UNKNOWN_SPREAD = 16  # how far a JPEG moves the grey of the unknown


class RosMap(msgspec.Struct):
    image: str
    resolution: Annotated[float, msgspec.Meta(gt=0, lt=1e6)]  # metres to a pixel
    origin: tuple[float, float, float] = (0, 0, 0)  # of the lower left corner: metres and radians
    negate: bool = False
    free_thresh: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.196
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def read_ros_map(path: Path) -> Sketch:
    """Only what the map knows to be free is floor."""
    facts = _facts(read_text(path))
    picture = path.parent / facts.image
    if not picture.is_file():  # map_saver writes a path that holds only on its own machine
        picture = path.parent / PureWindowsPath(facts.image).name  # after the last / or \
    if not picture.is_file():
        raise Unusable(f"its picture, {facts.image}, is missing; put it in the same folder")
    with file_errors(picture, "read"):
        grey = grey_of(read_picture(picture, transparent="grey"))
    if grey.max() > 255:
        grey /= 257  # from 16 bits

    if facts.mode == "raw":
        is_floor = grey < 100 * facts.free_thresh
    else:
        grey = 255 - grey if facts.negate else grey
        is_floor = 255 - grey < 255 * facts.free_thresh
    if facts.mode == "trinary":  # a free_thresh of 0.25, which ROS 2 writes, would free the unknown
        is_floor &= np.abs(grey - ROS_UNKNOWN) > UNKNOWN_SPREAD
    rooms, pixel = trace_floor(is_floor)

    *corner_m, yaw = facts.origin
    turn = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
    loops = [loop @ turn + np.divide(corner_m, facts.resolution) for loop in outlines(rooms)]
    return Sketch(loops, 1000 * facts.resolution, pixel=pixel)


def _facts(text: str) -> RosMap:
    refusal = "this is not the .yaml file of a ROS map"
    if len(text) > MAX_CHARACTERS:
        raise Unusable(f"{refusal}: it has more than the limit of {MAX_CHARACTERS:,} characters")
    try:
        table = yaml.safe_load(text)
        if isinstance(table, dict) and isinstance(table.get("mode"), str):
            table["mode"] = table["mode"].lower()
        facts = msgspec.convert(table, RosMap, strict=False)
    except (yaml.YAMLError, ValueError, msgspec.ValidationError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise Unusable(f"{refusal}: {cause}") from None
    if not all(map(math.isfinite, facts.origin)):
        raise Unusable("its origin must be three finite numbers; write 0 in place of nan")
    return facts
