"""The phototaxis robot of Zhevzhyk and Elmenreich (2014), as their tool FREVO simulates it.

Lengths are in cm, y points down, and the forward vector is (sin, -cos). Built once per
instruction set. A lane whose trial ends takes the next one at once.
"""

from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t

import numpy as np

from ..fastcore._lanes cimport (
    LANES, Row, Vector, affine, aligned_rows, allocate, choose, cosine, fabsf, last_marked,
    power_of_two, renormalised, scaled, sine_over_angle, sqrtf, turned, within,
)
from ..fastcore._network cimport load_network, think, value_rows
from ..fastcore._packed cimport PackedShape, Shape

cdef enum:
    RANGE_CM = 70
    HALF_AXLE_CM = 5
    LIMIT_CM = 95  # of the robot's centre, in a square of side 200
    REACH_CM = 6
    CHANNELS = 8  # CHANNELS in phototaxis.py
    COMMAND = 2  # its place among them
    IDLE = -2000000000  # a lane's steps, once no trial is left for it

cdef struct Physics:
    int steps
    float top_step_cm
    float top_turn  # radians a step, with the wheels at full speed in opposite directions

cdef struct Block:
    Row x
    Row y
    Row cos
    Row sin
    Row light_x
    Row light_y
    Row drive[2]
    int32_t steps[LANES]
    int32_t ended[LANES]

lanes = LANES


cdef inline float light_input(float ahead_cm, float aside_cm) noexcept nogil:
    """1 - d/70 within 22.5 degrees of straight ahead; otherwise 1, like a distance of 0."""
    cdef float distance_cm = sqrtf(ahead_cm * ahead_cm + aside_cm * aside_cm)
    cdef bint seen = (distance_cm <= <float>RANGE_CM) & (
        fabsf(aside_cm) < scaled(ahead_cm, 0.414213562)
    )
    return choose(seen, affine(distance_cm, -1.0 / RANGE_CM, 1), 1)


cdef void sense(const Block* block, Row* inputs) noexcept nogil:
    cdef float x, y, ahead_cm, right_cm, half_axle_cm = HALF_AXLE_CM
    cdef int lane
    for lane in range(LANES):
        x = block.light_x.lane[lane] - block.x.lane[lane]
        y = block.light_y.lane[lane] - block.y.lane[lane]
        ahead_cm = x * block.sin.lane[lane] - y * block.cos.lane[lane]
        right_cm = x * block.cos.lane[lane] + y * block.sin.lane[lane]
        inputs[0].lane[lane] = light_input(ahead_cm, right_cm + half_axle_cm)
        inputs[1].lane[lane] = light_input(ahead_cm, right_cm - half_axle_cm)


cdef inline float squared_distance(const Block* block, int lane) noexcept nogil:
    cdef float x = block.light_x.lane[lane] - block.x.lane[lane]
    cdef float y = block.light_y.lane[lane] - block.y.lane[lane]
    return x * x + y * y


cdef inline bint has_arrived(const Block* block, int lane) noexcept nogil:
    return squared_distance(block, lane) <= <float>(REACH_CM * REACH_CM)


cdef void move(Block* block, Physics physics) noexcept nogil:
    """Turn, then go ahead unless that meets a wall."""
    cdef float turn_factor = physics.top_turn / 2, step_factor = physics.top_step_cm / 2
    cdef float left, right, angle, step_cm, x, y, limit_cm = LIMIT_CM
    cdef Vector heading
    cdef bint inside
    cdef int32_t steps, ended
    cdef int lane
    for lane in range(LANES):
        left, right = block.drive[0].lane[lane], block.drive[1].lane[lane]
        angle = (left - right) * turn_factor
        heading = Vector(block.cos.lane[lane], block.sin.lane[lane])
        heading = renormalised(turned(heading, cosine(angle), angle * sine_over_angle(angle)))
        block.cos.lane[lane], block.sin.lane[lane] = heading.x, heading.y
    for lane in range(LANES):  # apart: the processor overlaps short chains better than long
        step_cm = (block.drive[0].lane[lane] + block.drive[1].lane[lane]) * step_factor
        x = block.x.lane[lane] + step_cm * block.sin.lane[lane]
        y = block.y.lane[lane] - step_cm * block.cos.lane[lane]
        inside = (fabsf(x) <= limit_cm) & (fabsf(y) <= limit_cm)
        block.x.lane[lane] = choose(inside, x, block.x.lane[lane])
        block.y.lane[lane] = choose(inside, y, block.y.lane[lane])
        steps = block.steps[lane] + 1
        # FREVO takes one step before the counted ones.
        ended = (has_arrived(block, lane) | (steps > physics.steps)) & (steps > 0)
        block.steps[lane], block.ended[lane] = steps, ended


cdef float score(const Block* block, int lane, int step_limit) noexcept nogil:
    """Eq. 1 to 4."""
    cdef double log2_e = 1.4426950408889634, distance_cm = sqrtf(squared_distance(block, lane))
    cdef bint arrived = has_arrived(block, lane)
    cdef double time_share = (block.steps[lane] - 2) / <double>step_limit if arrived else 1
    cdef double nearness = power_of_two(-log2_e * distance_cm / RANGE_CM)
    return (
        0.3 * arrived
        + 0.3 * (nearness if distance_cm <= RANGE_CM else 0)
        + 0.4 * power_of_two(-log2_e * time_share)
    )


cdef inline void place(Block* block, int lane, const float* start) noexcept nogil:
    """At the centre. `start` is the heading's cosine and sine, and the light's x and y."""
    block.x.lane[lane] = block.y.lane[lane] = 0
    block.cos.lane[lane], block.sin.lane[lane] = start[0], start[1]
    block.light_x.lane[lane], block.light_y.lane[lane] = start[2], start[3]
    block.steps[lane] = 0


