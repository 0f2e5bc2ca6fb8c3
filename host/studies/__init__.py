"""Studies: many runs over seeds and settings, recorded in one file."""

from .loading import STUDIES, load_plan
from .plan import Condition, Plan
from .results import Result, RunRecord
from .store import Study, StudyRecorder, open_run_or_study
from .study_format import STUDY, SUFFIX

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
