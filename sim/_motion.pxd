"""How a robot moves: motor lag and noise, actuation delay, an arc, contact and slip.

Every surface is convex, so it lies wholly beyond the line through its nearest point that is
square to the line of sight. A move that stops short of that line, or that passes the surface
wholly to one side, cannot touch it. No move is allowed otherwise, whatever its length.
"""

from libc.math cimport exp
from libc.stdint cimport int32_t, uint32_t

from ..fastcore._lanes cimport (
    LANES, Row, Vector, affine, at_least, choose, cosine, fabsf, from_zero_to, least, most,
    renormalised, scaled, sine_over_angle, turned, within,
)
from ..fastcore._random cimport WHEEL_CHANNEL, at_tick, draw, uniform
from ._body cimport REFRESH_MS, Body, Nearby, Neighbour, is_far
from ._world cimport Model

cdef enum:
    WHEEL_NOISE_MS = 100  # each draw of the wheels' noise holds for this long

cdef struct Blend:  # a linear function of a wheel's speed and of its old and new targets
    float speed
    float old
    float new

cdef struct Interval:
    Blend travel_mm
    Blend end_speed

cdef struct Move:
    Row x
    Row y
    Row length

cdef struct Stride:  # one interval's motion, from the wheels to the floor
    Move move
    Row travel_mm[2]
    Row first_heading[2]


cdef inline Interval plan_interval(
    const Model* model, double duration_ms, double delay_ms
) noexcept nogil:
    """Solve the first-order lag over a time in which the target changes after `delay_ms`."""
    cdef double mm_per_ms = model.mm_per_ms, lag_ms = model.lag_ms
    cdef double rest_ms = duration_ms - delay_ms
    cdef double kept_early = exp(-delay_ms / lag_ms), kept_late = exp(-rest_ms / lag_ms)
    cdef double by_speed = lag_ms * (1 - kept_early * kept_late)
    cdef double by_new = rest_ms - lag_ms * (1 - kept_late)
    cdef double by_old = duration_ms - by_speed - by_new
    return Interval(
        Blend(by_speed * mm_per_ms, by_old * mm_per_ms, by_new * mm_per_ms),
        Blend(kept_early * kept_late, (1 - kept_early) * kept_late, 1 - kept_late),
    )


cdef inline float blend(Blend by, float speed, float old, float new) noexcept nogil:
    return by.speed * speed + by.old * old + by.new * new


cdef inline float approach_mm(const Neighbour* slot, const Move* move, int lane) noexcept nogil:
    """How far the move goes toward a surface; very low if it passes wholly to one side."""
    cdef float x = move.x.lane[lane], y = move.y.lane[lane]
    cdef float first_side = slot.start_x.lane[lane] * y - slot.start_y.lane[lane] * x
    cdef float swing = slot.along_x.lane[lane] * y - slot.along_y.lane[lane] * x
    cdef float second_side = first_side + swing
    cdef float aside = most(least(first_side, second_side), -most(first_side, second_side))
    return choose(
        aside > (slot.clearance.lane[lane] + skin_mm()) * move.length.lane[lane],
        -1e6,
        x * slot.toward_x.lane[lane] + y * slot.toward_y.lane[lane],
    )


cdef inline float skin_mm() noexcept nogil:
    """Contact begins this far out, well above the rounding of a coordinate."""
    return 0.1


