"""The other sensors: rays, lines of sight, bumpers, the floor's shade, bearings and the battery."""

from libc.stdint cimport int32_t, uint64_t

from ..fastcore._control cimport Readings
from ..fastcore._lanes cimport (
    LANES, Row, affine, at_least, choose, fabsf, from_zero_to, least, most, sqrtf,
)
from ..fastcore._packed cimport Rules
from ..fastcore._random cimport PROBE_CHANNEL, at_tick, draw, triangular
from ._body cimport DISCS, Body, Crowd, Nearby, Neighbour, is_far
from ._sensors cimport Moments, nearest_count, sense_ambient, sense_proximity, sense_speeds
from ._world cimport (
    BATTERY, BEARING, BUMPER, DISC, FLOOR, GOAL, RAY, RIVAL, ROBOT, SIGHT, WALL,
    Model, Patch, Probe,
)

cdef struct Mount:  # where a probe is and points, along the arena's axes, from the robot's centre
    Row x
    Row y
    Row axis_x
    Row axis_y


cdef inline void mount(const Probe* probe, const Body* body, Mount* at) noexcept nogil:
    cdef float x = probe.x, y = probe.y, axis_x = probe.axis_x, axis_y = probe.axis_y, cos, sin
    cdef int lane
    for lane in range(LANES):
        cos, sin = body.cos.lane[lane], body.sin.lane[lane]
        at.x.lane[lane], at.y.lane[lane] = x * cos - y * sin, y * cos + x * sin
        at.axis_x.lane[lane] = axis_x * cos - axis_y * sin
        at.axis_y.lane[lane] = axis_y * cos + axis_x * sin


cdef inline void cast_ray(
    const Model* model, const Mount* at, const Nearby* nearby, int count, Row* out
) noexcept nogil:
    """The distance to the first of `count` surfaces. A wall's very end counts as a hit."""
    cdef float margin_mm = 0.001, zero = 0, far = 1e9, radius_mm = model.radius_mm
    cdef float x, y, ray_x, ray_y, first, second, hit, depth
    cdef const Neighbour* slot
    cdef Row nearest
    cdef int lane, index
    for lane in range(LANES):
        nearest.lane[lane] = far
    for index in range(count):
        slot = &nearby.slots[index]
        for lane in range(LANES):
            x = slot.start_x.lane[lane] - at.x.lane[lane]
            y = slot.start_y.lane[lane] - at.y.lane[lane]
            ray_x, ray_y = at.axis_x.lane[lane], at.axis_y.lane[lane]
            first = ray_x * y - ray_y * x  # how far each end lies to the ray's left
            depth = ray_x * slot.along_y.lane[lane] - ray_y * slot.along_x.lane[lane]
            second = first + depth
            hit = (x * slot.along_y.lane[lane] - y * slot.along_x.lane[lane]) / depth
            nearest.lane[lane] = choose(
                (least(first, second) <= margin_mm)
                & (most(first, second) >= -margin_mm)
                & (hit >= zero)
                & (hit < nearest.lane[lane]),
                hit,
                nearest.lane[lane],
            )
        if model.has_cylinders or index >= nearby.fixed_count:
            for lane in range(LANES):
                x = slot.start_x.lane[lane] - at.x.lane[lane]
                y = slot.start_y.lane[lane] - at.y.lane[lane]
                ray_x, ray_y = at.axis_x.lane[lane], at.axis_y.lane[lane]
                first, second = ray_x * y - ray_y * x, slot.clearance.lane[lane] - radius_mm
                depth = second * second - first * first
                hit = ray_x * x + ray_y * y - sqrtf(at_least(depth, 0))
                nearest.lane[lane] = choose(
                    (depth > zero) & (hit >= zero) & (hit < nearest.lane[lane]),
                    hit,
                    nearest.lane[lane],
                )
    out[0] = nearest


cdef inline int target_of(const Nearby* nearby, int number) noexcept nogil:
    """What another body is to this robot."""
    cdef int side = nearby.crowd.side[number]
    if side == DISCS:
        return DISC
    return ROBOT if side == nearby.crowd.side[nearby.own_number] else RIVAL


