"""Measures of a group of bodies, from where they stand."""

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating]
PAIRS_AT_ONCE = 4_000_000


def dispersion(x_mm: Reals, y_mm: Reals, radius_mm: float) -> Reals:
    """Gauci et al.'s u: squared distances from the centroid, in squared diameters.

    Arrays are (bodies, trials), here and below.
    """
    return np.asarray((x_mm.var(axis=0) + y_mm.var(axis=0)) * len(x_mm) / (2 * radius_mm) ** 2)


def largest_cluster(x_mm: Reals, y_mm: Reals, radius_mm: float) -> Reals:
    """Its share of the bodies. Two are linked if a third could not fit between them."""
    count, shares = len(x_mm), []
    size = max(PAIRS_AT_ONCE // count**2, 1)
    for first in range(0, x_mm.shape[1], size):
        x, y = x_mm[:, first : first + size].T, y_mm[:, first : first + size].T
        linked = np.hypot(x[:, None] - x[..., None], y[:, None] - y[..., None]) < 4 * radius_mm
        labels = np.broadcast_to(np.arange(count), x.shape)
        while True:  # each takes the lowest label among its links, and then that one's label
            lowest = np.where(linked, labels[:, None], count).min(axis=2)
            lowest = np.take_along_axis(lowest, lowest, axis=1)
            if np.array_equal(lowest, labels):
                break
            labels = lowest
        apart = labels + count * np.arange(len(x))[:, None]  # so that each trial counts its own
        sizes = np.bincount(apart.ravel(), minlength=apart.size).reshape(x.shape)
        shares.append(sizes.max(axis=1) / count)
    return np.concatenate(shares)
