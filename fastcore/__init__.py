"""Controllers, fitness, recovery and random streams, shared by the batch and the wire."""

from ._pilot import Brain, Pilot, Recovery
from ._streams import derive_key, uniforms
from .khepera import (
    DARK_READING,
    FULL_SCALE,
    MIRRORED_SENSORS,
    PERIOD_MS,
    PERIOD_S,
    SENSORS,
    Outcome,
    TrialRules,
)
from .network import Network, Wiring

__all__ = [
    "DARK_READING",
    "FULL_SCALE",
    "MIRRORED_SENSORS",
    "PERIOD_MS",
    "PERIOD_S",
    "SENSORS",
    "Brain",
    "Network",
    "Outcome",
    "Pilot",
    "Recovery",
    "TrialRules",
    "Wiring",
    "derive_key",
    "uniforms",
]
