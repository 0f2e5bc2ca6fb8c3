"""One robot in each lane, with its host: how its trial is begun, observed and reported."""

from libc.stdint cimport uint64_t

from ..fastcore._control cimport Control, Readings, begin_trial
from ..fastcore._lanes cimport LANES, Row
from ..fastcore._packed cimport Rules
from ..fastcore._sums cimport Sums, begin_sums
from ._body cimport Body, place
from ._observe cimport Tally, begin_tally, observe_path, observe_pose
from ._world cimport Model

cdef enum:
    FURTHER_CHANNELS = 10  # in a trace, after the readings: see `channels_of` in batch.py
    TALLIES = 12  # TALLIES in batch.py

cdef struct Block:
    Body body
    Control control
    Sums sums
    Tally tally
    Readings readings


cdef inline void begin(
    const Model* model, const Rules* rules, Block* block, int lane, const float* start, uint64_t key
) noexcept nogil:
    place(model, &block.body, lane, start, key)
    block.body.charge.lane[lane] = rules.battery_steps + 1  # the first step spends one
    begin_trial(&block.control, lane, key)
    begin_sums(&block.sums, lane)
    begin_tally(&block.tally, &block.body, lane)


cdef inline void observe(
    const Model* model, const Rules* rules, Block* block, bint thorough
) noexcept nogil:
    if thorough:
        observe_path(model, &block.body, &block.tally)
    observe_pose(model, rules, &block.body, &block.control, &block.tally)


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


cdef inline float* record(
    const Block* block, uint64_t read, int used_lanes, float* out, Py_ssize_t stride
) noexcept nogil:
    """One step's channels, `stride` apart. Returns the place of the last, the contact."""
    cdef const Row* reading = &block.readings.sensor[0]
    while read:
        out = copy_rows(reading, read & 1, used_lanes, out, stride)
        read, reading = read >> 1, reading + 1
    out = copy_rows(block.readings.speed, 2, used_lanes, out, stride)
    out = copy_rows(block.control.command, 2, used_lanes, out, stride)
    out = copy_rows(&block.control.step_fitness, 1, used_lanes, out, stride)
    out = copy_rows(&block.body.x, 1, used_lanes, out, stride)
    out = copy_rows(&block.body.y, 1, used_lanes, out, stride)
    out = copy_rows(&block.body.cos, 1, used_lanes, out, stride)
    return copy_rows(&block.body.sin, 1, used_lanes, out, stride)


cdef inline void report(const Block* block, int lane, float* out, Py_ssize_t stride) noexcept nogil:
    """One trial's tallies so far, `stride` apart."""
    cdef float[TALLIES] tallies = [
        block.control.fitness.lane[lane],
        block.control.braked[lane],
        block.tally.contacts.lane[lane],
        block.tally.x.lane[lane],
        block.tally.y.lane[lane],
        block.tally.goal_steps.lane[lane],
        block.body.charge.lane[lane],
        block.tally.crossings.lane[lane],
        block.tally.distance_mm.lane[lane],
        block.sums.effort[lane],
        block.sums.line.lane[lane],
        block.sums.roaming.lane[lane],
    ]
    cdef int number
    for number in range(TALLIES):
        out[number * stride] = tallies[number]


cdef inline int channel_count(const Rules* rules) except -1:
    return (<object>rules.read).bit_count() + FURTHER_CHANNELS
