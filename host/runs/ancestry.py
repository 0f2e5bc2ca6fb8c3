"""Load experiments. They may start from another run's champion, so that happens in this layer."""

from collections.abc import Iterable

from ..experiments import Experiment, Overlay, file_overlays, resolve
from .champions import ancestor_in


def load_experiment(reference: str, overrides: Iterable[Overlay] = ()) -> Experiment:
    """A built-in name or a TOML file, with changes."""
    return resolve([*file_overlays(reference), *overrides], ancestor_in)
