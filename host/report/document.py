"""A report's parts, and the folder that they are written to."""

import base64
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from ..base.errors import InputError
from ..base.files import appearing_whole, new_text_file
from ..base.text import suggestion
from ..export import write_csv
from ..export.spreadsheets import Rows
from ..ui.markup import html_table, html_text
from .drawing import SIZES, STYLE

OPEN_TABLE_ROWS = 40
PIXELS_PER_INCH = 128  # so that a figure's print is as large as the page's
PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: #fff; overflow-wrap: break-word }}
h2 {{ margin-top: 2.5rem; border-bottom: 1px solid #ccc }}
.finding {{ font-size: 17px; border-left: 4px solid #0072b2; padding-left: 1rem }}
pre {{ font-size: 13px; background: #f4f4f4; padding: 1rem; white-space: pre-wrap }}
figure {{ margin: 1.5rem 0 }} img {{ max-width: 100% }}
figcaption, summary {{ color: #555; font-size: 14px }}
details {{ margin: 1.5rem 0; overflow-x: auto }}
table {{ border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }}
th, td {{ padding: .2rem .5rem; text-align: left }} th {{ border-bottom: 1px solid #888 }}
small {{ color: #666; white-space: nowrap }}
tr:nth-child(even) {{ background: #f4f4f4 }}
</style></head><body>
<h1>{title}</h1>
{body}
</body></html>
"""


class Heading(NamedTuple):
    text: str


class Finding(NamedTuple):
    """What the reader came for."""

    text: str


class Listing(NamedTuple):
    """Text that keeps its lines, folded away until it is wanted."""

    caption: str
    text: str


class Table(NamedTuple):
    """A column with no value in any row is left out."""

    caption: str
    rows: Sequence[Mapping[str, object]]
    folded: bool = False  # a long one always is


class Plot(NamedTuple):
    name: str  # for its files
    caption: str
    draw: Callable[[], Figure]


Part = str | Heading | Finding | Listing | Table | Plot


@dataclass
class Report:
    title: str
    parts: list[Part] = field(default_factory=list)
    spreadsheets: dict[str, Rows] = field(default_factory=dict)


def write_report(report: Report, folder: Path, size: str = "page") -> None:
    """Make `folder`, whole or not at all. Its figures are as wide as a "page" or a "column"."""
    if size not in SIZES:
        raise InputError(f"there is no size {size!r}. {suggestion(size, SIZES)}")
    with appearing_whole(folder) as draft:
        draft.mkdir()
        with matplotlib.rc_context(STYLE | SIZES[size]), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of glyphs that its font lacks
            body = "\n".join(_html(part, draft) for part in report.parts)
        with new_text_file(draft / "index.html") as file:
            file.write(PAGE.format(title=html_text(report.title), body=body))
        for name, rows in report.spreadsheets.items():
            with new_text_file(draft / f"{name}.csv") as file:
                write_csv(file, rows)


def _html(part: Part, folder: Path) -> str:
    if isinstance(part, Heading):
        return f"<h2>{html_text(part.text)}</h2>"
    if isinstance(part, Finding):
        return f'<p class="finding">{html_text(part.text)}</p>'
    if isinstance(part, Plot):
        return _saved_figure(part, folder)
    if isinstance(part, Listing):
        return _folded(part.caption, f"<pre>{html_text(part.text)}</pre>", is_open=False)
    if isinstance(part, Table):
        is_open = not part.folded and len(part.rows) <= OPEN_TABLE_ROWS
        return _folded(part.caption, html_table(part.rows), is_open) if part.rows else ""
    return f"<p>{html_text(part)}</p>"


def _folded(caption: str, content: str, is_open: bool) -> str:
    tag = "<details open>" if is_open else "<details>"
    return f"{tag}<summary>{html_text(caption)}</summary>\n{content}</details>"


def _saved_figure(plot: Plot, folder: Path) -> str:
    figure, svg = plot.draw(), folder / f"{plot.name}.svg"
    figure.savefig(svg, metadata={"Date": None})
    figure.set_layout_engine("none")  # once is enough, and it is half the cost
    figure.savefig(svg.with_suffix(".pdf"), metadata={"CreationDate": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.read_bytes()).decode()
    caption, width = html_text(plot.caption), round(figure.get_figwidth() * PIXELS_PER_INCH)
    return (
        f'<figure><img alt="{caption}" width="{width}" src="{source}">\n'
        f"<figcaption>{caption} ({svg.name}, .pdf)</figcaption></figure>"
    )
