import numpy as np
from numpy.typing import NDArray

_Rows = NDArray[np.float64]

def recombine(parents: _Rows, couples: NDArray[np.intp], mixing: _Rows, draws: _Rows) -> None:
    """Turn `draws`, which are uniform and (children, genes), into the children.

    `couples` is (2, children): rows of `parents`. So is `mixing`: the second parent's share of
    each gene, and the chance that it gives the whole gene.
    """

def mutate(genomes: _Rows, step_sizes: _Rows, noise: _Rows) -> None:
    """Turn `noise` into genomes + step_sizes x noise. A row has one step size, or one a gene."""

def express(
    genomes: _Rows, gene_of_weight: NDArray[np.intp], limit: float, weights: NDArray[np.float32]
) -> None:
    """Give each weight its gene, clipped to +-limit."""

def add_levels(
    genomes: _Rows, draws: NDArray[np.uint16], levels: NDArray[np.float32], factor: float
) -> None:
    """Add to each gene, times `factor`, the one of 65,536 levels that its draw picks."""
