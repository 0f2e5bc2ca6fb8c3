"""Controllers as source code, and records as CSV."""

from .c_source import c_source
from .python_source import python_source
from .spreadsheets import archive_rows, history_rows, trace_rows, write_csv

__all__ = ["archive_rows", "c_source", "history_rows", "python_source", "trace_rows", "write_csv"]
