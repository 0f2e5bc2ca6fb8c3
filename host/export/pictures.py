"""A scene in pixels: one frame, or a whole trial as a GIF. It needs Pillow."""

import io
from collections.abc import Iterator

import numpy as np

from ...protocol.timing import PERIOD_MS
from ..base.errors import needing_extra
from ..tasks.scene import Points, Scene

with needing_extra("report", "drawing a picture"):
    from PIL import Image, ImageDraw

LONGER_SIDE_PIXELS, MARGIN_PIXELS = 480, 12
MAX_FRAMES = 1_000  # a longer trial is shown faster
LAST_FRAME_MS = 1_500
FLOOR, WALL, LIGHT, TRAIL, RAY, BODY = range(6)
PALETTE = bytes.fromhex("ffffff 444444 e69f00 009e73 d55e00 0072b2")


def frames(scene: Scene, stride: int = 1) -> Iterator[Image.Image]:
    """Every `stride`th step, and the last."""
    (left, bottom), (right, top) = scene.corners
    scale = LONGER_SIDE_PIXELS / max(right - left, top - bottom)
    width, height = (
        round(side * scale) + 2 * MARGIN_PIXELS for side in (right - left, top - bottom)
    )

    def line(image: Image.Image, points: Points, colour: int, thickness: int) -> None:
        pixels = (np.asarray(points) - (left, top)) * (scale, -scale) + MARGIN_PIXELS
        ImageDraw.Draw(image).line(pixels.ravel().tolist(), colour, thickness)

    floor = Image.new("P", (width, height), FLOOR)
    floor.putpalette(PALETTE)
    for shapes, colour in ((scene.walls, WALL), (scene.lights, LIGHT)):
        for shape in shapes:
            line(floor, shape, colour, 3)
    last = len(scene.poses) - 1
    for step in [*range(0, last, stride), last]:
        line(floor, scene.poses[max(step - stride, 0) : step + 1, :2], TRAIL, 1)
        frame = floor.copy()
        for ray in scene.glows(step):
            line(frame, ray, RAY, 3)
        line(frame, scene.body(step), BODY, 2)
        line(frame, scene.spoke(step), BODY, 2)
        yield frame


def gif(scene: Scene) -> bytes:
    first, *rest = frames(scene, stride=-(-len(scene.poses) // MAX_FRAMES))
    durations_ms = [PERIOD_MS] * len(rest) + [LAST_FRAME_MS]
    with io.BytesIO() as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0)
        return file.getvalue()
