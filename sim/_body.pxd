"""A robot's state, and what lies around it. One look serves both sensing and contact."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from ..fastcore._lanes cimport LANES, Row, at_least, from_zero_to, sqrtf
from ._world cimport MAX_LOOSE, MAX_NEARBY, MAX_SPOTS, Cell, Model, Surface

cdef enum:
    REFRESH_MS = 20  # of the sensors, and so of their noise

cdef struct Spot:  # something round that each trial places
    Row x
    Row y
    Row size  # a radius, or a light's strength

cdef struct Body:
    Row x
    Row y
    Row cos
    Row sin
    Row speed[2]  # that the wheels would have if nothing held the robot
    Row target[2]
    Row asked[2]  # the last command
    Row held  # the share of the forward speed that a contact takes away
    Row touching  # 1 if the last move met a surface
    Row forward_mm  # that the wheels rolled in it
    Row half_turn
    uint32_t key_low[LANES]
    uint32_t key_high[LANES]
    uint32_t tick[LANES]  # sensor refreshes since the robot was placed
    Row charge  # steps that its battery has left
    Spot spots[MAX_SPOTS]

cdef struct Neighbour:  # one surface for each lane, relative to the robot's centre
    Row start_x
    Row start_y
    Row along_x
    Row along_y
    Row clearance
    Row toward_x  # unit vector to the nearest point
    Row toward_y
    Row gap_mm

cdef struct Sighting:  # the same, as the infrared sensors take it
    Row ahead  # unit vector to the nearest point, along the robot's own axes
    Row leftward
    Row gap_mm

cdef enum:  # a body's side
    OURS = 0
    RIVALS = 1
    DISCS = 2

cdef struct Crowd:  # every moving body of each lane's arena, as it stood when the step began
    int count
    Row* x
    Row* y
    float* radius_mm
    int* side
    const Model** models

cdef struct Nearby:
    Neighbour slots[MAX_NEARBY + MAX_LOOSE]
    Sighting sightings[MAX_NEARBY + MAX_LOOSE]
    int count
    int close_count  # the slots from here to `listed_count` are in sight, but out of touch
    int listed_count
    int fixed_count  # the first so many stand still; the rest are other bodies
    bint may_hide
    const Crowd* crowd  # NULL for a robot that is alone
    int own_number  # in the crowd


cdef inline void place(
    const Model* model, Body* body, int lane, const float* pose, uint64_t key
) noexcept nogil:
    """At rest at `pose`: x, y, cos and sin, which each spot's x, y and size follow."""
    cdef int number
    for number in range(model.spot_count):
        body.spots[number].x.lane[lane] = pose[4 + 3 * number]
        body.spots[number].y.lane[lane] = pose[5 + 3 * number]
        body.spots[number].size.lane[lane] = pose[6 + 3 * number]
    body.x.lane[lane], body.y.lane[lane] = pose[0], pose[1]
    body.cos.lane[lane], body.sin.lane[lane] = pose[2], pose[3]
    body.speed[0].lane[lane] = body.speed[1].lane[lane] = 0
    body.target[0].lane[lane] = body.target[1].lane[lane] = 0
    body.asked[0].lane[lane] = body.asked[1].lane[lane] = body.touching.lane[lane] = 0
    body.held.lane[lane] = body.forward_mm.lane[lane] = body.half_turn.lane[lane] = 0
    body.key_low[lane], body.key_high[lane] = <uint32_t>key, <uint32_t>(key >> 32)
    body.tick[lane] = 0


cdef inline void read_pose(const Body* body, int lane, float* pose) noexcept nogil:
    pose[0], pose[1] = body.x.lane[lane], body.y.lane[lane]
    pose[2], pose[3] = body.cos.lane[lane], body.sin.lane[lane]


cdef inline int cell_number(const Model* model, float x, float y) noexcept nogil:
    """The border cells are empty, and serve everywhere beyond."""
    cdef int column = <int>from_zero_to((x - model.left) * model.cells_per_mm, model.columns - 1)
    cdef int row = <int>from_zero_to((y - model.bottom) * model.cells_per_mm, model.rows - 1)
    return row * model.columns + column


cdef inline bint is_far(const Nearby* nearby, int index) noexcept nogil:
    return nearby.close_count <= index < nearby.listed_count


