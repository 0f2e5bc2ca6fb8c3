"""What a robot reads: proximity, ambient light and wheel speeds, with their noise.

Proximity is the strongest of S exp(-k (g - g0)) cos(phi)^p over the surfaces in range, where S is
the full scale, g the gap to a surface's nearest point and phi its angle off the sensor's axis.
A surface whose nearest point lies behind another gives nothing.
"""

from libc.stdint cimport uint32_t

from ..fastcore._control cimport Readings
from ..fastcore._lanes cimport (
    LANES, Row, affine, at_least, at_most, choose, from_zero_to, most, power_of_two, raw_log2,
    round_down, scaled, sqrtf,
)
from ..fastcore._packed cimport MAX_INFRARED
from ..fastcore._random cimport (
    AMBIENT_CHANNEL, ENCODER_CHANNEL, FURTHER_EIGHT, PROXIMITY_CHANNEL, draw, triangular, uniform,
)
from ._body cimport Body, Nearby, Neighbour, Sighting, Spot
from ._world cimport Model, Sensor

cdef enum:
    UNSEEN_MM = 100000

cdef struct Moments:  # where each lane's noise stream stands
    uint32_t lane[LANES]


cdef inline void hide_behind(
    const Neighbour* seen, const Neighbour* screen, float radius_mm, Row* gap_mm
) noexcept nogil:
    """Mark the lanes in which `screen` cuts the line of sight to `seen`."""
    cdef float margin_mm = 0.05  # so that walls that share an end do not hide each other there
    cdef float ray_x, ray_y, x, y, first_side, second_side, depth, crossing, sight_mm, girth_mm
    cdef bint by_wall, by_cylinder
    cdef int lane
    for lane in range(LANES):
        ray_x, ray_y = seen.toward_x.lane[lane], seen.toward_y.lane[lane]
        sight_mm = seen.gap_mm.lane[lane] + radius_mm - margin_mm
        x, y = screen.start_x.lane[lane], screen.start_y.lane[lane]
        girth_mm = screen.clearance.lane[lane] - radius_mm
        first_side = ray_x * y - ray_y * x
        second_side = first_side + (
            ray_x * screen.along_y.lane[lane] - ray_y * screen.along_x.lane[lane]
        )
        depth = ray_x * x + ray_y * y
        crossing = depth + first_side / (first_side - second_side) * (
            ray_x * screen.along_x.lane[lane] + ray_y * screen.along_y.lane[lane]
        )
        by_wall = (
            (first_side * second_side <= <float>0) & (crossing > <float>0) & (crossing < sight_mm)
        )
        girth_mm = girth_mm * girth_mm - first_side * first_side
        crossing = depth - sqrtf(at_least(girth_mm, 0))
        by_cylinder = (girth_mm > <float>0) & (depth > <float>0) & (crossing < sight_mm)
        gap_mm.lane[lane] = choose(by_wall | by_cylinder, UNSEEN_MM, gap_mm.lane[lane])


cdef inline void take_sightings(
    const Model* model, const Body* body, Nearby* nearby
) noexcept nogil:
    """Each surface as the robot faces it, and unseen if it is out of range or hidden."""
    cdef const Neighbour* slot
    cdef Sighting* sighting
    cdef float cos, sin, x, y, gap_mm, range_mm = model.range_mm
    cdef int lane, index, other
    for index in range(nearby.count):
        slot, sighting = &nearby.slots[index], &nearby.sightings[index]
        for lane in range(LANES):
            cos, sin = body.cos.lane[lane], body.sin.lane[lane]
            x, y = slot.toward_x.lane[lane], slot.toward_y.lane[lane]
            gap_mm = slot.gap_mm.lane[lane]
            sighting.ahead.lane[lane] = x * cos + y * sin
            sighting.leftward.lane[lane] = y * cos - x * sin
            sighting.gap_mm.lane[lane] = choose(gap_mm > range_mm, UNSEEN_MM, gap_mm)
    # Bodies hide nothing: what lies behind one is fainter than the body itself.
    for index in range(0 if nearby.may_hide else nearby.fixed_count, nearby.count):
        slot, sighting = &nearby.slots[index], &nearby.sightings[index]
        for other in range(nearby.fixed_count):
            if other != index:
                hide_behind(slot, &nearby.slots[other], model.radius_mm, &sighting.gap_mm)


cdef inline float strength(
    Sensor sensor, const Sighting* seen, int lane, float gap_mm
) noexcept nogil:
    """In logarithms, so that a sensor needs one exponential."""
    cdef float ahead = seen.ahead.lane[lane], leftward = seen.leftward.lane[lane]
    return raw_log2(ahead * sensor.axis_x + leftward * sensor.axis_y) - sensor.decay * gap_mm


cdef inline void find_strongest(
    const Model* model, Sensor sensor, const Nearby* nearby, Row* out
) noexcept nogil:
    cdef float radius_mm = model.radius_mm, range_mm = model.range_mm, gap_mm
    cdef const Sighting* seen
    cdef Row strongest
    cdef int lane, index
    for lane in range(LANES):
        strongest.lane[lane] = -1e12
    for index in range(0 if model.has_positions else nearby.count):
        seen = &nearby.sightings[index]
        for lane in range(LANES):
            strongest.lane[lane] = most(
                strongest.lane[lane], strength(sensor, seen, lane, seen.gap_mm.lane[lane])
            )
    for index in range(nearby.count if model.has_positions else 0):
        seen = &nearby.sightings[index]
        for lane in range(LANES):  # a sensor inside the rim has a longer gap
            gap_mm = seen.gap_mm.lane[lane] + radius_mm - sensor.x * seen.ahead.lane[lane]
            gap_mm -= sensor.y * seen.leftward.lane[lane]
            gap_mm = choose(gap_mm > range_mm, UNSEEN_MM, gap_mm)
            strongest.lane[lane] = most(strongest.lane[lane], strength(sensor, seen, lane, gap_mm))
    for lane in range(LANES):
        out.lane[lane] = (strongest.lane[lane] - sensor.peak) * sensor.power


