"""Charts and bars. Colours avoid white, yellow and black, which one background or other hides."""

from collections.abc import Sequence

import numpy as np
from rich.text import Text

from ..base.text import number
from ..runs.evolution import Generation
from .canvas import Strokes, draw
from .summary import figures_in_words

BEST, MEAN = "green", "blue"


def fitness_chart(
    history: Sequence[Generation], width: int, height: int, ascii_only: bool
) -> list[Text]:
    if not history:
        return [Text("The first generation is under way.", "dim")]
    best = [(row.generation, row.best) for row in history]
    mean = [(row.generation, row.mean) for row in history]
    last = history[-1]
    low, high = min(0.0, *(y for _, y in mean)), max(y for _, y in best)
    high = high if high > low else low + 1
    rows = max(height - 1, 1)
    labels = {0: number(high), rows - 1: number(low)}
    if rows >= 7:
        labels[rows // 2] = number(high - (high - low) * (rows // 2) / (rows - 1))
    margin = max(map(len, labels.values())) + 1
    layers = [Strokes([mean], MEAN, "."), Strokes([best], BEST, "*")]
    corners = (1, low), (max(last.generation, 2), high)
    plot = draw(layers, corners, max(width - margin, 1), rows, ascii_only)
    lines = [
        Text.assemble((f"{labels.get(y, ''):>{margin - 1}} ", "dim"), line)
        for y, line in enumerate(plot)
    ]
    legend = Text.assemble(
        (f"best {number(last.best)}", BEST), "  ", (f"mean {number(last.mean)}", MEAN)
    )
    end = f"{last.generation:,}"
    room = width - margin - 1 - len(end)
    if room < len(legend) + 2:
        return [*lines, legend]
    legend.align("center", room)
    return [*lines, Text.assemble(" " * margin, ("1", "dim"), legend, (end, "dim"))]


def sparkline(values: Sequence[float], width: int, ascii_only: bool) -> str:
    """On a logarithmic scale."""
    levels = "_.-=^" if ascii_only else "▁▂▃▄▅▆▇█"
    picked = np.linspace(0, len(values) - 1, min(width, len(values))).round().astype(int)
    logs = np.log(np.maximum(np.array(values)[picked], 1e-12))
    shares = (logs - logs.min()) / (np.ptp(logs) or 1)
    return "".join(levels[round(share * (len(levels) - 1))] for share in shares)


def search_panel(
    history: Sequence[Generation], width: int, height: int, ascii_only: bool
) -> list[Text]:
    lines = []
    for name, values in (
        ("step size", [row.step_size for row in history if row.step_size is not None]),
        ("diversity", [row.diversity for row in history]),
    ):
        if values:
            label = f"{name} {values[-1]:<8.3g} "
            spark = sparkline(values, max(width - len(label), 1), ascii_only)
            lines.append(Text.assemble(label, (spark, "magenta")))
    if history:
        lines += map(Text, figures_in_words(history[-1]))
        lines.append(Text(f"evaluations {history[-1].evaluations:,}"))
        lines.append(Text(f"steps {history[-1].steps:,}"))
    return lines[:height]


def bar(share: float, width: int, style: str, ascii_only: bool, leftward: bool = False) -> Text:
    filled = round(min(max(share, 0), 1) * width)
    full, empty = ("#", ".") if ascii_only else ("█", "·")
    parts = [(full * filled, style), (empty * (width - filled), "dim")]
    return Text.assemble(*(parts[::-1] if leftward else parts))


def signed_bar(share: float, half_width: int, ascii_only: bool) -> Text:
    """From -1 to 1, growing out of the middle."""
    negative = bar(-share, half_width, "red", ascii_only, leftward=True)
    return Text.assemble(negative, ("|", "dim"), bar(share, half_width, "green", ascii_only))


def range_bar(
    quartiles: Sequence[float], span: tuple[float, float], width: int, ascii_only: bool
) -> Text:
    """The quartiles as a line, with the median marked, on a scale from `span`'s ends."""
    low, middle, high = (
        round((value - span[0]) / (span[1] - span[0] or 1) * (width - 1)) for value in quartiles
    )
    line, mark = ("-", "#") if ascii_only else ("─", "█")
    return Text(" " * low + line * (middle - low) + mark + line * (high - middle), BEST)
