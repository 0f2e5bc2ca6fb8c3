"""The host's share of one step (Salomon 3.1 to 3.3), on a cable or in a batch."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ._lanes cimport (
    LANES, Row, affine, at_least, choose, fabsf, most, power_of_two, round_down, scaled, sqrtf,
    within,
)
from ._network cimport think
from ._packed cimport MAX_READINGS, Input, Rules, Shape, Watch
from ._random cimport DITHER_CHANNEL, at_tick, draw, uniform

cdef struct Readings:  # as the robot reports them
    Row speed[2]
    Row sensor[MAX_READINGS]  # the infrared ones first

cdef struct Control:
    Row command[2]
    Row step_fitness
    Row fitness
    Row backing
    int32_t steps[LANES]
    int32_t poor_steps[LANES]
    int32_t running[LANES]
    int32_t braked[LANES]
    uint32_t key_low[LANES]
    uint32_t key_high[LANES]


cdef inline void begin_trial(Control* control, int lane, uint64_t key) noexcept nogil:
    control.fitness.lane[lane] = control.backing.lane[lane] = 0
    control.steps[lane] = control.poor_steps[lane] = control.braked[lane] = 0
    control.running[lane] = 1
    control.key_low[lane] = <uint32_t>key
    control.key_high[lane] = <uint32_t>(key >> 32)


cdef inline void command_wheels(
    Control* control, const Row* drive, const Rules* rules
) noexcept nogil:
    """Dither and round down: rounding toward zero would bias reversing."""
    cdef const Row* left = &drive[0]
    cdef const Row* right = &drive[1]
    cdef float top_speed = rules.top_speed
    cdef uint32_t bits
    cdef int lane
    if not rules.whole_speeds:
        for lane in range(LANES):
            control.command[0].lane[lane] = left.lane[lane] * top_speed
            control.command[1].lane[lane] = right.lane[lane] * top_speed
        return
    for lane in range(LANES):
        bits = at_tick(control.key_low[lane], control.key_high[lane], control.steps[lane])
        bits = draw(bits, DITHER_CHANNEL)
        control.command[0].lane[lane] = within(
            round_down(left.lane[lane] * top_speed + uniform(bits)), top_speed
        )
        control.command[1].lane[lane] = within(
            round_down(right.lane[lane] * top_speed + uniform(bits >> 16)), top_speed
        )


cdef inline void highest_proximity(
    const Readings* readings, const Rules* rules, Row* highest
) noexcept nogil:
    cdef int lane, sensor
    for lane in range(LANES):
        highest.lane[lane] = 0
    for sensor in range(rules.infrared_count):
        for lane in range(LANES):
            highest.lane[lane] = most(highest.lane[lane], readings.sensor[sensor].lane[lane])


cdef inline void add_fitness(
    Control* control, const Readings* readings, const Rules* rules
) noexcept nogil:
    """Salomon's Eq. 3 and 4. It also counts the step, and ends a trial that is over."""
    cdef float per_speed = 1 / <double>rules.top_speed, per_count = -rules.per_full_scale
    cdef float one = 1, stall_fitness = rules.stall_fitness, left, right
    cdef Row gain, nearest
    cdef int lane
    cdef int32_t running, poor_steps, steps = rules.steps, stall_steps = rules.stall_steps

    highest_proximity(readings, rules, &nearest)
    for lane in range(LANES):
        left = readings.speed[0].lane[lane]
        right = readings.speed[1].lane[lane]
        gain.lane[lane] = (
            scaled(left + right, 0.5) * per_speed
            * (one - sqrtf(fabsf(left - right) * per_speed))
            * affine(nearest.lane[lane], per_count, 1)
        )
    for lane in range(LANES):
        running = control.running[lane]
        poor_steps = control.poor_steps[lane] + 1
        poor_steps = poor_steps if gain.lane[lane] < stall_fitness else 0
        control.step_fitness.lane[lane] = gain.lane[lane]
        control.fitness.lane[lane] += choose(running, gain.lane[lane], 0)
        control.steps[lane] += running
        running &= (control.steps[lane] < steps) & (poor_steps < stall_steps)
        control.poor_steps[lane] = poor_steps
        control.running[lane] = running


cdef inline void guard(
    Control* control, const Readings* readings, const Rules* rules
) noexcept nogil:
    """Brake and end the trial where a wall is too near, or would be after this command.

    Robots see little behind them, so it also brakes one that backs far.
    """
    cdef Row forward, danger
    cdef Watch watch
    cdef float slack = rules.guard_slack, most_backing = rules.most_backing, closeness, backing
    cdef int32_t braked
    cdef int lane, sensor

    for lane in range(LANES):
        forward.lane[lane] = scaled(
            control.command[0].lane[lane] + control.command[1].lane[lane], 0.5
        )
        danger.lane[lane] = 0
    for sensor in range(rules.infrared_count):
        watch = rules.watches[sensor]
        for lane in range(LANES):
            closeness = (readings.sensor[sensor].lane[lane] - watch.floor) * watch.per_count
            closeness *= power_of_two(at_least(forward.lane[lane] * watch.growth - slack, 0))
            danger.lane[lane] = most(danger.lane[lane], closeness)
    for lane in range(LANES):
        backing = control.backing.lane[lane] - forward.lane[lane]
        control.backing.lane[lane] = backing = choose(forward.lane[lane] < <float>0, backing, 0)
        braked = (danger.lane[lane] >= <float>1) | (backing > most_backing)
        control.braked[lane] = braked
        control.running[lane] &= not braked
        control.command[0].lane[lane] = choose(braked, 0, control.command[0].lane[lane])
        control.command[1].lane[lane] = choose(braked, 0, control.command[1].lane[lane])


cdef inline void feed_network(
    const Readings* readings, const Rules* rules, Row* values
) noexcept nogil:
    cdef const Row* raw
    cdef Input source
    cdef int lane, number
    for number in range(rules.input_count):
        source = rules.inputs[number]
        raw = &readings.sensor[source.reading]
        for lane in range(LANES):
            values[number].lane[lane] = raw.lane[lane] * source.factor + source.offset


cdef inline void obey(
    Control* control, const Readings* readings, const Rules* rules, const Row* drive
) noexcept nogil:
    """From a controller's outputs, in [-1, 1], to the wheels' commands."""
    cdef int lane, wheel, cue_steps = rules.cue_steps
    command_wheels(control, drive, rules)
    for wheel in range(2 if cue_steps else 0):
        for lane in range(LANES):
            control.command[wheel].lane[lane] = choose(
                control.steps[lane] <= cue_steps, 0, control.command[wheel].lane[lane]
            )
    if rules.guarded:
        guard(control, readings, rules)


cdef inline void control_step(
    Control* control,
    const Readings* readings,
    const Rules* rules,
    const Shape* shape,
    const Row* weights,
    Row* values,
) noexcept nogil:
    """From readings to commands and fitness."""
    cdef Row drive[2]
    feed_network(readings, rules, values)
    think(shape, weights, values, drive)
    add_fitness(control, readings, rules)
    obey(control, readings, rules, drive)
