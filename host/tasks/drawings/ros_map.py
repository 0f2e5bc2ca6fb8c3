"""An occupancy map as ROS saves it: a .yaml file that names a picture."""

import math
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import yaml

from ...base.files import file_errors, read_text
from .bitmap import ROS_UNKNOWN, outlines, read_grey, trace_floor
from .sketch import Sketch, Unusable


class RosMap(msgspec.Struct):
    image: str
    resolution: Annotated[float, msgspec.Meta(gt=0, lt=1e6)]  # metres to a pixel
    origin: tuple[float, float, float] = (0, 0, 0)  # of the lower left corner: metres and radians
    negate: bool = False
    free_thresh: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.196
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def read_ros_map(path: Path) -> Sketch:
    """Only what the map knows to be free is floor."""
    try:
        facts = msgspec.convert(yaml.safe_load(read_text(path)), RosMap, strict=False)
    except (yaml.YAMLError, ValueError, msgspec.ValidationError, RecursionError) as error:
        raise Unusable(f"this is not the .yaml file of a ROS map: {error}") from None
    if not all(map(math.isfinite, facts.origin)):
        raise Unusable("its origin must be three finite numbers")
    picture = path.parent / facts.image
    if not picture.is_file():  # map_saver writes a path that holds only on its own machine
        picture = path.parent / Path(facts.image).name
    if not picture.is_file():
        raise Unusable(f"its picture, {facts.image}, is missing; put it in the same folder")
    with file_errors(picture, "read"):
        grey = read_grey(picture, transparent="grey")
    if grey.max() > 255:
        grey /= 257  # from 16 bits

    if facts.mode == "raw":
        is_floor = grey < 100 * facts.free_thresh
    else:
        is_floor = (grey if facts.negate else 255 - grey) < 255 * facts.free_thresh
    if facts.mode == "trinary":  # a free_thresh of 0.25, which ROS 2 writes, would free the unknown
        is_floor &= grey != ROS_UNKNOWN
    rooms, pixel = trace_floor(is_floor)

    *corner_m, yaw = facts.origin
    turn = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
    loops = [loop @ turn + np.divide(corner_m, facts.resolution) for loop in outlines(rooms)]
    return Sketch(loops, 1000 * facts.resolution, pixel=pixel)
