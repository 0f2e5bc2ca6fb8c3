"""An archive's first two axes as a map of fitness."""

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from ..algorithms import Archive
from ..base.text import number
from .screen import plain

# From blue to yellow-green, in the 256 colours; each shows on black and on white.
COLOURS = tuple(f"color({code})" for code in (55, 61, 25, 31, 37, 36, 71, 77, 148))
SHADES = ".:-=+*%#@"
EMPTY = -1


def archive_panel(archive: Archive, width: int, height: int, shades_only: bool) -> list[Text]:
    """A character holds two cells, one above the other, unless it must show a shade instead."""
    across, up = archive.axes[0], archive.axes[1] if len(archive.axes) > 1 else None
    low, high = archive.fitness_span
    shares = ((archive.fitness_map(across, up) - low) / (high - low or 1)).clip(0, 1)
    levels = np.nan_to_num((shares * (len(COLOURS) - 1)).round(), nan=EMPTY).astype(int)

    rows = max(min(height - 2, width // 2) if up else min(height - 2, 3), 1)
    columns = min(2 * rows, width) if up else width
    levels = _resampled(_resampled(levels[::-1], rows if shades_only else 2 * rows).T, columns).T
    if shades_only:
        lines = [Text("".join((SHADES + " ")[level] for level in row)) for row in levels]
        scale = Text(SHADES)
    else:
        pairs = zip(levels[0::2].tolist(), levels[1::2].tolist(), strict=True)
        lines = [Text.assemble(*map(_half_blocks, upper, lower)) for upper, lower in pairs]
        scale = Text.assemble(*(("█", colour) for colour in COLOURS))
    names = f"{across.measure} across" + (f", {up.measure} up" if up else "")
    lines += [Text.assemble(f"{number(low)} ", scale, f" {number(high)}"), plain(names, "dim")]
    return [Text.assemble(" " * max((width - len(line)) // 2, 0), line) for line in lines[:height]]


def _resampled(levels: NDArray[np.int_], rows: int) -> NDArray[np.int_]:
    """Rows are repeated to fill the room. Where they must share it, the best shows."""
    return np.maximum.reduceat(levels, np.arange(rows) * len(levels) // rows)


def _half_blocks(upper: int, lower: int) -> tuple[str, str]:
    if upper == EMPTY:
        return (" ", "") if lower == EMPTY else ("▄", COLOURS[lower])
    return "▀", COLOURS[upper] if lower == EMPTY else f"{COLOURS[upper]} on {COLOURS[lower]}"
