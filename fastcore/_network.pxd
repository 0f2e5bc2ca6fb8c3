"""Controller evaluation.

`values` has a row for each input, hidden unit and output, in that order. `weights` has, for
each hidden unit and then each output, its bias and then its incoming weights.
"""

from ._lanes cimport LANES, VECTOR_LANES, Row, affine, at_least, scaled, sigmoid, within
from ._packed cimport RELU, SIGMOID, TANH, Layer, Shape


cdef inline int value_rows(const Shape* shape) noexcept nogil:
    """Rows that `values` needs: a recurrent sweep builds its new state beside the old."""
    return 2 * (shape.inputs + shape.hidden + 2)


cdef inline const Row* weigh(
    const Row* weights, const Row* sources, int count, Row* total
) noexcept nogil:
    """One neuron's bias plus weighted sum. Returns the next neuron's weights."""
    cdef int lane, source
    for lane in range(LANES):
        total.lane[lane] = weights[0].lane[lane] + weights[1].lane[lane] * sources[0].lane[lane]
    for source in range(1, count):
        for lane in range(LANES):
            total.lane[lane] += weights[source + 1].lane[lane] * sources[source].lane[lane]
    return weights + count + 1


cdef inline const Row* weigh_four(
    const Row* weights, const Row* sources, int count, Row* totals
) noexcept nogil:
    """The same sums for four neurons. Each must wait for its last addition, so they take turns."""
    cdef Row first = weights[0], second = weights[count + 1]
    cdef Row third = weights[2 * (count + 1)], fourth = weights[3 * (count + 1)]
    cdef float value
    cdef int lane, source
    for source in range(count):
        weights += 1
        for lane in range(LANES):
            value = sources[source].lane[lane]
            first.lane[lane] += weights[0].lane[lane] * value
            second.lane[lane] += weights[count + 1].lane[lane] * value
            third.lane[lane] += weights[2 * (count + 1)].lane[lane] * value
            fourth.lane[lane] += weights[3 * (count + 1)].lane[lane] * value
    totals[0], totals[1], totals[2], totals[3] = first, second, third, fourth
    return weights + 3 * (count + 1) + 1


cdef inline void activate(const Row* total, int how, Row* unit) noexcept nogil:
    cdef int lane
    if how == SIGMOID:
        for lane in range(LANES):
            unit.lane[lane] = sigmoid(total.lane[lane])
    elif how == TANH:
        for lane in range(LANES):
            unit.lane[lane] = affine(sigmoid(scaled(total.lane[lane], 2)), 2, -1)
    elif how == RELU:
        for lane in range(LANES):
            unit.lane[lane] = at_least(total.lane[lane], 0)
    else:
        for lane in range(LANES):
            unit.lane[lane] = within(total.lane[lane], 1)


cdef inline const Row* update_layer(
    const Layer* layer, const Row* weights, const Row* values, Row* units
) noexcept nogil:
    """Returns the next layer's weights."""
    cdef Row totals[4]
    cdef Row total
    cdef int unit = 0, each, count = layer.units, sources = layer.sources, how = layer.activation
    values += layer.first_source
    # A wider row is many vectors, which overlap of themselves.
    while LANES <= 2 * VECTOR_LANES and unit + 4 <= count:
        weights = weigh_four(weights, values, sources, totals)
        for each in range(4):
            activate(&totals[each], how, &units[unit + each])
        unit += 4
    for each in range(unit, count):
        weights = weigh(weights, values, sources, &total)
        activate(&total, how, &units[each])
    return weights


cdef inline void leak(const Row* old, Row* new, int unit) noexcept nogil:
    """Go only part of the way to the new value, as `Network.leak_shares` says."""
    cdef float share = 1.0 / (4 << 2 * (unit % 3))
    cdef Row before = old[0]
    cdef int lane
    for lane in range(LANES):
        new.lane[lane] = before.lane[lane] + share * (new.lane[lane] - before.lane[lane])


cdef inline void sweep(const Shape* shape, const Row* weights, Row* values) noexcept nogil:
    """Update a recurrent layer. The two halves of `values` take turns to hold its state."""
    cdef const Layer* layer = &shape.layers[0]
    cdef Row* old = values
    cdef Row* new = values + shape.inputs + shape.hidden + 2
    cdef int row, unit, _sweep, first = layer.first_unit
    for row in range(first if shape.sweeps > 1 else 0):
        new[row] = old[row]
    for _sweep in range(shape.sweeps):
        update_layer(layer, weights, old, new + first)
        for unit in range(shape.leaky_units):
            leak(old + first + unit, new + first + unit, unit)
        old, new = new, old
    for row in range(first, first + layer.units if old != values else 0):
        values[row] = old[row]


cdef inline void think(
    const Shape* shape, const Row* weights, Row* values, Row* drive
) noexcept nogil:
    """One control step, from the inputs in `values` to both wheels' `drive` in [-1, 1]."""
    cdef const Layer* layer = &shape.layers[0]
    cdef const Row* remaining = weights
    cdef Row* outputs = values + shape.inputs + shape.hidden
    cdef int lane, wheel, number

    if layer.first_source + layer.sources > layer.first_unit:  # it sees itself, and is the only one
        sweep(shape, weights, values)
    else:
        for number in range(shape.layer_count):
            layer = &shape.layers[number]
            remaining = update_layer(layer, remaining, values, values + layer.first_unit)

    if layer.activation == SIGMOID:
        for wheel in range(2):
            for lane in range(LANES):
                drive[wheel].lane[lane] = affine(outputs[wheel].lane[lane], 2, -1)
    else:
        drive[0], drive[1] = outputs[0], outputs[1]


cdef inline void load_network(
    const Shape* shape, const float* source, Row* weights, Row* values, int lane
) noexcept nogil:
    """Put one controller in a lane, with no memory of the last."""
    cdef int row
    for row in range(shape.weight_count):
        weights[row].lane[lane] = source[row]
    for row in range(shape.inputs + shape.hidden + 2):
        values[row].lane[lane] = 0