cdef inline bint resolve_contact(const Nearby* nearby, Move* move, Body* body) noexcept nogil:
    """Slide along the surface that the move would enter deepest, and stop at any other.

    Returns whether any lane touches one.
    """
    cdef Row depth, toward_x, toward_y, allowed, kept
    cdef const Move* free = move
    cdef Move slid
    cdef const Neighbour* slot
    cdef int lane, index
    cdef int32_t touching = 0
    cdef bint deeper
    cdef float friction = 1.5  # ours: the robot stalls within 56 degrees of head-on
    cdef float one = 1, excess, inward, sideways, dragged, room, per_square, share, x, y

    for lane in range(LANES):
        depth.lane[lane] = toward_x.lane[lane] = toward_y.lane[lane] = 0
    for index in range(nearby.count):
        if is_far(nearby, index):
            continue
        slot = &nearby.slots[index]
        for lane in range(LANES):
            excess = approach_mm(slot, free, lane) - (slot.gap_mm.lane[lane] - skin_mm())
            deeper = excess > depth.lane[lane]
            depth.lane[lane] = choose(deeper, excess, depth.lane[lane])
            toward_x.lane[lane] = choose(deeper, slot.toward_x.lane[lane], toward_x.lane[lane])
            toward_y.lane[lane] = choose(deeper, slot.toward_y.lane[lane], toward_y.lane[lane])
    for lane in range(LANES):
        touching |= depth.lane[lane] > <float>0
        body.held.lane[lane] = 0
        body.touching.lane[lane] = choose(depth.lane[lane] > <float>0, 1, 0)
    if not touching:  # what follows changes nothing in a lane that touches nothing
        return False

    for lane in range(LANES):
        excess = depth.lane[lane]
        inward = free.x.lane[lane] * toward_x.lane[lane] + free.y.lane[lane] * toward_y.lane[lane]
        sideways = free.y.lane[lane] * toward_x.lane[lane] - free.x.lane[lane] * toward_y.lane[lane]
        dragged = excess * within(sideways / most(inward, at_least(excess, 1e-9)), friction)
        slid.x.lane[lane] = free.x.lane[lane] - (
            excess * toward_x.lane[lane] - dragged * toward_y.lane[lane]
        )
        slid.y.lane[lane] = free.y.lane[lane] - (
            excess * toward_y.lane[lane] + dragged * toward_x.lane[lane]
        )
        slid.length.lane[lane] = free.length.lane[lane] + choose(excess > <float>0, skin_mm(), 0)
        sideways = fabsf(sideways)
        kept.lane[lane] = at_least(sideways - friction * at_least(inward, 0), 0) * sideways
        allowed.lane[lane] = 1
    for index in range(nearby.count):
        if is_far(nearby, index):
            continue
        slot = &nearby.slots[index]
        for lane in range(LANES):
            room = at_least(slot.gap_mm.lane[lane] - scaled(skin_mm(), 0.5), 0)
            inward = approach_mm(slot, &slid, lane)
            allowed.lane[lane] = least(allowed.lane[lane], choose(inward > room, room / inward, 1))
    for lane in range(LANES):
        deeper = depth.lane[lane] > <float>0
        share = allowed.lane[lane]
        per_square = one / at_least(free.length.lane[lane] * free.length.lane[lane], 1e-9)
        x, y = free.x.lane[lane], free.y.lane[lane]
        move.x.lane[lane] = choose(deeper, slid.x.lane[lane] * share, x)
        move.y.lane[lane] = choose(deeper, slid.y.lane[lane] * share, y)
        body.held.lane[lane] = choose(
            deeper, choose(share < one, 1, at_least(one - kept.lane[lane] * per_square, 0)), 0
        )
        share *= slid.x.lane[lane] * x + slid.y.lane[lane] * y
        body.forward_mm.lane[lane] *= choose(deeper, from_zero_to(share * per_square, 1), 1)
    return True


cdef inline void freeze(
    const Nearby* nearby, Move* move, Body* body, const Row* first_heading
) noexcept nogil:
    """Kheperax's rule: any move is allowed, but one that ends in a surface is the last."""
    cdef Row gap_mm
    cdef bint frozen
    cdef int lane, index
    for lane in range(LANES):
        gap_mm.lane[lane] = 1
    for index in range(nearby.count):
        if is_far(nearby, index):
            continue
        for lane in range(LANES):
            gap_mm.lane[lane] = least(gap_mm.lane[lane], nearby.slots[index].gap_mm.lane[lane])
    for lane in range(LANES):
        frozen = gap_mm.lane[lane] <= <float>0
        body.held.lane[lane] = body.touching.lane[lane] = choose(frozen, 1, 0)
        move.x.lane[lane] = choose(frozen, 0, move.x.lane[lane])
        move.y.lane[lane] = choose(frozen, 0, move.y.lane[lane])
        body.forward_mm.lane[lane] = choose(frozen, 0, body.forward_mm.lane[lane])
        body.cos.lane[lane] = choose(frozen, first_heading[0].lane[lane], body.cos.lane[lane])
        body.sin.lane[lane] = choose(frozen, first_heading[1].lane[lane], body.sin.lane[lane])


