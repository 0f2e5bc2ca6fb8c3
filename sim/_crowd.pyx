"""The general kernel with several bodies: each lane is an arena of robots, rivals and discs.

All robots sense and think, and then all bodies move. Built once per instruction set.
"""

from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t, uint64_t

import numpy as np

from ..fastcore._control cimport add_fitness, control_step, feed_network, obey
from ..fastcore._lanes cimport (
    LANES, Row, aligned_rows, allocate, at_least, at_most, from_zero_to, most, sqrtf, within,
)
from ..fastcore._network cimport load_network, value_rows
from ..fastcore._packed cimport PackedRules, PackedShape, Rules, Shape
from ..fastcore._random cimport subkey
from ..fastcore._sums cimport add_sums
from ._block cimport TALLIES, Block, begin, channel_count, copy_rows, observe, record, report
from ._body cimport DISCS, OURS, REFRESH_MS, Body, Crowd, Nearby, look_around
from ._jostle cimport Mask, Pair, Pairs, add_bodies, agree, keep_apart, list_pairs
from ._motion cimport Interval, Move, Stride, meet_surfaces, plan_interval, roll, shift
from ._observe cimport observe_move
from ._probes cimport sense
from ._world cimport Model, World

cdef enum:
    SIDES = 3
    ARENA_TALLIES = 3  # ARENA_TALLIES in crowd.py

cdef struct Side:  # a team, or the discs
    const Model* model
    const Rules* rules
    const Shape* shape
    const float* genomes  # a row for each job
    Row* weights
    Interval period
    int first  # among the bodies
    int count
    int channels  # of each in a trace

lanes = LANES


