"""Evolve robot controllers, on a Khepera or in simulation. docs/python.md has examples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from khevo.host.algorithms import Algorithm, Layout
    from khevo.host.api import Simulator, evolve, resume
    from khevo.host.base.errors import InputError, KhevoError
    from khevo.host.link import Khepera
    from khevo.host.runs import Run
    from khevo.host.studies import Study
    from khevo.sim import Trace

__version__ = "0.1.0"
__all__ = [
    "Algorithm",
    "InputError",
    "Khepera",
    "KhevoError",
    "Layout",
    "Run",
    "Simulator",
    "Study",
    "Trace",
    "evolve",
    "resume",
]

_HOMES = {
    "host.algorithms": ("Algorithm", "Layout"),
    "host.api": ("Simulator", "evolve", "resume"),
    "host.base.errors": ("InputError", "KhevoError"),
    "host.link": ("Khepera",),
    "host.runs": ("Run",),
    "host.studies": ("Study",),
    "sim": ("Trace",),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