cdef inline void look_along(
    const Model* model,
    const Probe* probe,
    const Body* body,
    const Mount* at,
    const Nearby* nearby,
    Row* met,
) noexcept nogil:
    """What a line of sight first meets, as a target; -1 for nothing."""
    cdef const Crowd* crowd = nearby.crowd
    cdef float reach = probe.reach, zero = 0, square_mm, target, x, y, aside, depth, hit
    cdef Row nearest, seen
    cdef bint nearer
    cdef int lane, number
    cast_ray(model, at, nearby, nearby.fixed_count, &nearest)
    for lane in range(LANES):
        seen.lane[lane] = choose(nearest.lane[lane] <= reach, WALL, -1)
        nearest.lane[lane] = least(nearest.lane[lane], reach)
    for number in range(crowd.count if crowd else 0):
        if number == nearby.own_number:
            continue
        square_mm = crowd.radius_mm[number] * crowd.radius_mm[number]
        target = target_of(nearby, number)
        for lane in range(LANES):
            x = crowd.x[number].lane[lane] - body.x.lane[lane] - at.x.lane[lane]
            y = crowd.y[number].lane[lane] - body.y.lane[lane] - at.y.lane[lane]
            aside = at.axis_x.lane[lane] * y - at.axis_y.lane[lane] * x
            depth = square_mm - aside * aside
            hit = at.axis_x.lane[lane] * x + at.axis_y.lane[lane] * y
            nearer = (depth > zero) & (hit > zero)
            hit -= sqrtf(at_least(depth, 0))
            nearer &= hit < nearest.lane[lane]
            nearest.lane[lane] = choose(nearer, hit, nearest.lane[lane])
            seen.lane[lane] = choose(nearer, target, seen.lane[lane])
    met[0] = seen


cdef inline void feel_bumper(
    const Probe* probe, const Body* body, const Mount* at, const Nearby* nearby, Row* out
) noexcept nogil:
    """1 if the last move met a surface, and one now lies against this part of the rim."""
    cdef float against_mm = 0.3, least_cosine = probe.reach, cos
    cdef const Neighbour* slot
    cdef Row pressed
    cdef int32_t any_touching = 0
    cdef int lane, index
    for lane in range(LANES):
        pressed.lane[lane] = 0
        any_touching |= body.touching.lane[lane] > <float>0
    for index in range(nearby.count if any_touching else 0):
        if is_far(nearby, index):
            continue
        slot = &nearby.slots[index]
        for lane in range(LANES):
            cos = at.axis_x.lane[lane] * slot.toward_x.lane[lane]
            cos += at.axis_y.lane[lane] * slot.toward_y.lane[lane]
            pressed.lane[lane] = choose(
                (slot.gap_mm.lane[lane] <= against_mm) & (cos >= least_cosine),
                body.touching.lane[lane],
                pressed.lane[lane],
            )
    out[0] = pressed


cdef inline float beyond_patch_mm(Patch patch, float x, float y) noexcept nogil:
    """How far a point lies outside it; below 0 inside."""
    x, y = x - patch.x, y - patch.y
    cdef float along = fabsf(x * patch.cos + y * patch.sin) - patch.half_length
    cdef float across = fabsf(y * patch.cos - x * patch.sin) - patch.half_width
    x, y = at_least(along, 0), at_least(across, 0)
    return sqrtf(x * x + y * y) + least(most(along, across), 0) - patch.radius


cdef inline void see_floor(
    const Model* model, const Probe* probe, const Body* body, const Mount* at, Row* out
) noexcept nogil:
    """The floor is white, and later patches lie on top. An edge blurs over the sensor's spot."""
    cdef float per_mm = -0.5 / probe.reach, black = probe.low, span = probe.high - probe.low
    cdef float x, y, covered
    cdef Patch patch
    cdef Row shade
    cdef int lane, index
    for lane in range(LANES):
        shade.lane[lane] = 1
    for index in range(model.patch_count):
        patch = model.patches[index]
        for lane in range(LANES):
            x, y = body.x.lane[lane] + at.x.lane[lane], body.y.lane[lane] + at.y.lane[lane]
            covered = from_zero_to(affine(beyond_patch_mm(patch, x, y), per_mm, 0.5), 1)
            shade.lane[lane] += covered * (patch.shade - shade.lane[lane])
    for lane in range(LANES):
        out.lane[lane] = affine(shade.lane[lane], span, black)


