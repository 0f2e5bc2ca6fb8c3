"""Tables as columns by name, which pandas.DataFrame and its like take as they are."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = dict[str, NDArray[Any]]


def table_of(records: Iterable[Mapping[str, object]]) -> Table:
    """A number that a record lacks is NaN."""
    rows = list(records)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: _column([row.get(name) for row in rows]) for name in names}


def _column(cells: list[Any]) -> NDArray[Any]:
    if all(isinstance(cell, int | float | np.number | None) for cell in cells):
        return np.array([np.nan if cell is None else cell for cell in cells])
    return np.fromiter(cells, object)
