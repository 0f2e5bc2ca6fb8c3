import numpy as np
from numpy.typing import NDArray

def nearest_points(
    surfaces: NDArray[np.float64], points: NDArray[np.float64]
) -> NDArray[np.float64]:
    """On the centre line of one surface, or of n for points that are (..., n, 2)."""

def distance_mm(surfaces: NDArray[np.float64], x_mm: float, y_mm: float) -> float:
    """From a point to the nearest of the rows of `Arena.surfaces`."""
