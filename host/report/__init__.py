"""Figures, statistics and tables, as one page and as files for a paper. It needs the extra."""

from ..base.errors import needing_extra

with needing_extra("report", "khevo report"):
    from .document import Report, write_report
    from .of_run import run_report
    from .of_study import study_report

__all__ = ["Report", "run_report", "study_report", "write_report"]
