"""The host's share of one Khepera step (Salomon 3.1 to 3.3), on a cable or in a batch."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ._lanes cimport (
    LANES, Row, affine, choose, fabsf, most, round_down, scaled, sqrtf, within,
)
from ._network cimport Shape, think
from ._random cimport DITHER_CHANNEL, at_tick, draw, uniform

cdef enum:
    SENSORS = 8

cdef struct Readings:  # whole numbers, as the robot reports them
    Row proximity[SENSORS]
    Row ambient[SENSORS]
    Row speed[2]

cdef struct Rules:
    int steps
    int stall_steps  # this many poor steps in a row end a trial
    float stall_fitness  # a step is poor below this
    float top_speed
    bint ambient_inputs

cdef struct Control:
    Row command[2]
    Row step_fitness
    Row fitness
    int32_t steps[LANES]
    int32_t poor_steps[LANES]
    int32_t running[LANES]
    uint32_t key_low[LANES]
    uint32_t key_high[LANES]


cdef inline void begin_trial(Control* control, int lane, uint64_t key) noexcept nogil:
    control.fitness.lane[lane] = 0
    control.steps[lane] = 0
    control.poor_steps[lane] = 0
    control.running[lane] = 1
    control.key_low[lane] = <uint32_t>key
    control.key_high[lane] = <uint32_t>(key >> 32)


cdef inline void command_wheels(Control* control, const Row* drive, float top_speed) noexcept nogil:
    """Dither and round down: rounding toward zero would bias reversing."""
    cdef Row left = drive[0], right = drive[1]
    cdef uint32_t bits
    cdef int lane
    for lane in range(LANES):
        bits = at_tick(control.key_low[lane], control.key_high[lane], control.steps[lane])
        bits = draw(bits, DITHER_CHANNEL)
        control.command[0].lane[lane] = within(
            round_down(left.lane[lane] * top_speed + uniform(bits)), top_speed
        )
        control.command[1].lane[lane] = within(
            round_down(right.lane[lane] * top_speed + uniform(bits >> 16)), top_speed
        )


cdef inline bint add_fitness(
    Control* control, const Readings* readings, Rules rules
) noexcept nogil:
    """Eq. 3 and 4. Returns whether any lane's trial goes on."""
    cdef float per_speed = 1 / <double>rules.top_speed, one = 1, left, right
    cdef Row gain, nearest = readings.proximity[0]
    cdef int lane, sensor
    cdef int32_t running, poor_steps, any_running = 0
    for sensor in range(1, SENSORS):
        for lane in range(LANES):
            nearest.lane[lane] = most(nearest.lane[lane], readings.proximity[sensor].lane[lane])
    for lane in range(LANES):
        left = readings.speed[0].lane[lane]
        right = readings.speed[1].lane[lane]
        gain.lane[lane] = (
            scaled(left + right, 0.5) * per_speed
            * (one - sqrtf(fabsf(left - right) * per_speed))
            * affine(nearest.lane[lane], -1.0 / 1023, 1)
        )
    for lane in range(LANES):
        running = control.running[lane]
        poor_steps = control.poor_steps[lane] + 1
        poor_steps = poor_steps if gain.lane[lane] < rules.stall_fitness else 0
        control.step_fitness.lane[lane] = gain.lane[lane]
        control.fitness.lane[lane] += choose(running, gain.lane[lane], 0)
        control.steps[lane] += running
        running &= (control.steps[lane] < rules.steps) & (poor_steps < rules.stall_steps)
        control.poor_steps[lane] = poor_steps
        control.running[lane] = running
        any_running |= running
    return any_running


cdef inline void normalise(
    const Row* readings, Row* inputs, float factor, float offset
) noexcept nogil:
    cdef Row raw
    cdef int lane, sensor
    for sensor in range(SENSORS):
        raw = readings[sensor]
        for lane in range(LANES):
            inputs[sensor].lane[lane] = raw.lane[lane] * factor + offset


cdef inline void feed_network(const Readings* readings, bint ambient, Row* values) noexcept nogil:
    normalise(readings.proximity, values, 1.0 / 1023, 0)
    if ambient:  # as brightness: 0 in the dark, where the sensors read about 500
        normalise(readings.ambient, values + <int>SENSORS, -1.0 / 500, 1)


cdef inline bint control_step(
    Control* control,
    const Readings* readings,
    const Rules* rules,
    const Shape* shape,
    const Row* weights,
    Row* values,
) noexcept nogil:
    """From readings to commands and fitness. Returns whether any lane's trial goes on."""
    cdef Row drive[2]
    feed_network(readings, rules.ambient_inputs, values)
    think(shape, weights, values, drive)
    cdef bint running = add_fitness(control, readings, rules[0])
    command_wheels(control, drive, rules.top_speed)
    return running
