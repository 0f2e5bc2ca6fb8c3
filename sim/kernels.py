"""Pick the widest build of the kernels that this processor runs. All give the same bits."""

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from ._processor import supported

AVAILABLE = (
    *(
        name
        for name in supported
        if supported[name] and find_spec(f"._driving_{name}", __package__)
    ),
    "scalar",
)
REQUESTED = os.environ.get("KHEVO_SIMD", "").lower()
INSTRUCTION_SET = REQUESTED if REQUESTED in AVAILABLE else AVAILABLE[0]

if TYPE_CHECKING:
    from . import _crowd as crowd
    from . import _driving as driving
    from . import _phototaxis as phototaxis
else:
    _suffix = "" if INSTRUCTION_SET == "scalar" else f"_{INSTRUCTION_SET}"
    crowd = import_module(f"._crowd{_suffix}", __package__)
    driving = import_module(f"._driving{_suffix}", __package__)
    phototaxis = import_module(f"._phototaxis{_suffix}", __package__)

_NAMES = ["._driving", *(f"._driving_{INSTRUCTION_SET}_{lanes}" for lanes in (8, 16))]
_NARROW = [import_module(name, __package__) for name in _NAMES if find_spec(name, __package__)]
MOST_WIDE_WEIGHTS = 3_000  # with more, the widest build's weights overflow a megabyte of cache

__all__ = [
    "AVAILABLE",
    "INSTRUCTION_SET",
    "check_request",
    "crowd",
    "driving",
    "driving_for",
    "phototaxis",
]


def driving_for(jobs: int, weight_count: int) -> ModuleType:
    """The quickest build for so many trials: idle lanes cost as much as busy ones."""
    for build in _NARROW:
        if jobs <= build.lanes:
            return build
    too_big = weight_count > MOST_WIDE_WEIGHTS and len(_NARROW) > 1
    return _NARROW[-1] if too_big or jobs <= 2 * _NARROW[-1].lanes else driving


def check_request() -> None:
    """Raise ValueError if KHEVO_SIMD asks for a build that cannot run here."""
    if REQUESTED and REQUESTED not in AVAILABLE:
        raise ValueError(f"KHEVO_SIMD={REQUESTED} cannot run here; use {', '.join(AVAILABLE)}")