cdef inline void fit_outline(const Model* model, const Body* body, Nearby* nearby) noexcept nogil:
    """Turn gaps from the disc around the body into gaps from its corner nearest each surface.

    A corner that has swung into a wall has a gap below 0, and the contact then pushes it out.
    """
    cdef Row ahead, leftward, reach_mm
    cdef Neighbour* slot
    cdef Vector corner
    cdef float radius_mm = model.radius_mm, x, y
    cdef int lane, index, number
    for index in range(nearby.count):
        slot = &nearby.slots[index]
        for lane in range(LANES):
            x, y = slot.toward_x.lane[lane], slot.toward_y.lane[lane]
            ahead.lane[lane] = x * body.cos.lane[lane] + y * body.sin.lane[lane]
            leftward.lane[lane] = y * body.cos.lane[lane] - x * body.sin.lane[lane]
            reach_mm.lane[lane] = 0
        for number in range(model.outline_count):
            corner = model.outline[number]
            for lane in range(LANES):
                x = corner.x * ahead.lane[lane] + corner.y * leftward.lane[lane]
                reach_mm.lane[lane] = most(reach_mm.lane[lane], x)
        for lane in range(LANES):
            slot.gap_mm.lane[lane] += radius_mm - reach_mm.lane[lane]


cdef inline void undo_if_wedged(const Nearby* nearby, Stride* stride, Body* body) noexcept nogil:
    """Between two walls no push may free a corner that has swung into one. Then it cannot swing."""
    cdef float allowed_mm = scaled(skin_mm(), 0.5), room_mm
    cdef int32_t wedged[LANES]
    cdef const Neighbour* slot
    cdef int lane, index
    for lane in range(LANES):
        wedged[lane] = False
    for index in range(nearby.count):
        slot = &nearby.slots[index]
        for lane in range(LANES):
            room_mm = slot.gap_mm.lane[lane] + allowed_mm
            wedged[lane] |= approach_mm(slot, &stride.move, lane) > room_mm
    for lane in range(LANES):
        if wedged[lane]:
            stride.move.x.lane[lane] = stride.move.y.lane[lane] = 0
            body.cos.lane[lane] = stride.first_heading[0].lane[lane]
            body.sin.lane[lane] = stride.first_heading[1].lane[lane]
            body.held.lane[lane] = 1


cdef inline void skid(
    const Model* model, Body* body, const Row* travel_mm, const Row* first_heading
) noexcept nogil:
    """Blocked wheels roll on by `slip`. Two that skid the same way pull alike, so cannot turn."""
    cdef float slip = model.slip, left_mm, right_mm, kept, half_turn, cos, sin
    cdef Vector heading
    cdef bint skids
    cdef int lane
    for lane in range(LANES):
        left_mm, right_mm = travel_mm[0].lane[lane], travel_mm[1].lane[lane]
        body.forward_mm.lane[lane] += slip * (
            scaled(left_mm + right_mm, 0.5) - body.forward_mm.lane[lane]
        )
        skids = (body.held.lane[lane] > <float>0) & (left_mm * right_mm > <float>0)
        skids &= model.outline_count == 0  # an outline's place was found for its whole turn
        kept = affine(body.held.lane[lane], -slip, 1)
        half_turn = body.half_turn.lane[lane] * kept
        cos, sin = cosine(half_turn), sine_over_angle(half_turn) * half_turn
        heading = Vector(first_heading[0].lane[lane], first_heading[1].lane[lane])
        heading = renormalised(turned(turned(heading, cos, sin), cos, sin))
        body.cos.lane[lane] = choose(skids, heading.x, body.cos.lane[lane])
        body.sin.lane[lane] = choose(skids, heading.y, body.sin.lane[lane])


