"""Fit a robot profile to what a robot measured of itself, or to a table of samples."""

from .fitting import Calibration, fit_survey, fit_table
from .profile_file import profile_text
from .samples import read_samples
from .survey import SURVEY_SECONDS, survey

__all__ = [
    "SURVEY_SECONDS",
    "Calibration",
    "fit_survey",
    "fit_table",
    "profile_text",
    "read_samples",
    "survey",
]