cdef inline void sense_proximity(
    const Model* model, const Body* body, Nearby* nearby, const Moments* moments, Readings* readings
) noexcept nogil:
    """In several passes: the processor overlaps short chains of arithmetic better than long."""
    cdef Row* levels = readings.sensor
    cdef Moments bits = moments[0]
    cdef Sensor sensor
    cdef int lane, number, count = model.infrared_count
    cdef float noise_floor = model.noise_floor, noise_growth = model.noise_growth
    cdef float full_scale = model.full_scale, ceiling = model.ceiling, level, noise

    take_sightings(model, body, nearby)
    for number in range(count):
        find_strongest(model, model.sensors[number], nearby, &levels[number])
    for number in range(count):
        for lane in range(LANES):
            levels[number].lane[lane] = power_of_two(levels[number].lane[lane])
    for number in range(count):
        sensor = model.sensors[number]
        next_noise(moments, PROXIMITY_CHANNEL, number, &bits)
        for lane in range(LANES):
            level = at_most(levels[number].lane[lane], sensor.top)
            noise = noise_floor + noise_growth * at_most(level, full_scale)
            level += triangular(bits.lane[lane]) * noise
            levels[number].lane[lane] = nearest_count(level + sensor.floor, ceiling)


cdef inline void next_noise(
    const Moments* moments, int first_channel, int sensor, Moments* bits
) noexcept nogil:
    """Put a sensor's noise in the low 16 of `bits`. Call it for the sensors in order."""
    cdef int lane, channel = first_channel + sensor % 8 // 2 + sensor // 8 * FURTHER_EIGHT
    if sensor % 2 == 0:
        for lane in range(LANES):
            bits.lane[lane] = draw(moments.lane[lane], channel)
    else:
        for lane in range(LANES):
            bits.lane[lane] >>= 16


cdef inline float nearest_count(float level, float ceiling) noexcept nogil:
    cdef float rounder = 8388608
    return (from_zero_to(level, ceiling) + rounder) - rounder


cdef inline void sense_ambient(
    const Model* model, const Body* body, const Moments* moments, Readings* readings
) noexcept nogil:
    """dark / (1 + sum of (d_half / d)^1.5 cos(phi)). Lamps stand above the walls: no shadows."""
    cdef Row lit[MAX_INFRARED]
    cdef Row ahead, leftward
    cdef Moments bits = moments[0]
    cdef const Spot* light
    cdef Sensor sensor
    cdef int lane, index, number, count = model.infrared_count
    cdef float x, y, square, weight, dark = model.dark_reading, full_scale = model.full_scale
    cdef float noise = model.noise_floor, nearest_square = model.radius_mm * model.radius_mm

    for number in range(count):
        for lane in range(LANES):
            lit[number].lane[lane] = 1
    for index in range(model.first_light, model.first_loose):
        light = &body.spots[index]
        for lane in range(LANES):
            x = light.x.lane[lane] - body.x.lane[lane]
            y = light.y.lane[lane] - body.y.lane[lane]
            square = most(x * x + y * y, nearest_square)
            weight = light.size.lane[lane] / (square * sqrtf(sqrtf(square)))
            ahead.lane[lane] = (x * body.cos.lane[lane] + y * body.sin.lane[lane]) * weight
            leftward.lane[lane] = (y * body.cos.lane[lane] - x * body.sin.lane[lane]) * weight
        for number in range(count):
            sensor = model.sensors[number]
            for lane in range(LANES):
                lit[number].lane[lane] += at_least(
                    ahead.lane[lane] * sensor.axis_x + leftward.lane[lane] * sensor.axis_y, 0
                )
    for number in range(count):
        next_noise(moments, AMBIENT_CHANNEL, number, &bits)
        for lane in range(LANES):
            x = affine(triangular(bits.lane[lane]), noise, dark / lit[number].lane[lane])
            readings.sensor[count + number].lane[lane] = nearest_count(x, full_scale)


cdef inline void sense_speeds(
    const Model* model, const Body* body, const Moments* moments, Readings* readings
) noexcept nogil:
    """A speed is the pulses counted in 10 ms, so it is one of the two nearest whole numbers."""
    cdef Row* left = &readings.speed[0]
    cdef Row* right = &readings.speed[1]
    cdef uint32_t bits
    cdef float lost, grip = 1 - model.slip
    cdef int lane
    if model.echoes_speeds:
        readings.speed[0], readings.speed[1] = body.asked[0], body.asked[1]
        return
    for lane in range(LANES):
        bits = draw(moments.lane[lane], ENCODER_CHANNEL)
        lost = scaled(body.speed[0].lane[lane] + body.speed[1].lane[lane], 0.5)
        lost *= body.held.lane[lane] * grip
        left.lane[lane] = round_down(body.speed[0].lane[lane] - lost + uniform(bits))
        right.lane[lane] = round_down(body.speed[1].lane[lane] - lost + uniform(bits >> 16))
