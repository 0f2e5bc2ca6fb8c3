"""The batch's controller, fitness and recovery code, one robot and one step at a time."""

from libc.stdint cimport uint64_t

import numpy as np

from ._control cimport SENSORS, Control, Readings, Rules, begin_trial, control_step
from ._lanes cimport Row
from ._network cimport Shape, load_network, think, value_rows
from ._recovery cimport Manoeuvre, begin_recovery, recovery_step


cdef Readings gather(speeds, proximity, ambient) except *:
    cdef Readings readings
    cdef int index
    for index in range(2):
        readings.speed[index].lane[0] = speeds[index]
    for index in range(SENSORS):
        readings.proximity[index].lane[0] = proximity[index]
        readings.ambient[index].lane[0] = ambient[index] if len(ambient) else 0
    return readings


cdef class Brain:
    cdef Shape shape
    cdef float[::1] memory
    cdef Row* weights
    cdef Row* values

    def __cinit__(self, network, weights):
        self.shape = network.shape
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


cdef class Pilot:
    cdef Brain brain
    cdef Rules rules
    cdef Control control

    def __cinit__(self, network, weights, rules, uint64_t key):
        self.brain = Brain(network, weights)
        self.rules = rules.as_struct(network)
        begin_trial(&self.control, 0, key)

    def step(self, speeds, proximity, ambient=()):
        cdef Readings readings = gather(speeds, proximity, ambient)
        control_step(
            &self.control,
            &readings,
            &self.rules,
            &self.brain.shape,
            self.brain.weights,
            self.brain.values,
        )
        return <int>self.control.command[0].lane[0], <int>self.control.command[1].lane[0]

    @property
    def running(self):
        return self.control.running[0] != 0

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
    cdef Manoeuvre state

    def __cinit__(self):
        begin_recovery(&self.state)

    def step(self, speeds, proximity):
        cdef Readings readings = gather(speeds, proximity, ())
        recovery_step(&self.state, &readings)
        return <int>self.state.command[0], <int>self.state.command[1]

    @property
    def outcome(self):
        return self.state.outcome
