"""Pick the widest build of the kernels that this processor runs. All give the same bits."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ._processor import supported

AVAILABLE = (
    *(
        name
        for name in supported
        if supported[name] and find_spec(f"._khepera_{name}", __package__)
    ),
    "scalar",
)
REQUESTED = os.environ.get("KHEVO_SIMD", "").lower()
INSTRUCTION_SET = REQUESTED if REQUESTED in AVAILABLE else AVAILABLE[0]

if TYPE_CHECKING:
    from . import _khepera as khepera
    from . import _khepera as narrow_khepera
    from . import _phototaxis as phototaxis
else:
    _suffix = "" if INSTRUCTION_SET == "scalar" else f"_{INSTRUCTION_SET}"
    khepera = import_module(f"._khepera{_suffix}", __package__)
    _narrow = "_narrow" if INSTRUCTION_SET.startswith("avx") else _suffix
    narrow_khepera = import_module(f"._khepera{_narrow}", __package__)
    phototaxis = import_module(f"._phototaxis{_suffix}", __package__)

__all__ = [
    "AVAILABLE",
    "INSTRUCTION_SET",
    "check_request",
    "khepera",
    "narrow_khepera",
    "phototaxis",
]


def check_request() -> None:
    """Raise ValueError if KHEVO_SIMD asks for a build that cannot run here."""
    if REQUESTED and REQUESTED not in AVAILABLE:
        raise ValueError(f"KHEVO_SIMD={REQUESTED} cannot run here; use {', '.join(AVAILABLE)}")
