"""CMA-ES from the cma package, with its state saved as arrays."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from operator import attrgetter
from types import ModuleType
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..base.settings import MAX_POPULATION, about
from .base import Algorithm, Fitness, Genomes, Layout, Method, State

# What the package's next ask and tell depend on. The contract test holds this list to account.
INTERNALS = (
    *("mean", "sigma", "pc", "countiter", "countevals", "pc2"),
    *("sigma_vec.scaling", "sigma_vec.is_identity"),
    *("adapt_sigma.ps", "adapt_sigma._ps_updated_iteration"),
    *("sm.C", "sm.B", "sm.D", "sm.count_tell", "sm.last_update"),
)


class CmaSettings(Method, frozen=True, tag="cma"):
    population: Annotated[int, about("unset, 4 + 3 ln(genes)", ge=4, le=MAX_POPULATION)] | None = (
        None
    )
    step_size: Annotated[float, about("the first mutations' deviation", gt=0, le=1e3)] = 0.5
    min_step_size: Annotated[float, about("keeps a noisy search from freezing", gt=0, le=1)] = 1e-9
    mirrored: Annotated[bool, about("sample in opposite pairs")] = False
    bias_share: Annotated[
        float, about("the biases' step sizes, as a share of the weights'", ge=1e-6, le=1)
    ] = 1.0

    def objections(self) -> Iterator[str]:
        if self.step_size < self.min_step_size:
            yield from self._unused(f"below min_step_size = {self.min_step_size:g}", "step_size")

    def build(self, layout: Layout, rng: np.random.Generator) -> Algorithm:
        return CmaEs(self, layout, rng)


_needless_imports: set[str] = set()


def import_quickly() -> None:
    """Have cma, if it comes to be needed, imported without pyplot and scipy.stats.

    That saves over a second but breaks its plots, so it is only for processes that are khevo's own.
    """
    _needless_imports.update(("matplotlib", "scipy"))


@cache
def _cma() -> ModuleType:
    hidden = _needless_imports - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings(action="ignore"):
            import cma
    finally:
        for name in hidden:
            sys.modules.pop(name, None)
    module: ModuleType = cma
    return module


class CmaEs(Algorithm):
    def __init__(self, settings: CmaSettings, layout: Layout, rng: np.random.Generator) -> None:
        super().__init__(layout, rng)
        self._mirrored = settings.mirrored
        options = {
            "seed": np.nan,  # leaves NumPy's global generator alone
            "randn": self._normal,
            "verbose": -9,
            "CMA_mirrors": 0,  # its own mirroring keeps state that is not listed above
            "AdaptSigma": _cma().sigma_adaptation.CMAAdaptSigmaCSA,
            "conditioncov_alleviate": False,
            "minstd": settings.min_step_size,
            "maxstd": 1e3,
        }
        if settings.population is not None:
            options["popsize"] = settings.population
        centre = (layout.low + layout.high) / 2
        if layout.rotation is not None:
            centre = centre @ layout.rotation
        mean = centre if layout.start is None else layout.start
        self._scales = None
        if settings.bias_share != 1 and layout.is_bias is not None:
            self._scales = np.where(layout.is_bias, settings.bias_share, 1)
        mean = self._rescaled(mean, np.divide)
        self._strategy = _cma().CMAEvolutionStrategy(mean, settings.step_size, options)
        self._internals = self._read_internals()

    def _rescaled(self, points: Genomes, how: np.ufunc = np.multiply) -> Genomes:
        """In the space that the package searches all steps are alike. Outside, biases shrink."""
        if self._scales is None:
            return points
        rotation = self.layout.rotation
        scaled: Genomes = how(points if rotation is None else points @ rotation.T, self._scales)
        return scaled if rotation is None else scaled @ rotation

    def _normal(self, count: int, genes: int) -> Genomes:
        draws = self.rng.standard_normal((count, genes))
        if self._mirrored:
            draws[1::2] = -draws[:-1:2]
        return draws

    def ask(self) -> Genomes:
        with warnings.catch_warnings(action="ignore"):
            self._asked = self._strategy.ask()
        return self._rescaled(np.array(self._asked))

    def tell(self, genomes: Genomes, fitness: Fitness) -> None:
        super().tell(genomes, fitness)
        with warnings.catch_warnings(action="ignore"):  # of flat fitness, which is normal early on
            self._strategy.tell(self._asked, (-fitness).tolist())
        self._internals = self._read_internals()  # now, because the package's ask changes them

    def _read_internals(self) -> State:
        return {name: np.array(attrgetter(name)(self._strategy)) for name in INTERNALS}

    @property
    def champion(self) -> Genomes:
        return self._rescaled(self._internals["mean"])

    @property
    def step_size(self) -> float:
        return float(np.mean(self._strategy.stds))

    def state(self) -> State:
        return super().state() | self._internals

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        first = self.ask()  # the package finishes setting itself up in its first generation
        self.tell(first, np.arange(len(first), dtype=np.float64))
        super().restore(state)
        for name in INTERNALS:
            path, _, attribute = f"_strategy.{name}".rpartition(".")
            owner, value = attrgetter(path)(self), state[name]
            is_array = value.ndim or isinstance(getattr(owner, attribute), np.ndarray)
            # BLAS rounds by the memory order, so the copy keeps it.
            setattr(owner, attribute, value.copy("K") if is_array else value.item())
        self._internals = self._read_internals()
