"""A genome is what an algorithm varies, and weights are what the network uses.

Both are rows of numbers, and may be equally long, so the weights that khevo hands out say so.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...fastcore import Network
from ..base.errors import InputError
from ..controllers import Controller


class Weights(np.ndarray[tuple[Any, ...], np.dtype[np.float32]]):
    """An array like any other, which a `Simulator` knows from a genome."""

    __array_priority__ = 1.0  # so that stacking keeps the kind
    network: Network | None = None

    @classmethod
    def of(cls, numbers: ArrayLike, network: Network) -> Self:
        weights = np.array(numbers, np.float32).view(cls)
        weights.network = network
        return weights

    def __array_finalize__(self, source: Any) -> None:
        self.network = getattr(source, "network", None)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """A sum or a maximum is a plain number."""
        return array[()] if array.ndim == 0 else super().__array_wrap__(array, context)


def weights_of(numbers: ArrayLike, controller: Controller, dimensions: int) -> Any:
    """Of one genome or of rows of them, any of which may already be weights."""
    try:
        array = np.asarray(numbers).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"genomes must be an array of real numbers: {error}") from None
    network, genes = controller.network, controller.layout.size
    rows = numbers if dimensions == 2 and isinstance(numbers, list | tuple) else [numbers]
    marked = [row for row in rows if isinstance(row, Weights)]
    if any(row.network not in (None, network) for row in marked):
        raise InputError(
            "these weights are of another network; khevo.Simulator(run) has the run's own"
        )
    # One row that no genome could be, such as weights that were saved as a list.
    by_length = dimensions == 1 and array.shape == (network.weight_count,) != (genes,)
    size = network.weight_count if marked or by_length else genes
    if array.ndim != dimensions or array.shape[-1] != size:
        shape = f"({size},)" if dimensions == 1 else f"(candidates, {size})"
        raise InputError(f"expected an array of shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError("genes must be finite numbers")
    if not (marked or by_length):
        return controller.express(array)
    if 0 < len(marked) < len(rows) and size == genes:
        for number, row in enumerate(rows):
            if not isinstance(row, Weights):
                array[number] = controller.express(array[number])
    try:
        return network.checked_weights(np.atleast_2d(array)).reshape(array.shape)
    except ValueError as error:
        raise InputError(str(error)) from None
