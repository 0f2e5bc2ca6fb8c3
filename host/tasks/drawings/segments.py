"""A list of straight walls, one to a row: x1, y1, x2, y2."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.files import read_text
from .sketch import Sketch, Unusable

MAX_ROWS = 100_000
UNITS_MM = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "px": None}
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a thousand and more, or a fraction?
COMMENT = re.compile(r"(^|\s)#(\s.*|$)|^\s*#[^,;\t].*")  # a lone # may head a column
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]?[,;\t]")  # such as #N/A, which is no comment
FORM = "a wall is four numbers: x1, y1, x2, y2"


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_segments(path: Path) -> Sketch:
    rows, separator = _rows(read_text(path))
    first = next((i for i, row in enumerate(rows) if _has_numbers(row)), None)
    if first is None:
        raise Unusable(f"it lists no walls; {FORM}")
    headings = next((row for row in reversed(rows[:first]) if _named_columns(row)), None)
    columns = _named_columns(headings) if headings else []
    walls = [
        _wall(row, columns) for row in rows[first:] if not headings or row.cells != headings.cells
    ]
    _check_decimal_marks(walls, separator)
    numbers = np.array([[float(cell.replace(",", ".")) for cell in row.cells] for row in walls])
    unit_mm = _unit_mm([headings.cells[i] for i in columns]) if headings else 1.0
    return Sketch(list(numbers.reshape(-1, 2, 2)), unit_mm)


def _rows(text: str) -> tuple[list[Row], str]:
    """The rows that are neither empty nor comments, and what separates their cells."""
    lines = [line.replace("−", "-") for line in text.splitlines()]
    if len(lines) > MAX_ROWS:
        raise Unusable(f"it has more than the limit of {MAX_ROWS:,} rows")

    def numbers_found(separator: str) -> int:
        cells = (cell for line in lines[:200] for cell in _cells(line, separator))
        return sum(1 for cell in cells if NUMBER.fullmatch(cell))

    separator = max(",;\t| ", key=numbers_found)
    rows = [Row(number, _cells(line, separator)) for number, line in enumerate(lines, 1)]
    if rows and (names := _cells(lines[0].lstrip("# "), separator)) and lines[0].startswith("#"):
        commented = Row(1, names)  # as numpy.savetxt writes headings
        rows[0] = commented if _named_columns(commented) and len(names) == 4 else rows[0]
    return [row for row in rows if any(row.cells)], separator


def _cells(line: str, separator: str) -> list[str]:
    if not SPREADSHEET_ERROR.match(line):
        line = COMMENT.sub("", line)
    if separator == " ":
        line = " ".join(line.split())
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def _has_numbers(row: Row) -> bool:
    """Unlike a title or headings. A wall with a slip in it must not pass for one of those."""
    numbers = sum(1 for cell in row.cells if NUMBER.fullmatch(cell))
    digit_first = sum(1 for cell in row.cells if re.match(r"[+-.]?\d", cell))
    return max(numbers, digit_first) >= 2 and 2 * digit_first >= min(4, len(row.cells))


def _words(heading: str) -> list[str]:
    """`startX (mm)` is start, x and mm."""
    return [word.lower() for word in re.findall(r"[XY]|[A-Z]?[a-z]+|[A-Z]+|\d+", heading)]


def _named_columns(row: Row) -> list[int]:
    """Where headings put x1, y1, x2 and y2, or nothing if these are not such headings."""
    names = [_words(re.sub(r"^([xy])(?=[a-z])", r"\1 ", cell)) for cell in row.cells]
    xs, ys = (sorted((words, i) for i, words in enumerate(names) if axis in words) for axis in "xy")
    if len(xs) != 2 or len(ys) != 2:
        return []
    return [xs[0][1], ys[0][1], xs[1][1], ys[1][1]]


def _unit_mm(headings: list[str]) -> float | None:
    units = {word for heading in headings for word in _words(heading)} & UNITS_MM.keys()
    if len(units) > 1:
        raise Unusable(f"its headings mix {' and '.join(sorted(units))}; use one unit")
    return UNITS_MM[units.pop()] if units else 1.0


def _wall(row: Row, columns: list[int]) -> Row:
    if columns:
        cells = [row.cells[i] if i < len(row.cells) else "" for i in columns]
    else:
        cells = [cell for cell in row.cells if cell]
    if len(cells) != 4:
        raise Unusable(
            f"line {row.line} has {len(cells)} values, and {FORM}. To have other columns, put "
            "those four names above these"
        )
    for cell in cells:
        if not NUMBER.fullmatch(cell):
            raise Unusable(f"line {row.line}: {cell[:40]!r} is not a plain number; {FORM}")
    return Row(row.line, cells)


def _check_decimal_marks(walls: list[Row], separator: str) -> None:
    """Refuse a number such as 1,200 unless other numbers show which mark is the decimal one."""
    marked = [(row.line, cell) for row in walls for cell in row.cells if re.search("[.,]", cell)]
    certain = {"," if "," in cell else "." for _, cell in marked if not GROUPED.fullmatch(cell)}
    if not certain and separator != ";":
        certain = {"."}
    for line, cell in marked:
        if GROUPED.fullmatch(cell) and certain != {cell[-4]}:
            raise Unusable(
                f"line {line}: {cell} may be over a thousand or a fraction; write "
                f"{cell[:-4]}{cell[-3:]} or {cell}0"
            )
