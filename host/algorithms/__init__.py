"""Ask/tell optimisers over NumPy arrays. None of them knows of robots."""

from typing import Annotated, ClassVar

import numpy as np

from ..base.settings import about
from .archive import Archive
from .base import Algorithm, Fitness, Genomes, Growth, Layout, Measures, Method, State
from .cma_es import CmaSettings
from .es import EsSettings
from .frevo import CellularEaSettings, RandomSettings, SimpleEaSettings
from .ga import GaSettings
from .growing_es import GrowingEsSettings
from .map_elites import MapElitesSettings
from .openai_es import OpenAiEsSettings
from .shortlist import ShortlistSettings


class ExternalSettings(Method, frozen=True, tag="external"):
    """Stands in a run file for an algorithm that a program passed to `khevo.evolve`."""

    OFFERED: ClassVar[bool] = False

    label: Annotated[str, about("the algorithm's name")] = ""

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        raise ValueError(
            f"the algorithm {self.label!r} is not built in; pass it from Python, as "
            "khevo.evolve(..., algorithm=...) or khevo.resume(..., algorithm=...)"
        )


AlgorithmSettings = (
    EsSettings
    | GaSettings
    | SimpleEaSettings
    | CellularEaSettings
    | RandomSettings
    | CmaSettings
    | OpenAiEsSettings
    | MapElitesSettings
    | GrowingEsSettings
    | ShortlistSettings
    | ExternalSettings
)

__all__ = [
    "Algorithm",
    "AlgorithmSettings",
    "Archive",
    "CellularEaSettings",
    "EsSettings",
    "ExternalSettings",
    "Fitness",
    "Genomes",
    "GrowingEsSettings",
    "Growth",
    "Layout",
    "MapElitesSettings",
    "Measures",
    "State",
]
