"""A scene in pixels: one frame, or a whole trial as a GIF. It needs Pillow."""

import io
import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..base.errors import needing_extra
from ..tasks.scene import Points, Scene
from . import shapes
from .shapes import Corners, Key, Label, Layer

with needing_extra("report", "drawing a picture"):
    from PIL import Image, ImageColor, ImageDraw, ImageFont

LONGER_SIDE_PIXELS = 500
POINTS_ACROSS = 300  # the longer side, as if on paper; it sets the lines' widths
TEXT_POINTS = 8
SUPERSAMPLING = 4  # Pillow's lines are jagged, so they are drawn larger and shrunk
MAX_FRAMES = 1_000  # a longer trial is shown faster
SHORTEST_FRAME_MS, LAST_FRAME_MS = 40, 1_500
TINTS = 4  # of each colour in the palette, for the lines' soft edges


class Painter:
    """Draws a scene's shapes on images, with smooth edges."""

    def __init__(self, corners: Corners, longer_side_pixels: int) -> None:
        (self._left, bottom), (right, self._top) = corners
        self._scale = longer_side_pixels / shapes.longer_side(corners)
        self._point = longer_side_pixels / POINTS_ACROSS
        self._font = ImageFont.load_default(max(TEXT_POINTS * self._point, 9))
        self.size = tuple(math.ceil(side) for side in self._pixels(np.array([right, bottom])))

    def paint(self, image: Image.Image, layers: Iterable[Layer]) -> None:
        for layer in layers:
            if len(layer.paths):
                self._paint(image, layer)

    def write(self, image: Image.Image, label: Label) -> None:
        x, y = self._pixels(np.array(label.at))
        ImageDraw.Draw(image).text((x, y), label.text, shapes.INK, self._font, anchor="ma")

    def _pixels(self, points: Points) -> Points:
        return np.asarray((points - (self._left, self._top)) * (self._scale, -self._scale))

    def _paint(self, image: Image.Image, layer: Layer) -> None:
        """Through a mask that covers only the layer, which keeps a frame cheap."""
        paths, width = [self._pixels(path) for path in layer.paths], layer.width * self._point
        every = np.concatenate(paths)
        corner = np.floor(every.min(axis=0) - width - 1).clip(0, self.size).astype(int)
        across, down = np.ceil(every.max(axis=0) + width + 1).clip(0, self.size) - corner
        if not (across and down):
            return
        mask = Image.new("L", (int(across) * SUPERSAMPLING, int(down) * SUPERSAMPLING))
        pen, thickness = ImageDraw.Draw(mask), round(width * SUPERSAMPLING)
        for path in paths:
            points = ((path - corner) * SUPERSAMPLING).ravel().tolist()
            if layer.width:
                pen.line(points, 255, thickness, joint="curve")
            else:
                pen.polygon(points, 255)
        image.paste(layer.colour, tuple(corner.tolist()), mask.reduce(SUPERSAMPLING))


def frames(
    scene: Scene, stride: int = 1, longer_side_pixels: int = LONGER_SIDE_PIXELS
) -> Iterator[Image.Image]:
    """Every `stride`th step, and the last. A recorded trial has a clock and counts its contacts."""
    key = Key(scene)
    painter = Painter(key.corners, longer_side_pixels)
    floor = Image.new("RGB", painter.size, "white")
    painter.paint(floor, [*shapes.backdrop(scene), key.scale_bar])
    painter.write(floor, key.scale_label)
    last, before, marked = len(scene.poses) - 1, 0, 0
    for step in [*range(0, last, stride), last]:
        new_contacts = shapes.crosses(scene, step + 1, skipped=marked)
        painter.paint(floor, [*shapes.trail(scene, before, step), new_contacts])
        frame, before, marked = floor.copy(), step, len(scene.marked_contacts(step + 1))
        painter.paint(frame, shapes.robot_at(scene, step))
        if scene.trace is not None:
            painter.paint(frame, key.time_bar((step + 1) / (last + 1)))
            painter.write(frame, key.time_label(f"{(step + 1) * scene.period_s:.1f} s"))
        if scene.counts_contacts:
            painter.paint(frame, [key.cross] if marked else [])
            painter.write(frame, key.contacts_label(scene.contacts_in_words(step + 1)))
        yield frame


def gif(scene: Scene, longer_side_pixels: int = LONGER_SIDE_PIXELS) -> bytes:
    """In real time, unless the trial is very long."""
    period_ms = scene.period_s * 1000
    least_stride = math.ceil(SHORTEST_FRAME_MS / period_ms)
    stride = max(least_stride, math.ceil(len(scene.poses) / MAX_FRAMES))
    palette = _palette(scene)
    first, *rest = (
        frame.quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames(scene, stride, longer_side_pixels)
    )
    durations_ms = [round(least_stride * period_ms)] * len(rest) + [LAST_FRAME_MS]
    with io.BytesIO() as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0)
        return file.getvalue()


def _palette(scene: Scene) -> Image.Image:
    """One for all frames, so that nothing flickers: each colour, and its tints toward white."""
    layers = [*shapes.robot_at(scene, 0), shapes.crosses(scene), *shapes.backdrop(scene)[::-1]]
    names = dict.fromkeys([shapes.INK, *shapes.TIMES, *(layer.colour for layer in layers)])
    colours = np.array([ImageColor.getrgb(name) for name in names])
    tints = np.linspace(colours, (255, 255, 255), TINTS, endpoint=False).reshape(-1, 3)
    # Pillow matches colours coarsely, and would take an off-white for the floor.
    entries = np.concatenate([[(255, 255, 255)], tints[tints.min(axis=1) < 245]])[:256]
    palette = Image.new("P", (1, 1))
    palette.putpalette(entries.round().astype(np.uint8).tobytes())
    return palette
