"""A controller's weights as 32-bit whole numbers, scaled so that no sum can overflow."""

from typing import NamedTuple

import numpy as np

from ..base.errors import InputError
from .blueprint import Blueprint

ONE = 1 << 15  # of a unit's value
WEIGHT_BITS = range(16, 11, -1)  # after the point; with fewer, rounding could cost a speed unit
LARGEST_SUM = 2**30 - 2**10  # half the range of a long, since tanh doubles its argument
STAND_IN_SCALE = 1023  # readings that are not whole are given in such parts of their largest


class FixedPoint(NamedTuple):
    weight_bits: int
    neurons: list[list[int]]
    reading_factors: list[int]  # powers of two, so that readings enter without rounding


def whole_numbers(plan: Blueprint) -> FixedPoint:
    """What is left of the inputs' scaling is folded into the weights."""
    divisors, offsets = np.array(plan.inputs, np.float64).T
    largest_readings = np.array(plan.largest_readings, np.float64)
    if not plan.terminals.whole_readings:
        divisors *= STAND_IN_SCALE / largest_readings
        largest_readings.fill(STAND_IN_SCALE)
    factors = 2 ** np.floor(np.log2(ONE / largest_readings)).clip(0)

    network = plan.champion.network
    neurons = [neuron.astype(np.float64) for neuron in plan.champion.neurons]
    largest_values = np.concatenate([largest_readings * factors / ONE, np.ones(len(neurons))])
    largest_sum = 0.0
    for layer in plan.layers[: len(network.layers)]:
        for unit in layer.units:
            neuron = neurons[unit - network.inputs]
            if layer.sources.start == 0:
                from_inputs = neuron[1 : 1 + network.inputs]
                neuron[0] += from_inputs @ offsets
                from_inputs *= ONE / factors / divisors
            total = abs(neuron[0]) + np.abs(neuron[1:]) @ largest_values[layer.sources].clip(1)
            largest_sum = max(largest_sum, total)
            if layer.activation == "relu":
                largest_values[unit] = total
                _check_fit("a ReLU unit can reach", total, LARGEST_SUM / ONE)
    _check_fit("a neuron's weighted sum can reach", largest_sum, LARGEST_SUM / 2 ** WEIGHT_BITS[-1])
    _check_fit("the top speed is", plan.terminals.top_speed, ONE)
    bits = next(bits for bits in WEIGHT_BITS if largest_sum * 2**bits < LARGEST_SUM)
    whole = [[round(weight * 2**bits) for weight in neuron.tolist()] for neuron in neurons]
    return FixedPoint(bits, whole, [int(factor) for factor in factors])


def _check_fit(what: str, size: float, limit: float) -> None:
    if size >= limit:
        raise InputError(f"{what} {size:.3g}, and fixed point holds {limit:,.0f}; use --format c")
