"""What is built in, and experiment files to start from."""

from ..base.files import read_toml
from ..experiments import ARENAS, EXPERIMENTS, PROFILES
from ..experiments import template as templates
from .arguments import Changes
from .opening import Source, experiment_with


def template(experiment: Source = "corridor", changes: Changes = None) -> str:
    """The text of an experiment file, with every key and a comment on each."""
    return templates.template(experiment_with(experiment, changes))


def built_in() -> dict[str, dict[str, str]]:
    """The experiments, studies, arenas and robot profiles, each by name with its description."""
    from ..studies import STUDIES

    kinds = {
        "experiments": EXPERIMENTS,
        "studies": STUDIES,
        "arenas": ARENAS,
        "robot profiles": PROFILES,
    }
    return {
        kind: {
            name: read_toml(catalogue.folder / f"{name}.toml").get("description", "")
            for name in catalogue.names()
        }
        for kind, catalogue in kinds.items()
    }