cdef inline void take_bearing(
    const Model* model,
    const Probe* probe,
    const Body* body,
    const Mount* at,
    const Nearby* nearby,
    Row* out,
) noexcept nogil:
    """The cosine of the angle from the sensor's axis to its nearest target, through any wall."""
    cdef const Crowd* crowd = nearby.crowd
    cdef const Row* target_x = &body.spots[0].x
    cdef const Row* target_y = &body.spots[0].y
    cdef float x, y, square, distance_mm, fading = probe.reach
    cdef Row nearest, along
    cdef int lane, number, count = model.first_light > 0
    for lane in range(LANES):
        nearest.lane[lane], along.lane[lane] = 1e30, 0
    if probe.target != GOAL:
        count = crowd.count if crowd else 0
    for number in range(count):
        if probe.target != GOAL:
            if number == nearby.own_number or target_of(nearby, number) != probe.target:
                continue
            target_x, target_y = crowd.x + number, crowd.y + number
        for lane in range(LANES):
            x, y = target_x.lane[lane] - body.x.lane[lane], target_y.lane[lane] - body.y.lane[lane]
            square = x * x + y * y
            along.lane[lane] = choose(
                square < nearest.lane[lane],
                x * at.axis_x.lane[lane] + y * at.axis_y.lane[lane],
                along.lane[lane],
            )
            nearest.lane[lane] = least(square, nearest.lane[lane])
    for lane in range(LANES):
        distance_mm = sqrtf(at_least(nearest.lane[lane], 1e-6))
        out.lane[lane] = along.lane[lane] / (distance_mm * affine(distance_mm, fading, 1))


cdef inline void spend_charge(const Model* model, Body* body, float full) noexcept nogil:
    """A step uses one part of the battery, and a charger under the robot's centre fills it."""
    cdef Patch patch
    cdef int lane, index
    for lane in range(LANES):
        body.charge.lane[lane] = at_least(affine(body.charge.lane[lane], 1, -1), 0)
    for index in range(model.patch_count):
        patch = model.patches[index]
        for lane in range(LANES if patch.charges else 0):
            body.charge.lane[lane] = choose(
                beyond_patch_mm(patch, body.x.lane[lane], body.y.lane[lane]) < <float>0,
                full,
                body.charge.lane[lane],
            )


cdef inline void sense_probe(
    const Model* model,
    const Rules* rules,
    int number,
    const Body* body,
    const Nearby* nearby,
    const Moments* moments,
    Row* met,
    Row* out,
) noexcept nogil:
    cdef const Probe* probe = &model.probes[number]
    cdef float noise = probe.noise, full = rules.battery_steps, highest = probe.high
    cdef float reach = probe.reach, miss = probe.low, target = probe.target
    cdef Mount at
    cdef int lane
    mount(probe, body, &at)
    if probe.kind == RAY:
        cast_ray(model, &at, nearby, nearby.count, out)
        for lane in range(LANES):
            out.lane[lane] = choose(out.lane[lane] <= reach, out.lane[lane], miss)
    elif probe.kind == SIGHT:
        if not probe.low:  # otherwise the probe before it has looked along this very line
            look_along(model, probe, body, &at, nearby, met)
        for lane in range(LANES):
            out.lane[lane] = choose(met.lane[lane] == target, 1, 0)
    elif probe.kind == BUMPER:
        feel_bumper(probe, body, &at, nearby, out)
    elif probe.kind == FLOOR:
        see_floor(model, probe, body, &at, out)
    elif probe.kind == BEARING:
        take_bearing(model, probe, body, &at, nearby, out)
    elif probe.kind == BATTERY and full:
        for lane in range(LANES):
            out.lane[lane] = body.charge.lane[lane] / full
    else:  # a battery that never runs down
        for lane in range(LANES):
            out.lane[lane] = 1
    if noise:
        for lane in range(LANES):
            out.lane[lane] += noise * triangular(draw(moments.lane[lane], PROBE_CHANNEL + number))
    if probe.kind == FLOOR:
        for lane in range(LANES):
            out.lane[lane] = nearest_count(out.lane[lane], highest)


cdef inline void sense(
    const Model* model, const Rules* rules, Body* body, Nearby* nearby, Readings* readings
) noexcept nogil:
    """Take the readings that the rules ask for."""
    cdef uint64_t read = rules.read
    cdef Moments moments
    cdef Row met  # by the last line of sight
    cdef int lane, number
    met.lane[0] = -1
    for lane in range(LANES):
        moments.lane[lane] = at_tick(body.key_low[lane], body.key_high[lane], body.tick[lane])
    sense_speeds(model, body, &moments, readings)
    if model.infrared_count:
        sense_proximity(model, body, nearby, &moments, readings)
        if model.dark_reading and read >> model.infrared_count & 1:
            sense_ambient(model, body, &moments, readings)
    if rules.battery_steps:
        spend_charge(model, body, rules.battery_steps)
    for number in range(model.probe_count):
        if read >> (model.first_probe + number) & 1:
            sense_probe(
                model,
                rules,
                number,
                body,
                nearby,
                &moments,
                &met,
                &readings.sensor[model.first_probe + number],
            )
