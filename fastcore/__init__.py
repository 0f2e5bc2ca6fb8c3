"""Controllers, fitness, recovery and random streams, shared by the batch and the wire."""

from ._breeding import add_levels, express, mutate, recombine
from ._pilot import Brain, Pilot, Recovery
from ._streams import derive_key, uniforms
from .network import Activation, Layer, Network, Wiring
from .rules import Guard, Input, RecoveryPlan, RecoveryState, TrialRules

__all__ = [
    "Activation",
    "Brain",
    "Guard",
    "Input",
    "Layer",
    "Network",
    "Pilot",
    "Recovery",
    "RecoveryPlan",
    "RecoveryState",
    "TrialRules",
    "Wiring",
    "add_levels",
    "derive_key",
    "express",
    "mutate",
    "recombine",
    "uniforms",
]
