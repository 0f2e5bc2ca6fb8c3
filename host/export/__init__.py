"""Controllers as source code, and records as CSV."""

from .aseba_source import aseba_source
from .c_source import c_source
from .python_source import python_source
from .spreadsheets import archive_rows, history_rows, trace_rows, write_csv

__all__ = [
    "archive_rows",
    "aseba_source",
    "c_source",
    "history_rows",
    "python_source",
    "trace_rows",
    "write_csv",
]
