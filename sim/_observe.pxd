"""What is noted of a trial from above: the things that no robot could tell its host."""

from ..fastcore._lanes cimport LANES, Row, choose
from ._body cimport Body
from ._world cimport Model

cdef struct Tally:
    Row x  # where the robot last read its sensors
    Row y
    Row touched  # in the move before the last
    Row contacts
    Row crossings  # of the line to the left of the lap centre; anticlockwise ones count up


cdef inline void begin_tally(Tally* tally, const Body* body, int lane) noexcept nogil:
    tally.x.lane[lane], tally.y.lane[lane] = body.x.lane[lane], body.y.lane[lane]
    tally.touched.lane[lane] = tally.contacts.lane[lane] = tally.crossings.lane[lane] = 0


cdef inline void observe_pose(
    const Model* model, const Body* body, bint count_laps, Tally* tally
) noexcept nogil:
    """Before a move."""
    cdef float centre_x = model.lap_x, centre_y = model.lap_y, zero = 0, old_x, old_y, x, y, swept
    cdef int lane
    if count_laps:
        for lane in range(LANES):
            old_x, old_y = tally.x.lane[lane] - centre_x, tally.y.lane[lane] - centre_y
            x, y = body.x.lane[lane] - centre_x, body.y.lane[lane] - centre_y
            swept = old_x * y - old_y * x
            tally.crossings.lane[lane] += (
                choose((old_y >= zero) & (y < zero) & (swept > zero), 1, 0)
                - choose((old_y < zero) & (y >= zero) & (swept < zero), 1, 0)
            )
    tally.x, tally.y = body.x, body.y


cdef inline void observe_move(const Body* body, Tally* tally) noexcept nogil:
    """A contact is counted once, however long it lasts."""
    cdef Row touching = body.touching
    cdef int lane
    for lane in range(LANES):
        tally.contacts.lane[lane] += choose(touching.lane[lane] > tally.touched.lane[lane], 1, 0)
    tally.touched = touching