cdef inline void record(
    const Block* block, const Row* inputs, int lane, float* out, Py_ssize_t stride
) noexcept nogil:
    """One step's channels, `stride` apart, in the order of phototaxis.py."""
    out[0], out[stride] = inputs[0].lane[lane], inputs[1].lane[lane]
    out[2 * stride], out[3 * stride] = block.drive[0].lane[lane], block.drive[1].lane[lane]
    out[4 * stride], out[5 * stride] = block.x.lane[lane], block.y.lane[lane]
    out[6 * stride], out[7 * stride] = block.cos.lane[lane], block.sin.lane[lane]


def run_trials(
    Physics physics,
    PackedShape network not None,
    const float[:, ::1] weights not None,
    const float[:, ::1] starts not None,
    float[::1] fitness not None,
    int32_t[::1] steps not None,
    unsigned char[::1] arrived not None,
    float[:, :, ::1] trace,
):
    cdef Shape shape = network.fields
    cdef Py_ssize_t trials = starts.shape[0], jobs = weights.shape[0] * trials
    if (
        weights.shape[1] != shape.weight_count
        or shape.inputs != 2
        or physics.steps < 1
        or starts.shape[1] != 4
        or not fitness.shape[0] == steps.shape[0] == arrived.shape[0] == jobs
        or (trace is not None and tuple(trace.shape)[:3] != (CHANNELS, physics.steps + 1, jobs))
    ):
        raise ValueError("the arrays' shapes do not agree")
    cdef void* memory = allocate(
        sizeof(Block) + (shape.weight_count + value_rows(&shape)) * sizeof(Row)
    )
    cdef Block* block = <Block*>aligned_rows(memory)
    cdef Row* weight_rows = <Row*>(block + 1)
    cdef Row* values = weight_rows + shape.weight_count
    cdef Py_ssize_t job_in[LANES]
    cdef Py_ssize_t job, next_job = 0, finished = 0, individual = 0, trial = 0
    cdef bint recording = trace is not None
    cdef int lane, step

    with nogil:
        for lane in range(LANES):
            job_in[lane], block.ended[lane] = -1, True
        while True:
            while (lane := last_marked(block.ended)) >= 0:
                block.ended[lane] = False
                job = job_in[lane]
                if job >= 0:
                    fitness[job] = score(block, lane, physics.steps)
                    steps[job], arrived[job] = block.steps[lane], has_arrived(block, lane)
                    finished += 1
                if next_job == jobs:
                    job_in[lane], block.steps[lane] = -1, IDLE
                    continue
                place(block, lane, &starts[trial, 0])
                load_network(&shape, &weights[individual, 0], weight_rows, values, lane)
                job_in[lane] = next_job
                next_job, trial = next_job + 1, trial + 1
                if trial == trials:
                    individual, trial = individual + 1, 0
            if finished == jobs:
                break
            sense(block, values)
            think(&shape, weight_rows, values, block.drive)
            for lane in range(LANES if recording else 0):
                job = job_in[lane]
                if job >= 0:
                    step = block.steps[lane]
                    record(block, values, lane, &trace[0, step, job], trace.shape[1] * jobs)
            move(block, physics)
    PyMem_RawFree(memory)


cdef class Fleet:
    cdef Physics physics
    cdef void* memory
    cdef Block* blocks
    cdef Py_ssize_t count
    cdef readonly object state
    cdef readonly object scores
    cdef readonly object ended
    cdef readonly object arrived

    def __cinit__(self, Physics physics, Py_ssize_t count):
        if count < 1:
            raise ValueError("a fleet needs at least one robot")
        self.physics, self.count = physics, count
        self.state = np.zeros((CHANNELS, count), np.float32)
        self.scores = np.zeros(count, np.float32)
        self.ended, self.arrived = np.zeros(count, bool), np.zeros(count, bool)
        self.memory = allocate((count // LANES + 1) * sizeof(Block))
        self.blocks = <Block*>aligned_rows(self.memory)

    def __dealloc__(self):
        PyMem_RawFree(self.memory)

    def place(self, Py_ssize_t index, start):
        cdef float[4] numbers = start
        if not 0 <= index < self.count:
            raise IndexError(f"no robot {index}")
        place(&self.blocks[index // LANES], index % LANES, numbers)

    def sense(self):
        cdef float[:, ::1] state = self.state
        cdef Row inputs[2]
        cdef Py_ssize_t index
        cdef Block* block
        for index in range(self.count):
            block = &self.blocks[index // LANES]
            if index % LANES == 0:
                sense(block, inputs)
            record(block, inputs, index % LANES, &state[0, index], self.count)

    def advance(self, const float[:, ::1] drive not None):
        if drive.shape[0] != self.count or drive.shape[1] != 2:
            raise ValueError(f"expected {self.count} pairs of drives")
        cdef float[:, ::1] state = self.state
        cdef float[::1] scores = self.scores
        cdef unsigned char[::1] ended = self.ended, arrived = self.arrived
        cdef Py_ssize_t index
        cdef Block* block
        cdef int lane
        for index in range(self.count):
            block, lane = &self.blocks[index // LANES], index % LANES
            state[<int>COMMAND, index] = block.drive[0].lane[lane] = within(drive[index, 0], 1)
            state[<int>COMMAND + 1, index] = block.drive[1].lane[lane] = within(drive[index, 1], 1)
        for index in range(self.count):
            block, lane = &self.blocks[index // LANES], index % LANES
            if lane == 0:
                move(block, self.physics)
            ended[index], arrived[index] = block.ended[lane], has_arrived(block, lane)
            scores[index] = score(block, lane, self.physics.steps) if ended[index] else 0
