"""Tables of infrared readings in the Evorobot format."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..base.errors import InputError
from ..base.files import read_text
from ..tasks.driving.odometry import Reals

FEWEST_ANGLES, FEWEST_GAPS = 12, 3
MAX_ROWS = 100_000
HEADER = "sensors, angles, distances, first gap and gap step"


class Samples(NamedTuple):
    """One row for each look at a wall."""

    gap_mm: Reals
    bearing_rad: Reals  # of the wall's nearest point, anticlockwise from straight ahead
    readings: Reals  # (rows, sensors)


def read_samples(path: Path) -> Samples:
    """Its readings are shares of the full scale."""
    return parse_samples(read_text(path), str(path))


def parse_samples(text: str, origin: str) -> Samples:
    numbered = enumerate(map(str.split, text.splitlines()), 1)
    lines = ((number, words) for number, words in numbered if words)

    def take(what: str) -> tuple[str, list[str]]:
        if (line := next(lines, None)) is None:
            raise InputError(f"{origin} is cut short: it ends before {what}")
        return f"{origin}, line {line[0]}", line[1]

    def numbers(what: str, count: int, high: float) -> list[float]:
        where, words = take(what)
        try:
            values = [float(word) for word in words]
        except ValueError:
            values = []
        if len(values) != count or not all(0 <= value <= high for value in values):
            ending = " The table is cut short there." * (next(lines, None) is None)
            raise InputError(
                f"{where}: expected {what}, as {count} numbers from 0 to {high:g}, and found "
                f"{' '.join(words)[:60]!r}.{ending}"
            )
        return values

    sensors, angles, gaps, first_mm, step_mm = numbers(HEADER, 5, MAX_ROWS)
    if sensors % 1 or not sensors:
        raise InputError(f"{origin}: line 1 must begin with the number of sensors")
    if angles % 1 or gaps % 1 or angles < FEWEST_ANGLES or gaps < FEWEST_GAPS or not step_mm:
        raise InputError(
            f"{origin}: a fit needs whole numbers of {FEWEST_ANGLES} angles and {FEWEST_GAPS} "
            "distances or more, and a gap step above 0"
        )
    if angles * gaps > MAX_ROWS:
        raise InputError(f"{origin}: a table may have at most {MAX_ROWS:,} rows")
    rows = []
    for block in range(1, int(gaps) + 1):
        where, words = take(f"block {block} of {gaps:g}")
        if words[0].upper() != "TURN":
            raise InputError(f"{where}: expected TURN, which begins block {block} of {gaps:g}")
        rows += [
            numbers(f"row {row} of block {block}", int(sensors), 1.0)
            for row in range(1, int(angles) + 1)
        ]
    where, words = take("END")
    if words[0].upper() != "END":
        raise InputError(f"{where}: expected END, after the {gaps:g} blocks that line 1 promises")
    gap, turn = np.divmod(np.arange(len(rows)), angles)
    return Samples(first_mm + step_mm * gap, -math.tau * turn / angles, np.array(rows))