cdef inline void add_wheel_noise(const Model* model, const Body* body, Row* speeds) noexcept nogil:
    """Each wheel runs fast or slow by up to `speed_noise`, uniformly."""
    cdef float span = 2 * model.speed_noise, slowest = 1 - model.speed_noise
    cdef uint32_t bits, ticks = <int>WHEEL_NOISE_MS // REFRESH_MS
    cdef int lane
    for lane in range(LANES):
        bits = at_tick(body.key_low[lane], body.key_high[lane], body.tick[lane] // ticks)
        bits = draw(bits, WHEEL_CHANNEL)
        speeds[0].lane[lane] *= affine(uniform(bits), span, slowest)
        speeds[1].lane[lane] *= affine(uniform(bits >> 16), span, slowest)


cdef inline void roll(
    const Model* model, Body* body, const Row* commands, Interval interval, Stride* stride
) noexcept nogil:
    """Turn the robot, and work out the move that it would make if nothing were in its way."""
    cdef Row* travel_mm = stride.travel_mm
    cdef Move* move = &stride.move
    cdef Row noisy[2]
    cdef Vector heading
    cdef int lane, wheel
    cdef float grain = 512  # rounding to it lets a speed decay to zero, not to slow denormals
    cdef float half_turn_per_mm = model.half_turn_per_mm
    cdef float gain, speed, old, new, half_turn, shortening, cos, sin, forward_mm

    if model.echoes_speeds:
        body.asked[0], body.asked[1] = commands[0], commands[1]
    if model.speed_noise:
        noisy[0], noisy[1] = commands[0], commands[1]
        add_wheel_noise(model, body, noisy)
        commands = noisy
    if model.freezes or model.outline_count or model.slip:  # these can take a turn back
        stride.first_heading[0], stride.first_heading[1] = body.cos, body.sin
    for wheel in range(2):
        gain = model.gain[wheel]
        for lane in range(LANES):
            speed, old = body.speed[wheel].lane[lane], body.target[wheel].lane[lane]
            new = commands[wheel].lane[lane] * gain
            travel_mm[wheel].lane[lane] = blend(interval.travel_mm, speed, old, new)
            speed = blend(interval.end_speed, speed, old, new)
            body.speed[wheel].lane[lane] = (speed + grain) - grain
            body.target[wheel].lane[lane] = new
    for lane in range(LANES):  # an arc's chord points halfway through the turn
        forward_mm = scaled(travel_mm[0].lane[lane] + travel_mm[1].lane[lane], 0.5)
        half_turn = (travel_mm[1].lane[lane] - travel_mm[0].lane[lane]) * half_turn_per_mm
        shortening = sine_over_angle(half_turn)
        cos, sin = cosine(half_turn), shortening * half_turn
        body.forward_mm.lane[lane], body.half_turn.lane[lane] = forward_mm, half_turn
        heading = turned(Vector(body.cos.lane[lane], body.sin.lane[lane]), cos, sin)
        forward_mm *= shortening
        move.x.lane[lane], move.y.lane[lane] = heading.x * forward_mm, heading.y * forward_mm
        move.length.lane[lane] = fabsf(forward_mm)
        heading = renormalised(turned(heading, cos, sin))
        body.cos.lane[lane], body.sin.lane[lane] = heading.x, heading.y


cdef inline void meet_surfaces(
    const Model* model, Body* body, Nearby* nearby, Stride* stride
) noexcept nogil:
    """Cut the move down to what the surfaces allow. It spends `nearby`."""
    if model.outline_count:
        fit_outline(model, body, nearby)
    if model.freezes:
        freeze(nearby, &stride.move, body, stride.first_heading)
    elif resolve_contact(nearby, &stride.move, body):
        if model.outline_count:
            undo_if_wedged(nearby, stride, body)
        if model.slip:
            skid(model, body, stride.travel_mm, stride.first_heading)


cdef inline void shift(Body* body, const Move* move) noexcept nogil:
    cdef int lane
    for lane in range(LANES):
        body.x.lane[lane] += move.x.lane[lane]
        body.y.lane[lane] += move.y.lane[lane]


cdef inline void advance(
    const Model* model, Body* body, Nearby* nearby, const Row* commands, Interval interval
) noexcept nogil:
    """Drive for an interval of at most a period, from where `nearby` was taken."""
    cdef Stride stride
    roll(model, body, commands, interval, &stride)
    meet_surfaces(model, body, nearby, &stride)
    shift(body, &stride.move)
