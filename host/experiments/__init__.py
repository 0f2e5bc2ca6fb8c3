"""Experiment files: their keys, how they extend one another, and the built-in ones."""

from .catalogue import ARENAS, EXPERIMENTS, PROFILES
from .loading import (
    Layer,
    amend,
    assignment_layer,
    dotted_layer,
    file_layers,
    load_experiment,
    resolve,
)
from .schema import Experiment, FunctionTask, KheperaTask, PhototaxisTask, Robot, Stop

__all__ = [
    "ARENAS",
    "EXPERIMENTS",
    "PROFILES",
    "Experiment",
    "FunctionTask",
    "KheperaTask",
    "Layer",
    "PhototaxisTask",
    "Robot",
    "Stop",
    "amend",
    "assignment_layer",
    "dotted_layer",
    "file_layers",
    "load_experiment",
    "resolve",
]
