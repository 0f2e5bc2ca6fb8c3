"""A report's parts, and the folder that they are written to."""

import base64
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from ..base.files import file_errors, new_text_file
from ..base.text import cell_text, printable
from ..export import write_csv
from ..export.spreadsheets import Rows

FIGURE_STYLE: dict[Any, object] = {
    "text.parse_math": False,  # a label with dollar signs is text
    "svg.fonttype": "none",
    "svg.hashsalt": "khevo",
    "pdf.fonttype": 42,  # journals refuse Type 3
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
OPEN_TABLE_ROWS = 40
PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: #fff; overflow-wrap: break-word }}
h2 {{ margin-top: 2.5rem; border-bottom: 1px solid #ccc }}
figure {{ margin: 1.5rem 0 }} img {{ max-width: 100% }}
figcaption, summary {{ color: #555; font-size: 14px }}
details {{ margin: 1.5rem 0; overflow-x: auto }}
table {{ border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }}
th, td {{ padding: .2rem .6rem; text-align: left }} th {{ border-bottom: 1px solid #888 }}
tr:nth-child(even) {{ background: #f4f4f4 }}
</style></head><body>
<h1>{title}</h1>
{body}
</body></html>
"""


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    caption: str
    rows: Sequence[Mapping[str, object]]


class Plot(NamedTuple):
    name: str  # for its files
    caption: str
    draw: Callable[[], Figure]


Part = str | Heading | Table | Plot


@dataclass
class Report:
    title: str
    parts: list[Part] = field(default_factory=list)
    spreadsheets: dict[str, Rows] = field(default_factory=dict)


def write_report(report: Report, folder: Path) -> None:
    """Make `folder`, whole or not at all."""
    with file_errors(folder, "make"):
        folder.mkdir()
    try:
        with matplotlib.rc_context(FIGURE_STYLE), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of glyphs that its font lacks
            body = "\n".join(line for part in report.parts for line in _html(part, folder))
        with new_text_file(folder / "index.html") as file:
            file.write(PAGE.format(title=_text(report.title), body=body))
        for name, rows in report.spreadsheets.items():
            with new_text_file(folder / f"{name}.csv") as file:
                write_csv(file, rows)
    except BaseException:
        shutil.rmtree(folder)
        raise


def _text(value: object) -> str:
    return escape(printable(cell_text(value)))


def _html(part: Part, folder: Path) -> Iterator[str]:
    if isinstance(part, Heading):
        yield f"<h2>{_text(part.text)}</h2>"
    elif isinstance(part, Plot):
        figure, svg = part.draw(), folder / f"{part.name}.svg"
        with file_errors(svg, "write"):
            figure.savefig(svg, metadata={"Date": None})
            figure.set_layout_engine("none")  # once is enough, and it is half the cost
            figure.savefig(svg.with_suffix(".pdf"), metadata={"CreationDate": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(svg.read_bytes()).decode()
        yield f'<figure><img alt="{_text(part.caption)}" src="{source}">'
        yield f"<figcaption>{_text(part.caption)} ({svg.name}, .pdf)</figcaption></figure>"
    elif not isinstance(part, Table):
        yield f"<p>{_text(part)}</p>"
    elif part.rows:
        yield f"<details{' open' * (len(part.rows) <= OPEN_TABLE_ROWS)}>"
        yield f"<summary>{_text(part.caption)}</summary><table>"
        yield "<tr>" + "".join(f"<th>{_text(name)}</th>" for name in part.rows[0]) + "</tr>"
        for row in part.rows:
            yield "<tr>" + "".join(f"<td>{_text(cell)}</td>" for cell in row.values()) + "</tr>"
        yield "</table></details>"
