"""Champions as programs get them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..base.errors import InputError
from ..base.files import write_new
from ..runs import champions
from .arguments import Reference, as_path
from .weights import Weights


@dataclass(frozen=True, eq=False)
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