cdef inline void look_around(
    const Model* model, const Body* body, Nearby* nearby, bint sensing
) noexcept nogil:
    """Find each lane's gap to, and direction toward, the surfaces that it can touch or sense.

    A lane with a short list reads on into the next list. That changes nothing: those surfaces
    are repeats, or out of reach.
    """
    cdef const Row* x = &body.x
    cdef const Row* y = &body.y
    cdef int32_t cell_numbers[LANES]
    cdef const Surface* lists[LANES]
    cdef Surface surfaces[LANES]
    cdef Cell cells[LANES]
    cdef Neighbour* slot
    cdef const Spot* spot
    cdef float radius_mm = model.radius_mm
    cdef int lane, index, listed, close, count = 0, close_count = 0, may_hide = 0
    cdef float start_x, start_y, along_x, along_y, share

    if model.has_surfaces:
        for lane in range(LANES):
            cell_numbers[lane] = cell_number(model, x.lane[lane], y.lane[lane])
        for lane in range(LANES):
            cells[lane] = model.cells[cell_numbers[lane]]
        for lane in range(LANES):
            lists[lane] = model.surfaces + cells[lane].first
            listed, close = cells[lane].counts & 0xFF, cells[lane].counts >> 8 & 0xFF
            count, close_count = max(count, listed), max(close_count, close)
            may_hide |= cells[lane].counts >> 16
    if not sensing:
        count = close_count
    nearby.close_count, nearby.listed_count = close_count, count

    for index in range(count):
        slot = &nearby.slots[index]
        for lane in range(LANES):
            surfaces[lane] = lists[lane][index]
        for lane in range(LANES):
            start_x, start_y = surfaces[lane].x - x.lane[lane], surfaces[lane].y - y.lane[lane]
            along_x, along_y = surfaces[lane].along_x, surfaces[lane].along_y
            share = -(start_x * along_x + start_y * along_y) * surfaces[lane].per_length_squared
            slot.start_x.lane[lane], slot.start_y.lane[lane] = start_x, start_y
            slot.along_x.lane[lane], slot.along_y.lane[lane] = along_x, along_y
            slot.clearance.lane[lane] = surfaces[lane].clearance
            slot.gap_mm.lane[lane] = share  # held here for the next loop
    for index in range(model.first_loose, model.spot_count):
        slot = &nearby.slots[count]
        spot = &body.spots[index]
        count, may_hide = count + 1, True
        for lane in range(LANES):
            slot.start_x.lane[lane] = spot.x.lane[lane] - x.lane[lane]
            slot.start_y.lane[lane] = spot.y.lane[lane] - y.lane[lane]
            slot.clearance.lane[lane] = spot.size.lane[lane] + radius_mm
            slot.along_x.lane[lane] = slot.along_y.lane[lane] = slot.gap_mm.lane[lane] = 0
    nearby.count, nearby.fixed_count, nearby.may_hide, nearby.crowd = count, count, may_hide, NULL
    if model.infrared_count:
        find_nearest_points(nearby, 0, count)
    else:  # rays have no use for them
        find_nearest_points(nearby, 0, close_count)
        find_nearest_points(nearby, nearby.listed_count, count)


cdef inline void find_nearest_points(Nearby* nearby, int first_slot, int end_slot) noexcept nogil:
    """A slot's gap holds, so far, how far along its surface the nearest point lies."""
    cdef Neighbour* slot
    cdef int lane, index
    cdef float start_x, start_y, along_x, along_y, share, to_x, to_y, distance, per_distance
    cdef float one = 1
    for index in range(first_slot, end_slot):  # apart, so that roots and divisions overlap
        slot = &nearby.slots[index]
        for lane in range(LANES):
            start_x, start_y = slot.start_x.lane[lane], slot.start_y.lane[lane]
            along_x, along_y = slot.along_x.lane[lane], slot.along_y.lane[lane]
            share = from_zero_to(slot.gap_mm.lane[lane], 1)
            to_x, to_y = start_x + share * along_x, start_y + share * along_y
            distance = sqrtf(at_least(to_x * to_x + to_y * to_y, 1e-6))
            per_distance = one / distance
            slot.toward_x.lane[lane] = to_x * per_distance
            slot.toward_y.lane[lane] = to_y * per_distance
            slot.gap_mm.lane[lane] = distance - slot.clearance.lane[lane]
