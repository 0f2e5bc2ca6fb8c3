"""What is noted of a trial from above: the things that no robot could tell its host."""

from libc.stdint cimport int32_t

from ..fastcore._control cimport Control
from ..fastcore._lanes cimport LANES, Row, choose, sqrtf
from ..fastcore._packed cimport Rules
from ._body cimport Body, Spot
from ._world cimport Model

cdef struct Tally:
    Row x  # where the robot last read its sensors
    Row y
    Row touched  # in its last move
    Row contacts
    Row crossings  # of the line to the left of the lap centre; anticlockwise ones count up
    Row distance_mm
    Row goal_steps


cdef inline void begin_tally(Tally* tally, const Body* body, int lane) noexcept nogil:
    tally.x.lane[lane], tally.y.lane[lane] = body.x.lane[lane], body.y.lane[lane]
    tally.touched.lane[lane] = tally.contacts.lane[lane] = tally.crossings.lane[lane] = 0
    tally.distance_mm.lane[lane] = tally.goal_steps.lane[lane] = 0


cdef inline bint is_within(const Spot* spot, const Body* body, int lane) noexcept nogil:
    cdef float x = body.x.lane[lane] - spot.x.lane[lane], y = body.y.lane[lane] - spot.y.lane[lane]
    return x * x + y * y < spot.size.lane[lane] * spot.size.lane[lane]


cdef inline void observe_path(const Model* model, const Body* body, Tally* tally) noexcept nogil:
    cdef float centre_x = model.lap_x, centre_y = model.lap_y, zero = 0, old_x, old_y, x, y, swept
    cdef int lane
    for lane in range(LANES):
        x, y = body.x.lane[lane] - tally.x.lane[lane], body.y.lane[lane] - tally.y.lane[lane]
        tally.distance_mm.lane[lane] += sqrtf(x * x + y * y)
    for lane in range(LANES if model.has_lap_centre else 0):
        old_x, old_y = tally.x.lane[lane] - centre_x, tally.y.lane[lane] - centre_y
        x, y = body.x.lane[lane] - centre_x, body.y.lane[lane] - centre_y
        swept = old_x * y - old_y * x
        tally.crossings.lane[lane] += (
            choose((old_y >= zero) & (y < zero) & (swept > zero), 1, 0)
            - choose((old_y < zero) & (y >= zero) & (swept < zero), 1, 0)
        )


cdef inline void observe_pose(
    const Model* model, const Rules* rules, Body* body, Control* control, Tally* tally
) noexcept nogil:
    """Before a move: note where the robot is, and end the trial or its cue if the rules say so."""
    cdef int32_t at_goal, trapped, ends_there = rules.end_at_goal, cue_steps = rules.cue_steps
    cdef int lane, light
    tally.x, tally.y = body.x, body.y
    for lane in range(LANES if model.first_light else 0):  # the goal and the trap come first
        at_goal = is_within(&body.spots[0], body, lane)
        tally.goal_steps.lane[lane] += choose(at_goal, 1, 0)
        trapped = is_within(&body.spots[1], body, lane)
        control.running[lane] &= not ((at_goal & ends_there) | trapped)
    for lane in range(LANES if rules.battery_steps else 0):
        control.running[lane] &= body.charge.lane[lane] > <float>0
    for light in range(model.first_light, model.first_loose if cue_steps else 0):
        for lane in range(LANES):
            body.spots[light].size.lane[lane] = choose(
                control.steps[lane] < cue_steps, body.spots[light].size.lane[lane], 0
            )


cdef inline void observe_move(
    const Rules* rules, const Body* body, Control* control, Tally* tally
) noexcept nogil:
    """A contact is counted once, however long it lasts."""
    cdef const Row* touching = &body.touching
    cdef int lane
    for lane in range(LANES):
        tally.contacts.lane[lane] += choose(touching.lane[lane] > tally.touched.lane[lane], 1, 0)
        tally.touched.lane[lane] = touching.lane[lane]
    for lane in range(LANES if rules.end_on_contact else 0):
        control.running[lane] &= touching.lane[lane] == <float>0
