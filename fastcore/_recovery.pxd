"""Between trials: back off, turn toward open space and stop, by the sensors alone.

The manoeuvre always drives both wheels at least once, so it is also the motor check.
"""

from ._control cimport Readings
from ._lanes cimport choose, most

cdef enum:  # Outcome in khepera.py
    RECOVERING = 0
    FREED = 1
    TRAPPED = 2
    MOTOR_DEAD = 3

cdef enum:
    RECOVERY_STEPS = 60  # a full turn takes 14
    PATIENT_STEPS = 20  # after a turn and a half, settle for less room
    BACKING_STEPS = 3
    OPEN_READING = 220  # above the Khepera II's highest floor, 180
    TOUCHING_READING = 700
    MANOEUVRE_SPEED = 15
    RESPONDING_SPEED = 8  # a wheel that never reaches this is dead, or its battery is

cdef struct Manoeuvre:
    int step
    int outcome
    int backed_steps
    float turn  # +1 left, -1 right, 0 not chosen
    bint responded[2]
    float command[2]


cdef inline void begin_recovery(Manoeuvre* state) noexcept nogil:
    state.step = state.backed_steps = 0
    state.outcome = RECOVERING
    state.turn = state.command[0] = state.command[1] = 0
    state.responded[0] = state.responded[1] = False


cdef inline void recovery_step(Manoeuvre* state, const Readings* readings) noexcept nogil:
    """Set the next command for the robot in lane 0. The last one is a stop."""
    cdef float near[8]
    cdef float speed = MANOEUVRE_SPEED, forward = 0, turn = 0
    cdef int index
    for index in range(8):
        near[index] = readings.proximity[index].lane[0]
    for index in range(2):
        if readings.speed[index].lane[0] * state.command[index] >= RESPONDING_SPEED * speed:
            state.responded[index] = True
    cdef bint motors_work = state.responded[0] and state.responded[1]
    cdef float ahead = most(near[2], near[3]), behind = most(near[6], near[7])
    cdef float aslant = most(near[1], near[4])
    cdef bint patient = state.step < PATIENT_STEPS
    cdef bint way_open = (
        most(ahead, aslant) < OPEN_READING if patient else ahead < TOUCHING_READING
    )

    if way_open and motors_work:
        state.outcome = FREED
    elif state.step + 1 >= RECOVERY_STEPS:
        state.outcome = TRAPPED if motors_work else MOTOR_DEAD
    elif way_open and state.step < 2:
        forward = speed
    elif (
        most(ahead, aslant) > TOUCHING_READING
        and behind < OPEN_READING
        and state.backed_steps < BACKING_STEPS
    ):
        forward = -speed
        state.backed_steps += 1
    else:
        if state.turn == 0:  # keep one direction, or a corner makes it dither
            state.turn = choose(near[0] + near[1] + near[2] > near[3] + near[4] + near[5], -1, 1)
        turn = state.turn * speed
    state.command[0] = forward - turn
    state.command[1] = forward + turn
    state.step += 1
