"""Evolve robot controllers, on a robot or in simulation. docs/python.md has the reference."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

_HOMES = {
    "algorithms": ("Algorithm", "Archive", "Layout"),
    "api.arenas": ("Arena", "arena", "arenas"),
    "api.calibrating": ("calibrate", "twin"),
    "api.catalogue": ("built_in", "template"),
    "api.champion": ("Champion",),
    "api.evolving": ("evolve", "resume"),
    "api.exporting": ("export",),
    "api.replaying": ("Replay", "replay"),
    "api.reporting": ("report",),
    "api.run": ("Run",),
    "api.scoring": ("score",),
    "api.showing": ("show",),
    "api.simulated_robot": ("simulated_robot",),
    "api.simulator": ("Simulator",),
    "api.studies": ("extract", "study"),
    "api.study": ("Study",),
    "api.trace": ("Trace",),
    "api.watching": ("watch",),
    "base.errors": ("InputError", "KhevoError"),
    "controllers.policy": ("Policy",),
    "experiments": ("Experiment",),
    "link": ("EPuck", "Khepera", "Thymio", "connect"),
    "runs.evolution": ("Generation",),
    "tasks": ("Retest",),
}

if TYPE_CHECKING:  # a test holds these to the table above
    from khevo.host.algorithms import Algorithm as Algorithm
    from khevo.host.algorithms import Archive as Archive
    from khevo.host.algorithms import Layout as Layout
    from khevo.host.api.arenas import Arena as Arena
    from khevo.host.api.arenas import arena as arena
    from khevo.host.api.arenas import arenas as arenas
    from khevo.host.api.calibrating import calibrate as calibrate
    from khevo.host.api.calibrating import twin as twin
    from khevo.host.api.catalogue import built_in as built_in
    from khevo.host.api.catalogue import template as template
    from khevo.host.api.champion import Champion as Champion
    from khevo.host.api.evolving import evolve as evolve
    from khevo.host.api.evolving import resume as resume
    from khevo.host.api.exporting import export as export
    from khevo.host.api.replaying import Replay as Replay
    from khevo.host.api.replaying import replay as replay
    from khevo.host.api.reporting import report as report
    from khevo.host.api.run import Run as Run
    from khevo.host.api.scoring import score as score
    from khevo.host.api.showing import show as show
    from khevo.host.api.simulated_robot import simulated_robot as simulated_robot
    from khevo.host.api.simulator import Simulator as Simulator
    from khevo.host.api.studies import extract as extract
    from khevo.host.api.studies import study as study
    from khevo.host.api.study import Study as Study
    from khevo.host.api.trace import Trace as Trace
    from khevo.host.api.watching import watch as watch
    from khevo.host.base.errors import InputError as InputError
    from khevo.host.base.errors import KhevoError as KhevoError
    from khevo.host.controllers.policy import Policy as Policy
    from khevo.host.experiments import Experiment as Experiment
    from khevo.host.link import EPuck as EPuck
    from khevo.host.link import Khepera as Khepera
    from khevo.host.link import Thymio as Thymio
    from khevo.host.link import connect as connect
    from khevo.host.runs.evolution import Generation as Generation
    from khevo.host.tasks import Retest as Retest
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name):
        """Import on first use, so that the command line starts quickly."""
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.host.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]
