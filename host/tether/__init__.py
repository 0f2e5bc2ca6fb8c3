"""The tethered evaluator: trials over a link, made safe to leave overnight."""

from .attendant import Attendant
from .estimate import expected_seconds, trial_seconds
from .evolving import TetheredEvaluator, run_tethered
from .rig import Rig
from .workstation import run_until_signalled, staying_awake, wire_log

__all__ = [
    "Attendant",
    "Rig",
    "TetheredEvaluator",
    "expected_seconds",
    "run_tethered",
    "run_until_signalled",
    "staying_awake",
    "trial_seconds",
    "wire_log",
]
