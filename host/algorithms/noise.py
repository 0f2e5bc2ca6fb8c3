"""Gaussian noise for algorithms that draw so much that it would cost more than their trials."""

from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from ...fastcore import add_levels
from .base import Genomes

LEVELS = 2**16  # the outermost lie 4.3 deviations from the mean
DRAWS_AT_ONCE = 2**14  # small enough that the temporary arrays stay in the cache


@cache
def _quantiles() -> NDArray[np.float32]:
    """Equally likely values. Rounding them to float32 hides how the C library rounds logarithms."""
    shares = ((np.arange(LEVELS // 2) + 0.5) / LEVELS).tolist()
    lower = np.array(list(map(NormalDist().inv_cdf, shares)), np.float32)
    return np.concatenate([lower, -lower[::-1]])


def add_noise(rng: np.random.Generator, genomes: Genomes, deviation: float) -> None:
    """Change every gene in place. Each draw is 16 random bits, looked up among the quantiles."""
    rows_at_once = max(1, DRAWS_AT_ONCE // genomes.shape[1])
    for first in range(0, len(genomes), rows_at_once):
        rows = genomes[first : first + rows_at_once]
        draws = rng.bit_generator.random_raw(-(-rows.size // 4)).view(np.uint16)
        add_levels(rows, draws, _quantiles(), deviation)
