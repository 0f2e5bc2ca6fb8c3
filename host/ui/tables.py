"""Tables on standard output."""

from collections.abc import Iterable, Mapping

from rich.table import Table

from ..base.text import cell_text
from .screen import make_console, plain

UNBOUNDED_WIDTH = 1_000


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    """In a terminal long text wraps; in a pipe each row is one line."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for row in rows:
        for name, value in () if table.columns else row.items():
            if isinstance(value, str):
                table.add_column(name, overflow="fold")
            else:
                table.add_column(name, justify="right", no_wrap=True)
        table.add_row(*(plain(cell_text(value)) for value in row.values()))
    console = make_console()
    if not console.is_terminal:
        console.width = UNBOUNDED_WIDTH
    if table.columns:
        console.print(table)
