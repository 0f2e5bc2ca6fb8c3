"""Champions as programs get them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..base.errors import InputError
from ..base.files import write_new
from ..runs import champions
from .arguments import Reference, as_path
from .policies import require_policy
from .weights import Weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Champion(champions.Champion):
    """One controller, with its experiment. `score`, `replay` and `export` take it."""

    @classmethod
    def of(cls, champion: champions.Champion) -> Self:
        weights = Weights.of(champion.weights, champion.network)
        return replace(cls(**vars(champion)), weights=weights)

    def save(self, path: Reference) -> Path:
        """As a controller file, whose name ends in .json."""
        if (file := as_path(path)).suffix.lower() != ".json":
            raise InputError(f"{file}: a controller file's name must end in .json")
        write_new(file, self.to_json())
        return file

    def plot_trail(self, ax: "Axes | None" = None, *, trial: int = 1) -> "Axes":
        """Its path in one of the re-test's trials."""
        from ..report.plots import plot_trail

        require_policy(self.experiment)
        return plot_trail(self, ax, trial=trial)

    def plot_weights(self, ax: "Axes | None" = None) -> "Axes":
        """A row for each neuron."""
        from ..report.plots import plot_weights

        return plot_weights(self, ax)

    def __repr__(self) -> str:
        from ..ui.notebook import champion_text

        return champion_text(self)

    def _repr_html_(self) -> str:
        from ..ui.notebook import champion_html

        return champion_html(self)
