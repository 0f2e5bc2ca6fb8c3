"""Turn an arena and a profile into the kernels' model."""

from libc.math cimport M_LN2, M_PI, cos, log2, sin

from ..fastcore._lanes cimport raw_log2

from .grid import build_grid
from .profile import MM_PER_STEP_AT_UNIT_SPEED


cdef class World:
    def __cinit__(self, arena, profile, int top_speed):
        if not 1 <= top_speed <= 127:
            raise ValueError(f"the top speed must be from 1 to 127, not {top_speed}")
        self.arena, self.profile, self.top_speed = arena, profile, top_speed
        cdef Model* model = &self.model
        cdef int index

        longest_move_mm = top_speed * MM_PER_STEP_AT_UNIT_SPEED * max(profile.motor_gain)
        grid = build_grid(arena, profile.radius_mm, max(profile.range_mm, longest_move_mm + 1))
        self.surface_table, self.cell_table = grid.surfaces, grid.cells
        model.surfaces = <const Surface*>&self.surface_table[0, 0]
        model.cells = &self.cell_table[0]
        model.columns, model.rows = grid.columns, grid.rows
        model.left, model.bottom = grid.origin_mm
        model.cells_per_mm = 1 / grid.cell_mm

        # log2(reading) = log2(1023) - k (g - g0) / ln 2 + p log2(cos)
        cdef double raw_per_log2 = 2.0 ** 23, power, decay
        for index in range(8):
            power = profile.cone_power[index]
            decay = profile.decay_per_mm[index] / M_LN2 / power * raw_per_log2
            model.sensors[index] = Sensor(
                cos(profile.direction_deg[index] * M_PI / 180),
                sin(profile.direction_deg[index] * M_PI / 180),
                decay,
                power / raw_per_log2,
                raw_log2(1)
                - decay * profile.saturation_mm[index]
                - log2(1023) / power * raw_per_log2,
                profile.floor[index],
            )
        model.radius_mm = profile.radius_mm
        model.range_mm = profile.range_mm
        model.noise_floor = profile.noise_floor
        model.noise_growth = (profile.noise_peak - profile.noise_floor) / 1023
        model.ceiling = profile.ceiling
        model.gain[0], model.gain[1] = profile.motor_gain
        model.half_turn_per_mm = 0.5 / profile.wheel_base_mm
        model.lag_ms = profile.lag_ms

        if len(arena.lights) > MAX_LIGHTS or (grid.cells["count"] % MAY_HIDE).max() > MAX_NEARBY:
            raise ValueError("the arena is past the kernel's limits")
        model.light_count = len(arena.lights)
        for index in range(model.light_count):
            x_mm, y_mm, half_mm = arena.lights[index]
            model.lights[index] = Light(x_mm, y_mm, half_mm ** 1.5)
