"""How the moving bodies of one arena sense, push and block one another.

Their moves are first made to agree, as if they were smooth and pushed by their weights. Once the
walls have had their say, the moves are cut short until no two bodies can overlap. Bodies meet
seldom, and in each lane differently, so that work is done lane by lane, on a list of close pairs.
"""

from libc.stdint cimport int32_t, uint32_t

from ..fastcore._lanes cimport LANES, FloatBits, Row, at_least, sqrtf
from ._body cimport DISCS, Crowd, Nearby, Neighbour, cell_number, find_nearest_points
from ._motion cimport Stride
from ._world cimport Cell, Model, Surface

cdef enum:
    AGREEING_ROUNDS = 3
    CUTTING_ROUNDS = 8

cdef struct Mask:  # in each lane, a bit for each of 32 bodies
    uint32_t lane[LANES]

cdef struct Pair:
    int first
    int second
    float toward_x  # unit vector from the first to the second
    float toward_y
    float gap_mm
    bint walled  # apart, so that they cannot push one another

cdef struct Pairs:
    Pair* listed
    Py_ssize_t ends[LANES]  # where each lane's part of the list ends


cdef inline void mark_near(
    const Crowd* crowd, int number, int count, float gap_mm, Mask* masks
) noexcept nogil:
    """Which of the first `count` bodies lie within `gap_mm` of this one."""
    cdef Row own_x = crowd.x[number], own_y = crowd.y[number]
    cdef float x, y, limit_mm
    cdef uint32_t bit
    cdef int lane, word, other
    cdef Mask mask
    for word in range((count + 31) // 32):
        for lane in range(LANES):
            mask.lane[lane] = 0
        for other in range(32 * word, min(32 * word + 32, count)):
            limit_mm = crowd.radius_mm[number] + crowd.radius_mm[other] + gap_mm
            bit = <uint32_t>(other != number) << (other % 32)
            for lane in range(LANES):
                x = crowd.x[other].lane[lane] - own_x.lane[lane]
                y = crowd.y[other].lane[lane] - own_y.lane[lane]
                mask.lane[lane] |= bit if x * x + y * y < limit_mm * limit_mm else 0
        masks[word] = mask


cdef inline int take_lowest(uint32_t* bits) noexcept nogil:
    """Clear the lowest bit, and return its place: the exponent of its value as a float."""
    cdef FloatBits value
    value.real = <float>(bits[0] & (~bits[0] + 1))
    bits[0] &= bits[0] - 1
    return <int>(value.bits >> 23) - 127


cdef inline void add_bodies(
    const Crowd* crowd, int number, float reach_mm, const int32_t* busy, Mask* masks, Nearby* nearby
) noexcept nogil:
    """The bodies in reach join the nearby surfaces, as cylinders; none if it is below 0."""
    cdef int lane, word, other, index, each
    cdef Neighbour* slot
    cdef uint32_t bits
    nearby.crowd, nearby.own_number = crowd, number
    if reach_mm < 0:
        return
    mark_near(crowd, number, crowd.count, reach_mm, masks)
    for lane in range(LANES):
        index = nearby.fixed_count
        for word in range((crowd.count + 31) // 32 if busy[lane] else 0):
            bits = masks[word].lane[lane]
            while bits:
                other, slot = 32 * word + take_lowest(&bits), &nearby.slots[index]
                if index == nearby.count:  # lanes with fewer neighbours have this one far away
                    nearby.count += 1
                    for each in range(LANES):
                        slot.start_x.lane[each], slot.start_y.lane[each] = 1e6, 0
                        slot.along_x.lane[each] = slot.along_y.lane[each] = 0
                        slot.clearance.lane[each] = crowd.radius_mm[number]
                        slot.gap_mm.lane[each] = 0
                slot.start_x.lane[lane] = crowd.x[other].lane[lane] - crowd.x[number].lane[lane]
                slot.start_y.lane[lane] = crowd.y[other].lane[lane] - crowd.y[number].lane[lane]
                slot.clearance.lane[lane] = crowd.radius_mm[number] + crowd.radius_mm[other]
                index += 1
    find_nearest_points(nearby, nearby.fixed_count, nearby.count)


cdef inline bint meets_wall(
    const Model* model, float x, float y, float on_x, float on_y
) noexcept nogil:
    """Whether a line from a body's centre crosses a wall in that body's reach."""
    cdef Cell cell = model.cells[cell_number(model, x, y)]
    cdef const Surface* wall
    cdef float first, swing, near, zero = 0
    cdef int index
    for index in range(cell.first, cell.first + (cell.counts & 0xFF)):
        wall = &model.surfaces[index]
        first = on_x * (wall.y - y) - on_y * (wall.x - x)
        swing = on_x * wall.along_y - on_y * wall.along_x
        near = (wall.x - x) * wall.along_y - (wall.y - y) * wall.along_x
        if swing != zero and first * (first + swing) <= zero and zero < near / swing < <float>1:
            return True
    return False


cdef inline void list_pairs(
    const Crowd* crowd, float gap_mm, const int32_t* busy, Mask* masks, Pairs* pairs
) noexcept nogil:
    cdef int words = (crowd.count + 31) // 32, lane, number, word, other
    cdef Py_ssize_t count = 0
    cdef float own_x, own_y, x, y, distance_mm
    cdef uint32_t bits
    for number in range(crowd.count):
        mark_near(crowd, number, number, gap_mm, masks + number * words)
    for lane in range(LANES):
        for number in range(crowd.count if busy[lane] else 0):
            for word in range((number + 31) // 32):
                bits = masks[number * words + word].lane[lane]
                while bits:
                    other = 32 * word + take_lowest(&bits)
                    own_x, own_y = crowd.x[number].lane[lane], crowd.y[number].lane[lane]
                    x, y = crowd.x[other].lane[lane] - own_x, crowd.y[other].lane[lane] - own_y
                    distance_mm = sqrtf(at_least(x * x + y * y, 1e-6))
                    pairs.listed[count] = Pair(
                        number,
                        other,
                        x / distance_mm,
                        y / distance_mm,
                        distance_mm - crowd.radius_mm[number] - crowd.radius_mm[other],
                        crowd.models[number].has_surfaces and (
                            meets_wall(crowd.models[number], own_x, own_y, x, y)
                            or meets_wall(crowd.models[other], own_x + x, own_y + y, -x, -y)
                        ),
                    )
                    count += 1
        pairs.ends[lane] = count


cdef inline float along(const Pair* pair, const Stride* stride, int lane) noexcept nogil:
    return stride.move.x.lane[lane] * pair.toward_x + stride.move.y.lane[lane] * pair.toward_y


cdef inline bint are_opponents(const Crowd* crowd, const Pair* pair) noexcept nogil:
    """A pair's first body is the later in the crowd, where discs come last."""
    return DISCS != crowd.side[pair.first] != crowd.side[pair.second] and not pair.walled


cdef inline bint agree(
    const Crowd* crowd, const Pair* pairs, Py_ssize_t count, int lane, Stride* strides, Row* bumped
) noexcept nogil:
    """Share out each overlap that the moves would make. Returns whether two teams have met."""
    cdef float cushion_mm = 0.25  # left between bodies, so that the cutting seldom has to act
    cdef float disc_share = 0.8  # of an overlap with a robot: a disc is a quarter of its weight
    cdef float excess_mm, share, back_mm, on_mm
    cdef const Pair* pair
    cdef Stride* first
    cdef Stride* second
    cdef bint met = False, agreed
    cdef int first_side, second_side, _round
    cdef Py_ssize_t index
    for _round in range(AGREEING_ROUNDS):
        agreed = True
        for index in range(count):
            pair = &pairs[index]
            first, second = &strides[pair.first], &strides[pair.second]
            excess_mm = along(pair, first, lane) - along(pair, second, lane)
            excess_mm += cushion_mm - pair.gap_mm
            if excess_mm > 0 and not pair.walled:
                first_side, second_side = crowd.side[pair.first], crowd.side[pair.second]
                met |= are_opponents(crowd, pair)
                share = disc_share if first_side == DISCS != second_side else 0.5
                back_mm, on_mm = excess_mm * share, excess_mm - excess_mm * share
                first.move.x.lane[lane] -= back_mm * pair.toward_x
                first.move.y.lane[lane] -= back_mm * pair.toward_y
                second.move.x.lane[lane] += on_mm * pair.toward_x
                second.move.y.lane[lane] += on_mm * pair.toward_y
                bumped[pair.first].lane[lane] = bumped[pair.second].lane[lane] = 1
                agreed = False
        if agreed:
            break
    return met


cdef inline void shorten(Stride* stride, int lane, float share) noexcept nogil:
    stride.move.x.lane[lane] *= share
    stride.move.y.lane[lane] *= share


cdef inline bint keep_apart(
    const Crowd* crowd, const Pair* pairs, Py_ssize_t count, int lane, Stride* strides, Row* bumped
) noexcept nogil:
    """Cut moves short until every pair stays on its own sides of the line between them.

    A body may count on another's retreat, which a later cut can take back. So the last round
    counts on none, and what it leaves is safe. Returns whether two teams have met.
    """
    cdef float skin_mm = 0.02, first_mm, second_mm, closing_mm, retreat_mm, share
    cdef const Pair* pair
    cdef bint safe, met = False
    cdef int number
    cdef Py_ssize_t index
    for number in range(CUTTING_ROUNDS):
        safe = True
        for index in range(count):
            pair = &pairs[index]
            first_mm = along(pair, &strides[pair.first], lane)
            second_mm = -along(pair, &strides[pair.second], lane)
            closing_mm = at_least(first_mm, 0) + at_least(second_mm, 0)
            retreat_mm = closing_mm - first_mm - second_mm if number + 1 < CUTTING_ROUNDS else 0
            if closing_mm - retreat_mm > at_least(pair.gap_mm - skin_mm, 0):
                share = (at_least(pair.gap_mm - skin_mm - skin_mm, 0) + retreat_mm) / closing_mm
                if first_mm > 0:
                    shorten(&strides[pair.first], lane, share)
                if second_mm > 0:
                    shorten(&strides[pair.second], lane, share)
                bumped[pair.first].lane[lane] = bumped[pair.second].lane[lane] = 1
                safe, met = False, met or are_opponents(crowd, pair)
        if safe:
            break
    return met
