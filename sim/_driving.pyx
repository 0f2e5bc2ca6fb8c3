"""The general kernel: two-wheeled robots in an arena. Built once per instruction set.

A step has four stages: sense, think, move and observe. Batches run all four here. A `Fleet` leaves
the thinking to its caller. _crowd.pyx runs the same stages for several robots in an arena.
"""

from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

import numpy as np

from ..fastcore._control cimport Control, add_fitness, control_step, feed_network, obey
from ..fastcore._lanes cimport LANES, Row, aligned_rows, allocate, last_marked, within
from ..fastcore._network cimport load_network, value_rows
from ..fastcore._packed cimport MAX_READINGS, PackedPlan, PackedRules, PackedShape, Rules, Shape
from ..fastcore._random cimport subkey
from ..fastcore._recovery cimport FREED, RECOVERING, Manoeuvre, begin_recovery, recovery_step
from ..fastcore._sums cimport add_sums, step_effort
from ._block cimport TALLIES, Block, begin, channel_count, copy_rows, observe, record, report
from ._body cimport REFRESH_MS, Nearby, look_around, read_pose
from ._motion cimport Interval, advance, plan_interval
from ._observe cimport observe_move
from ._probes cimport sense
from ._world cimport Model, World

cdef enum:
    COMMAND_FROM_END = 7  # where the command lies among a trace's channels

cdef struct Workspace:
    Block block
    Nearby nearby

lanes = LANES


cdef void perceive(
    const Model* model, const Rules* rules, Block* block, Nearby* nearby
) noexcept nogil:
    look_around(model, &block.body, nearby, sensing=True)
    sense(model, rules, &block.body, nearby, &block.readings)


cdef void drive(
    const Model* model, const Rules* rules, Block* block, Nearby* nearby, Interval interval
) noexcept nogil:
    advance(model, &block.body, nearby, block.control.command, interval)
    observe_move(rules, &block.body, &block.control, &block.tally)


cdef void drive_one_period(
    const Model* model, const Rules* rules, Block* block, Nearby* nearby, Interval period
) noexcept nogil:
    cdef int lane, ticks = model.period_ms // REFRESH_MS
    drive(model, rules, block, nearby, period)
    for lane in range(LANES):
        block.body.tick[lane] += ticks


cdef void settle(const Rules* rules, Block* block) noexcept nogil:
    """A frozen robot with no memory and no noise repeats this step to the end, so skip there.

    Call it before the move: by then a robot that touched has also felt its bumpers.
    """
    cdef int lane, steps = rules.steps
    cdef int32_t frozen, skipped
    for lane in range(LANES):
        frozen = (block.body.touching.lane[lane] > <float>0) & block.control.running[lane]
        skipped = frozen * (steps - block.control.steps[lane])
        block.sums.effort[lane] += <double>skipped * step_effort(&block.control, lane)
        block.control.running[lane] &= not frozen


cdef inline int count_running(const Control* control) noexcept nogil:
    cdef int lane, count = 0
    for lane in range(LANES):
        count += control.running[lane]
    return count


