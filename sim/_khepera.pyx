"""Khepera trials in batches, and robots stepped from outside. Built once per instruction set."""

from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t, uint64_t

import numpy as np

from ..fastcore._control cimport (
    SENSORS, Control, Readings, Rules, add_fitness, begin_trial, command_wheels, control_step,
)
from ..fastcore._lanes cimport LANES, Row, aligned_rows, allocate, within
from ..fastcore._network cimport Shape, load_network, value_rows
from ..fastcore._random cimport subkey
from ..fastcore._recovery cimport FREED, RECOVERING, Manoeuvre, begin_recovery, recovery_step
from ._body cimport Body, Nearby, look_around, place, read_pose
from ._motion cimport Interval, advance, plan_interval
from ._sensors cimport REFRESH_MS, sense
from ._world cimport Model, World

cdef enum:
    PERIOD_MS = 100
    CHANNELS = 25  # KHEPERA_CHANNELS in trace.py

cdef struct Block:  # LANES robots, with their hosts
    Body body
    Readings readings
    Control control

cdef struct Workspace:
    Block block
    Nearby nearby

lanes = LANES


cdef void perceive(const Model* model, Block* block, Nearby* nearby, bint ambient) noexcept nogil:
    look_around(model, &block.body, nearby)
    sense(model, &block.body, nearby, ambient, &block.readings)


cdef void drive(const Model* model, Block* block, Nearby* nearby, Interval interval) noexcept nogil:
    advance(model, &block.body, nearby, block.control.command, interval)


cdef void drive_one_period(
    const Model* model, Block* block, Nearby* nearby, Interval period
) noexcept nogil:
    cdef int lane
    drive(model, block, nearby, period)
    for lane in range(LANES):
        block.body.tick[lane] += <int>PERIOD_MS // REFRESH_MS


cdef inline float* copy_rows(
    const Row* rows, int count, int used_lanes, float* out, Py_ssize_t stride
) noexcept nogil:
    cdef int row, lane
    for row in range(count):
        if used_lanes == LANES:
            (<Row*>out)[0] = rows[row]
        else:
            for lane in range(used_lanes):
                out[lane] = rows[row].lane[lane]
        out += stride
    return out


cdef void record(const Block* block, int used_lanes, float* out, Py_ssize_t stride) noexcept nogil:
    """One step's channels, `stride` apart, in the order of trace.py."""
    out = copy_rows(block.readings.proximity, SENSORS, used_lanes, out, stride)
    out = copy_rows(block.readings.ambient, SENSORS, used_lanes, out, stride)
    out = copy_rows(block.readings.speed, 2, used_lanes, out, stride)
    out = copy_rows(block.control.command, 2, used_lanes, out, stride)
    out = copy_rows(&block.control.step_fitness, 1, used_lanes, out, stride)
    out = copy_rows(&block.body.x, 1, used_lanes, out, stride)
    out = copy_rows(&block.body.y, 1, used_lanes, out, stride)
    out = copy_rows(&block.body.cos, 1, used_lanes, out, stride)
    copy_rows(&block.body.sin, 1, used_lanes, out, stride)


