"""Experiment files: their keys, how they extend one another, and the built-in ones."""

from .catalogue import ARENAS, EXPERIMENTS, PROFILES
from .loading import (
    Overlay,
    amend,
    assignment_overlay,
    dotted_overlay,
    file_overlays,
    resolve,
)
from .schema import Ancestor, Experiment, Stop

__all__ = [
    "ARENAS",
    "EXPERIMENTS",
    "PROFILES",
    "Ancestor",
    "Experiment",
    "Overlay",
    "Stop",
    "amend",
    "assignment_overlay",
    "dotted_overlay",
    "file_overlays",
    "resolve",
]