cdef class Arenas:
    """The memory of LANES arenas."""

    cdef Side sides[SIDES]
    cdef Crowd crowd
    cdef Block* blocks
    cdef Stride* strides
    cdef Move* free_moves
    cdef Row* bumped
    cdef Row* values
    cdef Mask* masks
    cdef Nearby* nearby
    cdef Pairs pairs
    cdef Row caught
    cdef Row scatter[2]  # the robots' and the discs' dispersion, each step's weighted by its number
    cdef int32_t busy[LANES]
    cdef int robots, value_stride, channels, start_width
    cdef int steered  # so many robots, the first ones, leave their thinking to a Fleet's caller
    cdef float longest_move_mm
    cdef list memory

    def __dealloc__(self):
        for address in self.memory or ():
            PyMem_RawFree(<void*><size_t>address)

    cdef void* take(self, size_t size) except NULL:
        cdef void* memory = allocate(size)
        self.memory.append(<size_t>memory)
        return aligned_rows(memory)

    cdef int set_up(
        self, teams, World disc_world, int disc_count, Py_ssize_t most_pairs, Py_ssize_t jobs
    ) except -1:
        """The caller keeps `teams` and `disc_world` alive."""
        cdef const float[:, ::1] genomes
        cdef Side* side
        cdef int which, bodies = 0
        cdef bint fits = 1 <= len(teams) <= 2 and teams[0][0] > 0
        for which in range(SIDES if fits else 0):
            side = &self.sides[which]
            side.first = bodies
            if which < len(teams):
                count, world, network, rules, genomes = teams[which]
                side.count, side.model = count, &(<World?>world).model
                side.shape = &(<PackedShape?>network).fields
                side.rules = &(<PackedRules?>rules).fields
                side.genomes, side.channels = &genomes[0, 0], channel_count(side.rules)
                side.period = plan_interval(side.model, side.model.period_ms, side.model.delay_ms)
                fits &= genomes.shape[0] == jobs and genomes.shape[1] == side.shape.weight_count
                fits &= side.shape.inputs == side.rules.input_count
            elif which == DISCS and disc_world is not None:
                side.count, side.model, side.channels = disc_count, &disc_world.model, 2
                side.rules = self.sides[0].rules
            fits &= not side.count or side.model.spot_count == self.sides[0].model.spot_count
            bodies, self.channels = bodies + side.count, self.channels + side.count * side.channels
        if not fits:
            raise ValueError("the teams do not fit together")
        self.start_width = 4 + 3 * self.sides[0].model.spot_count
        self.lay_out()
        self.pairs.listed = <Pair*>self.take(LANES * most_pairs * sizeof(Pair))
        return 0

    cdef int lay_out(self) except -1:
        """Once `sides` are filled in."""
        cdef Crowd* crowd = &self.crowd
        cdef size_t count = self.sides[<int>DISCS].first + self.sides[<int>DISCS].count
        cdef Side* side
        cdef int number, which
        self.memory, crowd.count, self.robots = [], count, self.sides[<int>DISCS].first
        crowd.x = <Row*>self.take(count * sizeof(Row))
        crowd.y = <Row*>self.take(count * sizeof(Row))
        crowd.radius_mm = <float*>self.take(count * sizeof(float))
        crowd.models = <const Model**>self.take(count * sizeof(Model*))
        crowd.side = <int*>self.take(count * sizeof(int))
        for which in range(SIDES):
            side = &self.sides[which]
            for number in range(side.first, side.first + side.count):
                crowd.radius_mm[number], crowd.side[number] = side.model.radius_mm, which
                crowd.models[number] = side.model
            if side.count and which != DISCS:
                side.weights = <Row*>self.take(side.shape.weight_count * sizeof(Row))
                self.value_stride = max(self.value_stride, value_rows(side.shape))
                self.longest_move_mm = most(self.longest_move_mm, side.model.longest_move_mm)
        self.blocks = <Block*>self.take(count * sizeof(Block))
        self.strides = <Stride*>self.take(count * sizeof(Stride))
        self.free_moves = <Move*>self.take(count * sizeof(Move))
        self.bumped = <Row*>self.take(count * sizeof(Row))
        self.values = <Row*>self.take(self.robots * self.value_stride * sizeof(Row))
        self.masks = <Mask*>self.take(count * (count // 32 + 1) * sizeof(Mask))
        if self.nearby == NULL:
            self.nearby = <Nearby*>self.take(sizeof(Nearby))
        return 0

    cdef void place(
        self, int lane, Py_ssize_t job, const float* starts, int width, uint64_t key
    ) noexcept nogil:
        cdef const Side* side
        cdef int number
        for number in range(self.crowd.count):
            side = &self.sides[self.crowd.side[number]]
            begin(side.model, side.rules, &self.blocks[number], lane, starts, subkey(key, number))
            starts += width
            if number < self.robots:
                load_network(
                    side.shape,
                    side.genomes + job * side.shape.weight_count,
                    side.weights,
                    self.values + number * self.value_stride,
                    lane,
                )
        self.caught.lane[lane] = self.scatter[0].lane[lane] = self.scatter[1].lane[lane] = 0
        self.busy[lane] = True

    cdef void sense_and_think(self) noexcept nogil:
        cdef const Side* side
        cdef Block* block
        cdef int number
        for number in range(self.crowd.count):
            self.crowd.x[number] = self.blocks[number].body.x
            self.crowd.y[number] = self.blocks[number].body.y
        for number in range(self.robots):
            side, block = &self.sides[self.crowd.side[number]], &self.blocks[number]
            look_around(side.model, &block.body, self.nearby, sensing=True)
            add_bodies(&self.crowd, number, side.model.reach_mm, self.busy, self.masks, self.nearby)
            sense(side.model, side.rules, &block.body, self.nearby, &block.readings)
            if number < self.steered:
                feed_network(&block.readings, side.rules, self.values + number * self.value_stride)
                add_fitness(&block.control, &block.readings, side.rules)
            else:
                control_step(
                    &block.control,
                    &block.readings,
                    side.rules,
                    side.shape,
                    side.weights,
                    self.values + number * self.value_stride,
                )
                add_sums(&block.sums, &block.control, &block.readings, side.rules)
            observe(side.model, side.rules, block, True)
        for number in range(self.robots, self.crowd.count):
            self.blocks[number].tally.x = self.crowd.x[number]
            self.blocks[number].tally.y = self.crowd.y[number]
        self.add_scatter(&self.sides[<int>OURS], &self.scatter[0])
        self.add_scatter(&self.sides[<int>DISCS], &self.scatter[1])

    cdef void add_scatter(self, const Side* side, Row* total) noexcept nogil:
        """Gauci et al.'s second moment about the centroid, times the step's number."""
        cdef const Row* xs = self.crowd.x + side.first
        cdef const Row* ys = self.crowd.y + side.first
        cdef Row centre_x, centre_y, squares
        cdef float count = side.count, x, y
        cdef int lane, number
        if side.count < 2:
            return
        for lane in range(LANES):
            centre_x.lane[lane] = centre_y.lane[lane] = squares.lane[lane] = 0
        for number in range(side.count):
            for lane in range(LANES):
                centre_x.lane[lane] += xs[number].lane[lane] / count
                centre_y.lane[lane] += ys[number].lane[lane] / count
        for number in range(side.count):
            for lane in range(LANES):
                x = xs[number].lane[lane] - centre_x.lane[lane]
                y = ys[number].lane[lane] - centre_y.lane[lane]
                squares.lane[lane] += x * x + y * y
        for lane in range(LANES):
            total.lane[lane] += squares.lane[lane] * <float>self.blocks[0].control.steps[lane]

    cdef void move(self) noexcept nogil:
        cdef const Side* side
        cdef Block* block
        cdef Stride* stride
        cdef Py_ssize_t first = 0, count
        cdef int lane, number
        for number in range(self.crowd.count):
            side, block = &self.sides[self.crowd.side[number]], &self.blocks[number]
            for lane in range(LANES):
                self.bumped[number].lane[lane] = 0
                self.strides[number].move.x.lane[lane] = self.strides[number].move.y.lane[lane] = 0
            if number < self.robots:
                stride = &self.strides[number]
                roll(side.model, &block.body, block.control.command, side.period, stride)
                self.free_moves[number] = self.strides[number].move

        list_pairs(&self.crowd, 2 * self.longest_move_mm + 1, self.busy, self.masks, &self.pairs)
        for lane in range(LANES):
            if agree(
                &self.crowd,
                self.pairs.listed + first,
                self.pairs.ends[lane] - first,
                lane,
                self.strides,
                self.bumped,
            ):
                self.caught.lane[lane] = 1
            first = self.pairs.ends[lane]

        for number in range(self.crowd.count):
            side, block = &self.sides[self.crowd.side[number]], &self.blocks[number]
            limit_length(&self.strides[number].move, self.longest_move_mm)
            look_around(side.model, &block.body, self.nearby, sensing=False)
            meet_surfaces(side.model, &block.body, self.nearby, &self.strides[number])

        first = 0
        for lane in range(LANES):
            count = self.pairs.ends[lane] - first
            if keep_apart(
                &self.crowd, self.pairs.listed + first, count, lane, self.strides, self.bumped
            ):
                self.caught.lane[lane] = 1
            first = self.pairs.ends[lane]

        for number in range(self.crowd.count):
            side, block = &self.sides[self.crowd.side[number]], &self.blocks[number]
            shift(&block.body, &self.strides[number].move)
            if number < self.robots:
                stride = &self.strides[number]
                feel_bumps(&block.body, &self.bumped[number], &self.free_moves[number], stride)
                observe_move(side.rules, &block.body, &block.control, &block.tally)
                for lane in range(LANES):
                    block.body.tick[lane] += side.model.period_ms // REFRESH_MS

    cdef void trace(self, int used_lanes, float* out, Py_ssize_t stride, bint moved) noexcept nogil:
        """Body after body. A robot's last channel, its contact, is known only after the move."""
        cdef const Side* side
        cdef const Block* block
        cdef Py_ssize_t last
        cdef int number
        for number in range(self.crowd.count):
            side, block = &self.sides[self.crowd.side[number]], &self.blocks[number]
            if number < self.robots and moved:
                last = (side.channels - 1) * stride
                copy_rows(&block.body.touching, 1, used_lanes, out + last, 0)
            elif number < self.robots:
                record(block, side.rules.read, used_lanes, out, stride)
            elif not moved:
                copy_rows(&block.body.x, 1, used_lanes, out, 0)
                copy_rows(&block.body.y, 1, used_lanes, out + stride, 0)
            out += side.channels * stride

    cdef void tell(
        self, int first_lane, int count, float* own, float* shared, Py_ssize_t jobs
    ) noexcept nogil:
        """The tallies so far of some lanes' trials, side by side among those of so many jobs."""
        cdef Py_ssize_t stride = self.crowd.count * jobs
        cdef int number, each, lane
        for each in range(count):
            lane = first_lane + each
            shared[each] = self.caught.lane[lane]
            shared[jobs + each] = self.scatter[0].lane[lane]
            shared[2 * jobs + each] = self.scatter[1].lane[lane]
        for number in range(self.crowd.count):
            for each in range(count):
                report(&self.blocks[number], first_lane + each, own + number * jobs + each, stride)

    cdef bint goes_on(self, int lane, bint end_on_catch) noexcept nogil:
        """A trial ends with that of any of its robots."""
        cdef int number
        for number in range(self.robots):
            if not self.blocks[number].control.running[lane]:
                return False
        return not (end_on_catch and self.caught.lane[lane])


cdef inline void limit_length(Move* move, float longest_mm) noexcept nogil:
    """Pushes may add up to more than the pairs and the grid were listed for."""
    cdef float x, y, length_mm, share
    cdef int lane
    for lane in range(LANES):
        x, y = move.x.lane[lane], move.y.lane[lane]
        length_mm = sqrtf(x * x + y * y)
        share = at_most(longest_mm / at_least(length_mm, 1e-6), 1)
        move.x.lane[lane] *= share
        move.y.lane[lane] *= share
        move.length.lane[lane] = length_mm * share


cdef inline void feel_bumps(
    Body* body, const Row* bumped, const Move* free, const Stride* stride
) noexcept nogil:
    """Another body holds the wheels back as a wall does."""
    cdef const Move* made = &stride.move
    cdef float one = 1, kept
    cdef int lane
    for lane in range(LANES):
        kept = made.x.lane[lane] * free.x.lane[lane] + made.y.lane[lane] * free.y.lane[lane]
        kept /= at_least(free.length.lane[lane] * free.length.lane[lane], 1e-9)
        kept = from_zero_to(kept, 1)
        body.held.lane[lane] = most(body.held.lane[lane], bumped.lane[lane] * (one - kept))
        body.touching.lane[lane] = most(body.touching.lane[lane], bumped.lane[lane])


def run_trials(
    teams,
    World disc_world,
    int disc_count,
    Py_ssize_t most_pairs,
    bint end_on_catch,
    const float[:, :, ::1] starts not None,
    const Py_ssize_t[::1] start_of not None,
    const uint64_t[::1] keys not None,
    float[:, :, ::1] tallies not None,
    float[:, ::1] arena_tallies not None,
    int32_t[::1] steps not None,
    float[:, :, ::1] trace,
):
    cdef Arenas arenas = Arenas()
    cdef Py_ssize_t jobs = keys.shape[0], job, next_job = 0, first = 0
    cdef bint recording = trace is not None
    arenas.set_up(teams, disc_world, disc_count, most_pairs, jobs)
    cdef int bodies = arenas.crowd.count
    if not (
        starts.shape[1] == bodies
        and starts.shape[2] == arenas.start_width
        and jobs == start_of.shape[0] == steps.shape[0]
        and 0 <= min(start_of) <= max(start_of) < starts.shape[0]
        and tuple(tallies.shape)[:3] == (TALLIES, bodies, jobs)
        and tuple(arena_tallies.shape)[:2] == (ARENA_TALLIES, jobs)
        and (
            not recording
            or tuple(trace.shape)[:3] == (arenas.channels, arenas.sides[0].rules.steps, jobs)
        )
    ):
        raise ValueError("the arrays' shapes do not agree")

    cdef Py_ssize_t job_in[LANES]
    cdef Py_ssize_t stride = arenas.sides[0].rules.steps * jobs
    cdef int lane, step = 0, busy = 0, used_lanes = 0
    with nogil:
        while busy or next_job < jobs:
            # A free lane takes the next trial at once. In a trace, though, all keep in step.
            if next_job < jobs and busy < (1 if recording else LANES):
                first, step = next_job, 0
                for lane in range(LANES):
                    if not arenas.busy[lane] and next_job < jobs:
                        job = job_in[lane] = next_job
                        arenas.place(
                            lane, job, &starts[start_of[job], 0, 0], starts.shape[2], keys[job]
                        )
                        next_job, busy = next_job + 1, busy + 1
                used_lanes = busy

            arenas.sense_and_think()
            if recording:
                arenas.trace(used_lanes, &trace[0, step, first], stride, False)
            arenas.move()
            if recording:
                arenas.trace(used_lanes, &trace[0, step, first], stride, True)
            step += 1

            for lane in range(LANES):
                if arenas.busy[lane] and not arenas.goes_on(lane, end_on_catch):
                    job, arenas.busy[lane], busy = job_in[lane], False, busy - 1
                    steps[job] = arenas.blocks[0].control.steps[lane]
                    arenas.tell(lane, 1, &tallies[0, 0, job], &arena_tallies[0, job], jobs)


cdef class Fleet:
    cdef list groups  # of Arenas
    cdef object held  # what they point into
    cdef Py_ssize_t count
    cdef bint end_on_catch
    cdef readonly object state
    cdef readonly object inputs
    cdef readonly object running

    def __cinit__(
        self,
        teams,
        World disc_world,
        int disc_count,
        Py_ssize_t most_pairs,
        bint end_on_catch,
        Py_ssize_t count,
    ):
        if count < 1:
            raise ValueError("a fleet needs at least one arena")
        self.held, self.count, self.end_on_catch = (tuple(teams), disc_world), count, end_on_catch
        self.groups = [Arenas() for _ in range(0, count, LANES)]
        cdef Arenas arenas = None
        for arenas in self.groups:
            arenas.nearby = (<Arenas>self.groups[0]).nearby  # large, and they use it in turn
            arenas.set_up(self.held[0], disc_world, disc_count, most_pairs, count)
            arenas.steered = arenas.sides[0].count
        self.state = np.zeros((arenas.channels, count), np.float32)
        shape = arenas.steered, arenas.sides[0].rules.input_count, count
        self.inputs, self.running = np.zeros(shape, np.float32), np.zeros(count, bool)

    def place(
        self,
        const Py_ssize_t[::1] numbers not None,
        const float[:, :, ::1] starts not None,
        const uint64_t[::1] keys not None,
    ):
        cdef Arenas arenas = self.groups[0]
        cdef Py_ssize_t row, job
        if (
            not numbers.shape[0] == starts.shape[0] == keys.shape[0]
            or starts.shape[1] != arenas.crowd.count
            or starts.shape[2] != arenas.start_width
        ):
            raise ValueError("the arrays' shapes do not agree")
        for row in range(numbers.shape[0]):
            job = numbers[row]
            if not 0 <= job < self.count:
                raise IndexError(f"no arena {job}")
            arenas = self.groups[job // LANES]
            arenas.place(job % LANES, job, &starts[row, 0, 0], starts.shape[2], keys[row])

    def sense(self):
        cdef float[:, ::1] state = self.state
        cdef float[:, :, ::1] inputs = self.inputs
        cdef Arenas arenas
        cdef Py_ssize_t first = 0
        cdef int number, used_lanes
        for arenas in self.groups:
            used_lanes = min(self.count - first, <Py_ssize_t>LANES)
            arenas.sense_and_think()
            arenas.trace(used_lanes, &state[0, first], self.count, False)
            for number in range(arenas.steered):
                copy_rows(
                    arenas.values + number * arenas.value_stride,
                    inputs.shape[1],
                    used_lanes,
                    &inputs[number, 0, first],
                    self.count,
                )
            first += LANES
        self.refresh_running()

    def steer(self, const float[:, :, ::1] drives not None):
        if tuple(drives.shape)[:3] != (self.count, len(self.inputs), 2):
            raise ValueError("expected a left and a right value for each robot of each arena")
        cdef float[:, ::1] state = self.state
        cdef Arenas arenas
        cdef Block* block
        cdef Py_ssize_t first = 0
        cdef int number, lane, wheel, used_lanes
        for arenas in self.groups:
            used_lanes = min(self.count - first, <Py_ssize_t>LANES)
            for number in range(arenas.steered):
                block = &arenas.blocks[number]
                for lane in range(used_lanes):
                    for wheel in range(2):
                        block.control.command[wheel].lane[lane] = within(
                            drives[first + lane, number, wheel], 1
                        )
                obey(&block.control, &block.readings, arenas.sides[0].rules, block.control.command)
                add_sums(&block.sums, &block.control, &block.readings, arenas.sides[0].rules)
            arenas.trace(used_lanes, &state[0, first], self.count, False)
            arenas.move()
            arenas.trace(used_lanes, &state[0, first], self.count, True)
            first += LANES
        self.refresh_running()

    def tallies(self):
        cdef Arenas arenas = self.groups[0]
        own = np.empty((TALLIES, arenas.crowd.count, self.count), np.float32)
        shared = np.empty((ARENA_TALLIES, self.count), np.float32)
        steps = np.empty(self.count, np.int32)
        cdef float[:, :, ::1] own_view = own
        cdef float[:, ::1] shared_view = shared
        cdef int32_t[::1] steps_view = steps
        cdef Py_ssize_t first = 0
        cdef int lane, used_lanes
        for arenas in self.groups:
            used_lanes = min(self.count - first, <Py_ssize_t>LANES)
            arenas.tell(0, used_lanes, &own_view[0, 0, first], &shared_view[0, first], self.count)
            for lane in range(used_lanes):
                steps_view[first + lane] = arenas.blocks[0].control.steps[lane]
            first += LANES
        return own, shared, steps

    cdef int refresh_running(self) except -1:
        cdef unsigned char[::1] running = self.running
        cdef Arenas arenas
        cdef Py_ssize_t job
        for job in range(self.count):
            arenas = self.groups[job // LANES]
            running[job] = arenas.goes_on(job % LANES, self.end_on_catch)
        return 0
