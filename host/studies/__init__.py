"""Studies: many runs over seeds and settings, recorded in one file."""

from .plan import STUDIES, Condition, Plan, load_plan
from .results import Result, RunRecord
from .store import STUDY, SUFFIX, Study, StudyRecorder, open_run_or_study

__all__ = [
    "STUDIES",
    "STUDY",
    "SUFFIX",
    "Condition",
    "Plan",
    "Result",
    "RunRecord",
    "Study",
    "StudyRecorder",
    "load_plan",
    "open_run_or_study",
]
