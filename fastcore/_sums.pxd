"""Further sums over a trial's readings and commands. A cable gives all that they need."""

from ._control cimport Control, Readings, highest_proximity
from ._lanes cimport LANES, Row, affine, at_least, choose, fabsf, least, scaled, sqrtf
from ._packed cimport Rules

cdef struct Sums:
    double effort[LANES]  # of the squared commands; in double precision n steps add as n x one
    Row line  # V (1 - sqrt(dv / 2)) d, for the darkest floor reading d from 0 to 1
    Row roaming  # V (1 - i) while not charging, after Floreano and Mondada (1996)


cdef inline void begin_sums(Sums* sums, int lane) noexcept nogil:
    sums.effort[lane] = sums.line.lane[lane] = sums.roaming.lane[lane] = 0


cdef inline float step_effort(const Control* control, int lane) noexcept nogil:
    cdef float left = control.command[0].lane[lane], right = control.command[1].lane[lane]
    return left * left + right * right


cdef inline void add_sums(
    Sums* sums, const Control* control, const Readings* readings, const Rules* rules
) noexcept nogil:
    cdef float per_speed = 1 / <double>rules.top_speed, one = 1, left, right
    cdef float per_white = -rules.per_white, per_count = -rules.per_full_scale
    cdef Row speed, extreme
    cdef int lane, sensor

    for lane in range(LANES):
        sums.effort[lane] += step_effort(control, lane)
        speed.lane[lane] = per_speed * scaled(
            readings.speed[0].lane[lane] + readings.speed[1].lane[lane], 0.5
        )

    if rules.floor_count:
        extreme = readings.sensor[rules.first_floor]
        for sensor in range(rules.first_floor + 1, rules.first_floor + rules.floor_count):
            for lane in range(LANES):
                extreme.lane[lane] = least(extreme.lane[lane], readings.sensor[sensor].lane[lane])
        for lane in range(LANES):
            left, right = readings.speed[0].lane[lane], readings.speed[1].lane[lane]
            sums.line.lane[lane] += (
                speed.lane[lane]
                * at_least(one - sqrtf(scaled(fabsf(left - right), 0.5) * per_speed), 0)
                * at_least(affine(extreme.lane[lane], per_white, 1), 0)
            )

    if rules.battery_reading >= 0:
        highest_proximity(readings, rules, &extreme)
        for lane in range(LANES):
            sums.roaming.lane[lane] += choose(
                readings.sensor[rules.battery_reading].lane[lane] < one,
                speed.lane[lane] * affine(extreme.lane[lane], per_count, 1),
                0,
            )
