"""What all figures share: sizes, colours, grids of panels, and the words on their axes."""

import math
from collections.abc import Iterable, Sequence
from textwrap import fill
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..base.text import printable
from ..tasks import describe

# Okabe and Ito's colours, which the colour-blind can tell apart, and then some of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"),
    *("#999933", "#882255", "#332288", "#44aa99", "#999999"),
)
STYLE: dict[Any, object] = {
    "text.parse_math": False,  # a label with dollar signs is text
    "svg.fonttype": "none",
    "svg.hashsalt": "khevo",
    "pdf.fonttype": 42,  # journals refuse Type 3
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "figure.labelsize": "medium",
    "figure.constrained_layout.use": True,
}
# A figure is as wide as its style says, and as tall as its panels need.
SIZES: dict[str, dict[Any, object]] = {
    "page": {"figure.figsize": (7.2, 1), "font.size": 8},
    "column": {"figure.figsize": (3.4, 1), "font.size": 7},
}
CHARACTER_EMS = 0.58  # on average
COSTS = "generation", "evaluations", "robot_seconds"
TIME_UNITS = ("days", 86_400), ("hours", 3_600), ("minutes", 60)


class Scale(NamedTuple):
    """An axis's label, and what to multiply values by for it."""

    label: str
    factor: float = 1


def cost_scale(cost: str, largest: float) -> Scale:
    if cost != "robot_seconds":
        return Scale(cost)
    unit, seconds = next((u for u in TIME_UNITS if largest >= 3 * u[1]), ("seconds", 1))
    return Scale(f"robot time ({unit})", 1 / seconds)


def measure_scale(name: str, on_a_port: bool = False) -> Scale:
    """For a measure's mean over trials."""
    measure = describe(name)
    words = measure.axis or measure.label
    if on_a_port and measure.estimated:
        words += ", estimated"
    return Scale(f"{words} (%)", 100) if measure.is_share else Scale(words)


def label(text: str, width: int = 44) -> str:
    return fill(printable(text), width, max_lines=3, placeholder="...", break_on_hyphens=False)


def short_number(value: float, _position: float) -> str:
    """For a tick in a small panel. A log axis's usual ones are mathtext, which is off."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:,.6g}{suffix}".replace("-", "\N{MINUS SIGN}")
    return f"{value:.6g}".replace("-", "\N{MINUS SIGN}")


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def width_inches() -> float:
    return float(matplotlib.rcParams["figure.figsize"][0])


def characters_in(inches: float) -> int:
    return int(inches * 72 / (CHARACTER_EMS * matplotlib.rcParams["font.size"]))


def new_figure(height_inches: float) -> Figure:
    return Figure(figsize=(width_inches(), height_inches))


def columns_for(count: int, least_inches: float) -> int:
    """As many as fit, but no more than fill the rows evenly."""
    most = max(int(width_inches() / least_inches), 1)
    return math.ceil(count / math.ceil(count / most))


def multiples(
    count: int, least_inches: float, row_inches: float, **sharing: bool
) -> tuple[Figure, list[Axes]]:
    """So many panels, row by row. The lowest of each column has the x axis's numbers."""
    columns = columns_for(count, least_inches)
    rows = math.ceil(count / columns)
    figure = new_figure(0.5 + rows * row_inches)
    panels = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)  # type: ignore[call-overload]
    for spare in range(count, len(panels)):
        panels[spare].remove()
        panels[spare - columns].tick_params(which="both", labelbottom=True)
    return figure, panels[:count]


def lowest(panels: Sequence[Axes]) -> Sequence[Axes]:
    """Those with no other below them."""
    return panels[-_columns(panels[0]) :]


def share_labels(panels: Sequence[Axes]) -> None:
    """Put the first panel's labels along the left and the bottom of them all."""
    across, up = panels[0].get_xlabel(), panels[0].get_ylabel()
    panels[0].set_xlabel("")
    for panel in lowest(panels):
        panel.set_xlabel(across)
    for panel in panels[:: _columns(panels[0])]:
        panel.set_ylabel(up)


def set_title(panel: Axes, text: str) -> None:
    """Wrapped to the panel's share of the figure."""
    panel.set_title(label(text, characters_in(0.92 * width_inches() / _columns(panel))))


def add_legend(figure: Figure, entries: Iterable[tuple[Artist, str]]) -> None:
    marks, names = zip(*entries, strict=True)
    room = characters_in(width_inches())
    longest = min(max(map(len, names)), room - 8)
    in_one_row = sum(len(name) + 5 for name in names) <= room
    figure.legend(
        marks,
        [f" {label(name, longest + 1)}" for name in names],  # a first underscore would hide it
        loc="outside upper center",
        ncols=len(names) if in_one_row else max(room // (longest + 6), 1),
        handletextpad=0.3,
        columnspacing=1.2,
    )


def _columns(panel: Axes) -> int:
    grid = panel.get_gridspec()
    return grid.ncols if grid else 1