def run_trials(
    World world not None,
    PackedShape network not None,
    PackedRules packed_rules not None,
    const float[:, ::1] weights not None,
    const float[:, ::1] starts not None,
    const uint64_t[::1] trial_keys not None,
    uint64_t first_individual,
    bint thorough,
    bint settles,
    float[:, ::1] tallies not None,
    int32_t[::1] steps not None,
    float[:, :, ::1] trace,
    float[:, ::1] end_poses,
):
    cdef const Model* model = &world.model
    cdef const Shape* shape = &network.fields
    cdef const Rules* rules = &packed_rules.fields
    cdef Py_ssize_t trials = starts.shape[0], jobs = weights.shape[0] * trials
    cdef bint recording = trace is not None
    if (
        weights.shape[1] != shape.weight_count
        or shape.inputs != rules.input_count
        or starts.shape[1] != 4 + 3 * model.spot_count
        or trial_keys.shape[0] != trials
        or tallies.shape[0] != TALLIES
        or not tallies.shape[1] == steps.shape[0] == jobs
        or (recording and tuple(trace.shape)[:3] != (channel_count(rules), rules.steps, jobs))
        or (end_poses is not None and (end_poses.shape[0] != jobs or end_poses.shape[1] < 4))
    ):
        raise ValueError("the arrays' shapes do not agree")

    cdef Interval period = plan_interval(model, model.period_ms, model.delay_ms)
    cdef void* memory = allocate(
        sizeof(Workspace) + (shape.weight_count + value_rows(shape)) * sizeof(Row) + 64
    )
    cdef Workspace* work = <Workspace*>aligned_rows(memory)
    cdef Block* block = &work.block
    cdef Row* weight_rows = aligned_rows(work + 1)
    cdef Row* values = weight_rows + shape.weight_count
    cdef Py_ssize_t job_in[LANES]
    cdef int32_t ended[LANES]
    cdef int free_lanes[LANES]  # a stack, whose first LANES - busy places are in use
    cdef Py_ssize_t job, first = 0, next_job = 0, individual = 0, trial = 0
    cdef int lane, step = 0, busy = 0, used_lanes = 0
    cdef float* contact_channel = NULL
    cdef uint64_t key

    with nogil:
        for lane in range(LANES):  # until it has a trial, a lane waits out of everything's reach
            job_in[lane], block.body.x.lane[lane], block.body.y.lane[lane] = -1, -1e6, -1e6
            free_lanes[lane] = LANES - 1 - lane
        while busy or next_job < jobs:
            # A free lane takes the next trial at once. In a trace, though, all keep in step.
            if next_job < jobs and busy < (1 if recording else LANES):
                first, step = next_job, 0
                while busy < LANES and next_job < jobs:
                    lane = busy if recording else free_lanes[LANES - 1 - busy]
                    key = subkey(trial_keys[trial], first_individual + individual)
                    begin(model, rules, block, lane, &starts[trial, 0], key)
                    load_network(shape, &weights[individual, 0], weight_rows, values, lane)
                    job_in[lane], next_job, busy = next_job, next_job + 1, busy + 1
                    trial += 1
                    if trial == trials:
                        individual, trial = individual + 1, 0
                used_lanes = busy

            perceive(model, rules, block, &work.nearby)
            control_step(&block.control, &block.readings, rules, shape, weight_rows, values)
            if thorough:
                add_sums(&block.sums, &block.control, &block.readings, rules)
            observe(model, rules, block, thorough)
            if settles:
                settle(rules, block)
            if recording:
                contact_channel = record(
                    block, rules.read, used_lanes, &trace[0, step, first], rules.steps * jobs
                )
            drive_one_period(model, rules, block, &work.nearby, period)
            if recording:
                copy_rows(&block.body.touching, 1, used_lanes, contact_channel, 0)
            step += 1

            if count_running(&block.control) == busy:
                continue
            for lane in range(LANES):
                ended[lane] = (job_in[lane] >= 0) & (not block.control.running[lane])
            while (lane := last_marked(ended)) >= 0:
                job = job_in[lane]
                report(block, lane, &tallies[0, job], jobs)
                steps[job] = block.control.steps[lane]
                if end_poses is not None:
                    read_pose(&block.body, lane, &end_poses[job, 0])
                job_in[lane], ended[lane] = -1, False
                busy -= 1
                free_lanes[LANES - 1 - busy] = lane
    PyMem_RawFree(memory)


def recover(
    World world not None, PackedPlan plan not None, float[::1] pose not None, uint64_t key
):
    cdef const Model* model = &world.model
    if pose.shape[0] != 4 + 3 * model.spot_count or plan.fields.count != model.infrared_count:
        raise ValueError("the pose or the plan does not fit")
    cdef Interval period = plan_interval(model, model.period_ms, model.delay_ms)
    cdef Workspace work
    cdef Rules rules  # none: it reads its infrared sensors, and nothing ends the manoeuvre
    memset(&rules, 0, sizeof(Rules))
    cdef Manoeuvre manoeuvre
    cdef int lane
    for lane in range(LANES):
        begin(model, &rules, &work.block, lane, &pose[0], key)
        work.block.tally.touched.lane[lane] = 1  # a contact that the trial left is not a new one
    begin_recovery(&manoeuvre)
    while manoeuvre.state == RECOVERING:
        perceive(model, &rules, &work.block, &work.nearby)
        recovery_step(&manoeuvre, &plan.fields, &work.block.readings)
        for lane in range(LANES):
            work.block.control.command[0].lane[lane] = manoeuvre.command[0]
            work.block.control.command[1].lane[lane] = manoeuvre.command[1]
        drive_one_period(model, &rules, &work.block, &work.nearby, period)
    read_pose(&work.block.body, 0, &pose[0])
    return manoeuvre.step, manoeuvre.state == FREED, <int>work.block.tally.contacts.lane[0]