def run_trials(
    World world not None,
    Shape shape,
    Rules rules,
    const float[:, ::1] weights not None,
    const float[:, ::1] starts not None,
    const uint64_t[::1] trial_keys not None,
    uint64_t first_individual,
    float[::1] fitness not None,
    int32_t[::1] steps not None,
    float[:, :, ::1] trace,
    float[:, ::1] end_poses,
):
    cdef Py_ssize_t trials = starts.shape[0], jobs = weights.shape[0] * trials, first, job
    if (
        weights.shape[1] != shape.weight_count
        or starts.shape[1] != 4
        or trial_keys.shape[0] != trials
        or fitness.shape[0] != jobs
        or steps.shape[0] != jobs
        or (trace is not None and tuple(trace.shape)[:3] != (CHANNELS, rules.steps, jobs))
        or (end_poses is not None and tuple(end_poses.shape)[:2] != (jobs, 4))
    ):
        raise ValueError("the arrays' shapes do not agree")
    cdef const Model* model = &world.model
    cdef Interval period = plan_interval(model, PERIOD_MS, world.profile.delay_ms)
    cdef bint recording = trace is not None, ambient = rules.ambient_inputs, running
    cdef void* memory = allocate(
        sizeof(Workspace) + (shape.weight_count + value_rows(&shape)) * sizeof(Row) + 64
    )
    cdef Workspace* work = <Workspace*>aligned_rows(memory)
    cdef Block* block = &work.block
    cdef Row* weight_rows = aligned_rows(work + 1)
    cdef Row* values = weight_rows + shape.weight_count
    cdef int lane, used_lanes, step
    cdef uint64_t key

    with nogil:
        first = 0
        while first < jobs:
            used_lanes = min(jobs - first, <Py_ssize_t>LANES)
            for lane in range(LANES):
                job = first + min(lane, used_lanes - 1)  # spare lanes shadow the last trial
                key = subkey(trial_keys[job % trials], first_individual + job // trials)
                place(&block.body, lane, &starts[job % trials, 0], key)
                begin_trial(&block.control, lane, key)
                load_network(&shape, &weights[job // trials, 0], weight_rows, values, lane)
            for step in range(rules.steps):
                perceive(model, block, &work.nearby, ambient)
                running = control_step(
                    &block.control, &block.readings, &rules, &shape, weight_rows, values
                )
                if recording:
                    record(block, used_lanes, &trace[0, step, first], rules.steps * jobs)
                drive_one_period(model, block, &work.nearby, period)
                if not running:
                    break
            for lane in range(used_lanes):
                fitness[first + lane] = block.control.fitness.lane[lane]
                steps[first + lane] = block.control.steps[lane]
                if end_poses is not None:
                    read_pose(&block.body, lane, &end_poses[first + lane, 0])
            first += LANES
    PyMem_RawFree(memory)


def recover(World world not None, float[::1] pose not None, uint64_t key):
    if pose.shape[0] != 4:
        raise ValueError("a pose is x, y, cos and sin")
    cdef const Model* model = &world.model
    cdef Interval period = plan_interval(model, PERIOD_MS, world.profile.delay_ms)
    cdef Workspace work
    cdef Manoeuvre manoeuvre
    cdef int lane
    for lane in range(LANES):
        place(&work.block.body, lane, &pose[0], key)
    begin_recovery(&manoeuvre)
    while manoeuvre.outcome == RECOVERING:
        perceive(model, &work.block, &work.nearby, False)
        recovery_step(&manoeuvre, &work.block.readings)
        for lane in range(LANES):
            work.block.control.command[0].lane[lane] = manoeuvre.command[0]
            work.block.control.command[1].lane[lane] = manoeuvre.command[1]
        drive_one_period(model, &work.block, &work.nearby, period)
    read_pose(&work.block.body, 0, &pose[0])
    return manoeuvre.step, manoeuvre.outcome == FREED


cdef class Fleet:
    cdef World world
    cdef void* memory
    cdef Block* blocks
    cdef Nearby* nearby
    cdef Py_ssize_t count, block_count
    cdef long long[::1] clock_ms
    cdef readonly object state
    cdef readonly object travel_mm

    def __cinit__(self, World world not None, Py_ssize_t count):
        if count < 1:
            raise ValueError("a fleet needs at least one robot")
        self.world, self.count, self.block_count = world, count, (count + LANES - 1) // LANES
        self.state = np.zeros((CHANNELS, count), np.float32)
        self.travel_mm = np.zeros((count, 2))
        self.clock_ms = np.zeros(count, np.longlong)
        self.memory = allocate(self.block_count * sizeof(Block) + sizeof(Nearby))
        self.blocks = <Block*>aligned_rows(self.memory)
        self.nearby = <Nearby*>(self.blocks + self.block_count)

    def __dealloc__(self):
        PyMem_RawFree(self.memory)

    def place(self, Py_ssize_t index, pose, uint64_t key):
        cdef float[4] numbers = pose
        if not 0 <= index < self.count:
            raise IndexError(f"no robot {index}")
        cdef Block* block = &self.blocks[index // LANES]
        place(&block.body, index % LANES, numbers, key)
        begin_trial(&block.control, index % LANES, key)
        self.clock_ms[index] = 0

    def sense(self, Rules rules):
        cdef float[:, ::1] state = self.state
        cdef Py_ssize_t number
        cdef Block* block
        for number in range(self.block_count):
            block = &self.blocks[number]
            perceive(&self.world.model, block, self.nearby, rules.ambient_inputs)
            add_fitness(&block.control, &block.readings, rules)
            record(block, self.used_lanes(number), &state[0, number * LANES], self.count)

    def advance(
        self, const float[:, ::1] speeds not None, int duration_ms, int delay_ms, bint dither=False
    ):
        if speeds.shape[0] != self.count or speeds.shape[1] != 2:
            raise ValueError(f"expected {self.count} pairs of speeds")
        if not 0 <= delay_ms <= duration_ms <= PERIOD_MS:
            raise ValueError(f"the delay must lie within a duration of at most {PERIOD_MS} ms")
        cdef const Model* model = &self.world.model
        cdef Interval interval = plan_interval(model, duration_ms, delay_ms)
        cdef double[:, ::1] travel_mm = self.travel_mm
        cdef float top_speed = self.world.top_speed, limit = 1 if dither else top_speed
        cdef Py_ssize_t number, index
        cdef int lane, wheel
        cdef double swing_mm
        cdef Block* block
        for number in range(self.block_count):
            block = &self.blocks[number]
            for lane in range(self.used_lanes(number)):
                for wheel in range(2):
                    block.control.command[wheel].lane[lane] = within(
                        speeds[number * LANES + lane, wheel], limit
                    )
            if dither:
                command_wheels(&block.control, block.control.command, top_speed)
            look_around(model, &block.body, self.nearby)
            drive(model, block, self.nearby, interval)
            for lane in range(self.used_lanes(number)):
                index = number * LANES + lane
                swing_mm = block.body.half_turn.lane[lane] / model.half_turn_per_mm / 2
                travel_mm[index, 0] += block.body.forward_mm.lane[lane] - swing_mm
                travel_mm[index, 1] += block.body.forward_mm.lane[lane] + swing_mm
                self.clock_ms[index] += duration_ms
                block.body.tick[lane] = self.clock_ms[index] // REFRESH_MS

    cdef int used_lanes(self, Py_ssize_t block_number) noexcept:
        return min(self.count - block_number * LANES, <Py_ssize_t>LANES)
