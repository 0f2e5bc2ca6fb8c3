"""The batch's controller, fitness and recovery code, one robot and one step at a time."""

from libc.stdint cimport uint64_t

import numpy as np

from ._control cimport Control, Readings, add_fitness, begin_trial, feed_network, obey
from ._lanes cimport Row, within
from ._network cimport load_network, think, value_rows
from ._packed cimport MAX_READINGS, PackedPlan, PackedRules, PackedShape, Plan, Rules, Shape
from ._recovery cimport Manoeuvre, begin_recovery, recovery_step
from ._sums cimport Sums, add_sums


cdef Readings gather(speeds, places, values) except *:
    cdef Readings readings
    cdef int place
    readings.speed[0].lane[0], readings.speed[1].lane[0] = speeds
    for place, value in zip(places, values, strict=True):
        readings.sensor[place].lane[0] = value
    return readings


cdef class Brain:
    cdef Shape shape
    cdef float[::1] memory
    cdef Row* weights
    cdef Row* values

    def __cinit__(self, network, weights):
        self.shape = (<PackedShape?>network.shape).fields
        cdef const float[:, ::1] checked = network.checked_weights([weights])
        self.memory = np.zeros(self.shape.weight_count + value_rows(&self.shape), np.float32)
        self.weights = <Row*>&self.memory[0]
        self.values = self.weights + self.shape.weight_count
        load_network(&self.shape, &checked[0, 0], self.weights, self.values, 0)

    def think(self, inputs):
        cdef Row drive[2]
        cdef int index
        for index in range(self.shape.inputs):
            self.values[index].lane[0] = inputs[index]
        think(&self.shape, self.weights, self.values, drive)
        return drive[0].lane[0], drive[1].lane[0]

    @property
    def hidden(self):
        return [self.values[self.shape.inputs + unit].lane[0] for unit in range(self.shape.hidden)]


cdef class Pilot:
    cdef object decide
    cdef tuple read
    cdef Rules rules
    cdef Control control
    cdef Sums sums

    def __cinit__(self, decide, rules, uint64_t key):
        self.decide, self.read = decide, rules.read
        self.rules = (<PackedRules?>rules.pack()).fields
        begin_trial(&self.control, 0, key)

    def step(self, speeds, values):
        cdef Readings readings = gather(speeds, self.read, values)
        cdef Row inputs[MAX_READINGS]
        cdef Row drive[2]
        feed_network(&readings, &self.rules, inputs)
        left, right = self.decide([inputs[at].lane[0] for at in range(self.rules.input_count)])
        drive[0].lane[0], drive[1].lane[0] = within(left, 1), within(right, 1)
        add_fitness(&self.control, &readings, &self.rules)
        obey(&self.control, &readings, &self.rules, drive)
        add_sums(&self.sums, &self.control, &readings, &self.rules)
        return <int>self.control.command[0].lane[0], <int>self.control.command[1].lane[0]

    @property
    def running(self):
        return self.control.running[0] != 0

    @property
    def tallies(self):
        return {
            "salomon": self.control.fitness.lane[0],
            "braked": self.control.braked[0],
            "effort": <float>self.sums.effort[0],
            "line": self.sums.line.lane[0],
            "roaming": self.sums.roaming.lane[0],
        }

    @property
    def steps(self):
        return self.control.steps[0]

    @property
    def fitness(self):
        return self.control.fitness.lane[0]

    @property
    def step_fitness(self):
        return self.control.step_fitness.lane[0]


cdef class Recovery:
    cdef Plan plan
    cdef Manoeuvre manoeuvre

    def __cinit__(self, plan):
        self.plan = (<PackedPlan?>plan.pack()).fields
        begin_recovery(&self.manoeuvre)

    def step(self, speeds, proximity):
        cdef Readings readings = gather(speeds, range(self.plan.count), proximity)
        recovery_step(&self.manoeuvre, &self.plan, &readings)
        return <int>self.manoeuvre.command[0], <int>self.manoeuvre.command[1]

    @property
    def state(self):
        return self.manoeuvre.state
