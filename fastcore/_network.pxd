"""Controller evaluation.

`values` has a row for each input, hidden unit and output, in that order. `weights` has, for
each hidden unit and then each output, its bias and then its incoming weights.
"""

from ._lanes cimport LANES, Row, affine, scaled, sigmoid, within

cdef enum:  # Wiring in network.py
    SHORTCUT = 0
    LAYERED = 1
    RECURRENT = 2
    LEAKY = 3

cdef struct Shape:
    int wiring
    int inputs
    int hidden
    int sweeps
    int weight_count


cdef inline int value_rows(const Shape* shape) noexcept nogil:
    """Rows that `values` needs: a recurrent sweep builds its new state after the old."""
    return shape.inputs + 2 * (shape.hidden + 2)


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


cdef inline const Row* sigmoid_layer(
    const Row* weights, const Row* sources, int source_count, Row* units, int unit_count
) noexcept nogil:
    cdef Row total
    cdef int lane, unit
    for unit in range(unit_count):
        weights = weigh(weights, sources, source_count, &total)
        for lane in range(LANES):
            units[unit].lane[lane] = sigmoid(total.lane[lane])
    return weights


cdef inline void leak(const Row* old, Row* new, int unit) noexcept nogil:
    """Go only part of the way to the new value, as `Network.leak_shares` says."""
    cdef float share = 1.0 / (4 << 2 * (unit % 3))
    cdef Row before = old[0]
    cdef int lane
    for lane in range(LANES):
        new.lane[lane] = before.lane[lane] + share * (new.lane[lane] - before.lane[lane])


cdef inline void think(
    const Shape* shape, const Row* weights, Row* values, Row* drive
) noexcept nogil:
    """One control step, from the inputs in `values` to both wheels' `drive` in [-1, 1]."""
    cdef int inputs = shape.inputs, hidden = shape.hidden, units = shape.hidden + 2
    cdef int lane, unit, wheel, _sweep
    cdef Row* outputs = values + inputs + hidden
    cdef Row total
    if shape.wiring == SHORTCUT:  # with no hidden units, Salomon's Eq. 1 and 2
        for unit in range(hidden):
            weights = weigh(weights, values, inputs, &total)
            for lane in range(LANES):  # tanh
                values[inputs + unit].lane[lane] = affine(
                    sigmoid(scaled(total.lane[lane], 2)), 2, -1
                )
        for wheel in range(2):
            weights = weigh(weights, values, inputs + hidden, &total)
            for lane in range(LANES):
                drive[wheel].lane[lane] = within(total.lane[lane], 1)
        return
    if shape.wiring == LAYERED:  # Zhevzhyk and Elmenreich's Eq. 5 and 6
        weights = sigmoid_layer(weights, values, inputs, values + inputs, hidden)
        sigmoid_layer(weights, values + inputs, hidden, outputs, 2)
    else:
        for _sweep in range(shape.sweeps):
            sigmoid_layer(weights, values, inputs + units, outputs + 2, units)
            for unit in range(hidden if shape.wiring == LEAKY else 0):
                leak(values + inputs + unit, outputs + 2 + unit, unit)
            for unit in range(units):
                values[inputs + unit] = outputs[2 + unit]
    for wheel in range(2):
        for lane in range(LANES):
            drive[wheel].lane[lane] = affine(outputs[wheel].lane[lane], 2, -1)


cdef inline void load_network(
    const Shape* shape, const float* source, Row* weights, Row* values, int lane
) noexcept nogil:
    """Put one controller in a lane, with no memory of the last."""
    cdef int row
    for row in range(shape.weight_count):
        weights[row].lane[lane] = source[row]
    for row in range(shape.inputs + shape.hidden + 2):
        values[row].lane[lane] = 0
