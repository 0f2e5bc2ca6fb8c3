"""Fit a robot profile to what a robot measured of itself, or to a table of samples."""

from .fitting import Calibration, fit_table
from .measuring import check_guess, measure
from .profile_file import profile_text
from .samples import read_samples
from .survey import SURVEY_SECONDS

__all__ = [
    "SURVEY_SECONDS",
    "Calibration",
    "check_guess",
    "fit_table",
    "measure",
    "profile_text",
    "read_samples",
]
