"""Between trials: back off, turn toward open space and stop, by the sensors alone.

The manoeuvre always drives both wheels at least once, so it is also the motor check. It never
waits for a stall, so slipping wheels do not mislead it.
"""

from ._control cimport Readings
from ._lanes cimport choose, round_down
from ._packed cimport AHEAD, ASLANT, BEHIND, Feeler, Plan

cdef enum:  # RecoveryState in rules.py
    RECOVERING = 0
    FREED = 1
    TRAPPED = 2
    MOTOR_DEAD = 3

cdef enum:
    BACKING_STEPS = 3
    PATIENCES = 3  # it gives up after this many times the plan's patient steps

cdef struct Manoeuvre:
    int step
    int state
    int backed_steps
    float turn  # +1 left, -1 right, 0 not chosen
    bint responded[2]
    float command[2]

cdef struct Surroundings:
    bint closed[4]  # by sector
    bint touching[4]
    bint cramped
    bint cramped_behind
    float leftness  # the readings on the left, less those on the right


cdef inline void begin_recovery(Manoeuvre* manoeuvre) noexcept nogil:
    manoeuvre.step = manoeuvre.backed_steps = 0
    manoeuvre.state = RECOVERING
    manoeuvre.turn = manoeuvre.command[0] = manoeuvre.command[1] = 0
    manoeuvre.responded[0] = manoeuvre.responded[1] = False


cdef inline Surroundings size_up(const Plan* plan, const Readings* readings) noexcept nogil:
    cdef Surroundings seen
    cdef Feeler feeler
    cdef float reading
    cdef int index
    seen.cramped, seen.cramped_behind, seen.leftness = False, False, 0
    for index in range(4):
        seen.closed[index] = seen.touching[index] = False
    for index in range(plan.count):
        feeler, reading = plan.feelers[index], readings.sensor[index].lane[0]
        seen.closed[feeler.sector] |= reading >= feeler.open_reading
        seen.touching[feeler.sector] |= reading > feeler.touching_reading
        if feeler.sector == BEHIND:
            seen.cramped_behind |= reading > feeler.roomy_reading
        else:
            seen.cramped |= reading > feeler.roomy_reading
            seen.leftness += feeler.side * reading
    return seen


cdef inline bint ahead_is_passable(const Plan* plan, const Readings* readings) noexcept nogil:
    cdef int index
    for index in range(plan.count):
        if plan.feelers[index].sector == AHEAD:
            if readings.sensor[index].lane[0] >= plan.feelers[index].touching_reading:
                return False
    return True


cdef inline void recovery_step(
    Manoeuvre* manoeuvre, const Plan* plan, const Readings* readings
) noexcept nogil:
    """Set the next command for the robot in lane 0. The last one is a stop."""
    cdef Surroundings seen = size_up(plan, readings)
    cdef float speed = plan.speed, forward = 0, turn = 0
    cdef float responding = plan.responding_speed * speed
    cdef int wheel
    for wheel in range(2):
        if readings.speed[wheel].lane[0] * manoeuvre.command[wheel] >= responding:
            manoeuvre.responded[wheel] = True

    cdef bint motors_work = manoeuvre.responded[0] and manoeuvre.responded[1]
    cdef bint patient = manoeuvre.step < plan.patient_steps  # then it settles for less room
    cdef bint way_open = (
        not (seen.closed[<int>AHEAD] or seen.closed[<int>ASLANT])
        if patient
        else ahead_is_passable(plan, readings)
    )
    cdef bint wants_room = (
        (seen.cramped or seen.cramped_behind) and manoeuvre.step < 2 * plan.patient_steps
    )

    if way_open and motors_work and not wants_room:
        manoeuvre.state = FREED
    elif manoeuvre.step + 1 >= PATIENCES * plan.patient_steps:
        manoeuvre.state = TRAPPED if motors_work else MOTOR_DEAD
    elif way_open and wants_room:  # edge away from a wall alongside
        forward = speed
        turn = choose(seen.leftness > 0, -1, 1) * choose(seen.cramped, round_down(speed / 2), 0)
    elif way_open and manoeuvre.step < 2:
        forward = speed
    elif (
        (seen.touching[<int>AHEAD] or seen.touching[<int>ASLANT])
        and not seen.closed[<int>BEHIND]
        and manoeuvre.backed_steps < BACKING_STEPS
    ):
        forward = -speed
        manoeuvre.backed_steps += 1
    else:
        if manoeuvre.turn == 0:  # keep one direction, or a corner makes it dither
            manoeuvre.turn = choose(seen.leftness > 0, -1, 1)
        turn = manoeuvre.turn * speed
    manoeuvre.command[0] = forward - turn
    manoeuvre.command[1] = forward + turn
    manoeuvre.step += 1