cdef class Fleet:
    cdef World world
    cdef Rules rules
    cdef void* memory
    cdef Block* blocks
    cdef Nearby* nearby
    cdef Py_ssize_t count, block_count
    cdef long long[::1] clock_ms
    cdef float[:, ::1] state_view, inputs_view
    cdef unsigned char[::1] running_view
    cdef int32_t[::1] steps_view
    cdef readonly object state
    cdef readonly object inputs
    cdef readonly object running
    cdef readonly object steps
    cdef readonly object travel_mm

    def __cinit__(self, World world not None, PackedRules rules not None, Py_ssize_t count):
        if count < 1:
            raise ValueError("a fleet needs at least one robot")
        self.world, self.rules = world, rules.fields
        self.count, self.block_count = count, (count + LANES - 1) // LANES
        self.state = np.zeros((channel_count(&self.rules), count), np.float32)
        self.inputs = np.zeros((self.rules.input_count, count), np.float32)
        self.running, self.steps = np.zeros(count, bool), np.zeros(count, np.int32)
        self.state_view, self.inputs_view = self.state, self.inputs
        self.running_view, self.steps_view = self.running, self.steps
        self.travel_mm = np.zeros((count, 2))
        self.clock_ms = np.zeros(count, np.longlong)
        self.memory = allocate(self.block_count * sizeof(Block) + sizeof(Nearby))
        self.blocks = <Block*>aligned_rows(self.memory)
        self.nearby = <Nearby*>(self.blocks + self.block_count)

    def __dealloc__(self):
        PyMem_RawFree(self.memory)

    def place(
        self,
        const Py_ssize_t[::1] robots not None,
        const float[:, ::1] starts not None,
        const uint64_t[::1] keys not None,
    ):
        cdef const Model* model = &self.world.model
        cdef Py_ssize_t number, index
        cdef Block* block
        if (
            not robots.shape[0] == starts.shape[0] == keys.shape[0]
            or starts.shape[1] != 4 + 3 * model.spot_count
        ):
            raise ValueError("the arrays' shapes do not agree")
        for number in range(robots.shape[0]):
            index = robots[number]
            if not 0 <= index < self.count:
                raise IndexError(f"no robot {index}")
            block = &self.blocks[index // LANES]
            begin(model, &self.rules, block, index % LANES, &starts[number, 0], keys[number])
            self.clock_ms[index] = 0

    def sense(self, bint recording=True):
        cdef const Model* model = &self.world.model
        cdef float[:, ::1] state = self.state_view, inputs = self.inputs_view
        cdef Row scaled[MAX_READINGS]
        cdef Py_ssize_t number, first
        cdef int used_lanes
        cdef Block* block
        cdef float* contact
        for number in range(self.block_count):
            block, first, used_lanes = &self.blocks[number], number * LANES, self.used_lanes(number)
            perceive(model, &self.rules, block, self.nearby)
            add_fitness(&block.control, &block.readings, &self.rules)
            observe(model, &self.rules, block, True)
            if recording:
                contact = record(block, self.rules.read, used_lanes, &state[0, first], self.count)
                copy_rows(&block.body.touching, 1, used_lanes, contact, 0)
            if self.rules.input_count:
                feed_network(&block.readings, &self.rules, scaled)
                copy_rows(scaled, self.rules.input_count, used_lanes, &inputs[0, first], self.count)
            self.note_progress(number)

    def steer(self, const float[:, ::1] drives not None):
        cdef const Model* model = &self.world.model
        cdef Interval period = plan_interval(model, model.period_ms, model.delay_ms)
        cdef Py_ssize_t number
        cdef Block* block
        for number in range(self.block_count):
            block = self.command(number, drives, 1)
            obey(&block.control, &block.readings, &self.rules, block.control.command)
            add_sums(&block.sums, &block.control, &block.readings, &self.rules)
            drive_one_period(model, &self.rules, block, self.nearby, period)
            self.note_move(number)

    def advance(self, const float[:, ::1] speeds not None, int duration_ms, int delay_ms):
        cdef const Model* model = &self.world.model
        if not 0 <= delay_ms <= duration_ms <= model.period_ms:
            raise ValueError("the delay must lie within a duration of at most a period")
        cdef Interval interval = plan_interval(model, duration_ms, delay_ms)
        cdef double[:, ::1] travel_mm = self.travel_mm
        cdef Py_ssize_t number, index
        cdef double swing_mm
        cdef Block* block
        cdef int lane
        for number in range(self.block_count):
            block = self.command(number, speeds, self.world.top_speed)
            drive(model, &self.rules, block, self.nearby, interval)
            self.note_move(number)
            for lane in range(self.used_lanes(number)):
                index = number * LANES + lane
                swing_mm = block.body.half_turn.lane[lane] / model.half_turn_per_mm / 2
                travel_mm[index, 0] += block.body.forward_mm.lane[lane] - swing_mm
                travel_mm[index, 1] += block.body.forward_mm.lane[lane] + swing_mm
                self.clock_ms[index] += duration_ms
                block.body.tick[lane] = self.clock_ms[index] // REFRESH_MS

    def poses(self):
        poses = np.empty((self.count, 4), np.float32)
        cdef float[:, ::1] out = poses
        cdef Py_ssize_t index
        for index in range(self.count):
            read_pose(&self.blocks[index // LANES].body, index % LANES, &out[index, 0])
        return poses

    def tallies(self):
        tallies = np.empty((TALLIES, self.count), np.float32)
        cdef float[:, ::1] out = tallies
        cdef Py_ssize_t number
        cdef int lane
        for number in range(self.block_count):
            for lane in range(self.used_lanes(number)):
                report(&self.blocks[number], lane, &out[0, number * LANES + lane], self.count)
        return tallies

    cdef Block* command(
        self, Py_ssize_t number, const float[:, ::1] wheels, float limit
    ) except NULL:
        """Ready one block for its move."""
        if wheels.shape[0] != self.count or wheels.shape[1] != 2:
            raise ValueError(f"expected a left and a right value for each of {self.count} robots")
        cdef Block* block = &self.blocks[number]
        cdef const float* pairs = &wheels[number * LANES, 0]
        cdef int lane
        for lane in range(self.used_lanes(number)):
            block.control.command[0].lane[lane] = within(pairs[2 * lane], limit)
            block.control.command[1].lane[lane] = within(pairs[2 * lane + 1], limit)
        look_around(&self.world.model, &block.body, self.nearby, sensing=False)
        return block

    cdef void note_move(self, Py_ssize_t number) noexcept:
        cdef const Block* block = &self.blocks[number]
        cdef float* contact = &self.state_view[self.state_view.shape[0] - 1, number * LANES]
        cdef float* command = contact - <int>COMMAND_FROM_END * self.count
        copy_rows(block.control.command, 2, self.used_lanes(number), command, self.count)
        copy_rows(&block.body.touching, 1, self.used_lanes(number), contact, 0)
        self.note_progress(number)

    cdef void note_progress(self, Py_ssize_t number) noexcept:
        cdef const Control* control = &self.blocks[number].control
        cdef unsigned char* running = &self.running_view[number * LANES]
        cdef int32_t* steps = &self.steps_view[number * LANES]
        cdef int lane
        for lane in range(self.used_lanes(number)):
            running[lane], steps[lane] = control.running[lane], control.steps[lane]

    cdef int used_lanes(self, Py_ssize_t block_number) noexcept:
        return min(self.count - block_number * LANES, <Py_ssize_t>LANES)
