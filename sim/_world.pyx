"""Turn an arena and a profile into the kernels' model."""

from libc.math cimport M_LN2, M_PI, ceil, cos, log2, sin

from ..fastcore._lanes cimport raw_log2

from .grid import build_grid

MAX_HALF_TURN = 2.6  # radians in a step: the reach of the polynomials in _lanes.pxd
REACH_GRAIN_MM = 5  # so that robots that differ a little share a grid


cdef class World:
    def __cinit__(self, arena, profile, double top_speed, int period_ms, double pushed_mm=0):
        self.arena, self.profile, self.top_speed = arena, profile, top_speed
        cdef Model* model = &self.model
        cdef int index

        step_mm = top_speed * profile.step_mm(period_ms) * max(profile.motor_gain)
        if step_mm / profile.wheel_base_mm > MAX_HALF_TURN:
            raise ValueError(
                "the robot could spin most of a turn in one step; lower its top speed or its period"
            )
        longest_move_mm = step_mm * (1 + profile.speed_noise)
        touch_mm = ceil((max(longest_move_mm, pushed_mm) + 1) / REACH_GRAIN_MM) * REACH_GRAIN_MM
        reach_mm = max(profile.reach_mm, touch_mm)
        if profile.outline_mm:  # a corner that swings into a wall is pushed out, by any distance
            touch_mm = reach_mm
        elif profile.contact == "freeze":  # any move is allowed, so only the present gap counts
            touch_mm = 1
        grid = build_grid(arena, profile.radius_mm, reach_mm, touch_mm, profile.closest_mm)
        model.longest_move_mm, self.depth = longest_move_mm, grid.depth + arena.spot_counts[2]
        model.reach_mm = profile.body_reach_mm
        self.surface_table, self.cell_table = grid.surfaces, grid.cells
        model.surfaces = <const Surface*>&self.surface_table[0, 0]
        model.cells = &self.cell_table[0]
        model.columns, model.rows = grid.columns, grid.rows
        model.left, model.bottom = grid.origin_mm
        model.cells_per_mm = 1 / grid.cell_mm

        # log2(reading) = log2(gain x full scale) - k (g - g0) / ln 2 + p log2(cos)
        cdef double raw_per_log2 = 2.0 ** 23, power, decay
        model.infrared_count = profile.infrared_count
        for index in range(model.infrared_count):
            gain = profile.sensor_gain[index] if profile.sensor_gain else 1
            power = profile.cone_power[index]
            decay = profile.decay_per_mm[index] / M_LN2 / power * raw_per_log2
            model.sensors[index] = Sensor(
                cos(profile.direction_deg[index] * M_PI / 180),
                sin(profile.direction_deg[index] * M_PI / 180),
                decay,
                power / raw_per_log2,
                raw_log2(1)
                - decay * profile.saturation_mm[index]
                - log2(gain * profile.full_scale) / power * raw_per_log2,
                profile.floor[index],
                gain * profile.full_scale if gain < 1 else 1e30,
                0,
                0,
            )
        model.radius_mm = profile.radius_mm
        model.range_mm = profile.range_mm
        model.noise_floor = profile.noise_floor
        model.noise_growth = (profile.noise_peak - profile.noise_floor) / profile.full_scale
        model.ceiling = profile.ceiling
        model.gain[0], model.gain[1] = profile.motor_gain
        model.half_turn_per_mm = 0.5 / profile.wheel_base_mm
        model.lag_ms = max(profile.lag_ms, 1e-9)
        model.full_scale, model.dark_reading = profile.full_scale, profile.dark_reading
        model.mm_per_ms = profile.speed_unit_mm_s / 1000
        model.slip, model.speed_noise = profile.slip, profile.speed_noise
        model.echoes_speeds = profile.speeds == "echoed"
        model.period_ms, model.delay_ms = period_ms, min(profile.delay_ms, period_ms)
        model.has_lap_centre = arena.lap_centre is not None
        model.lap_x, model.lap_y = arena.lap_centre or (0, 0)

        model.freezes = profile.contact == "freeze"
        model.has_positions = len(profile.position_mm) > 0
        for index, (x_mm, y_mm) in enumerate(profile.position_mm):
            model.sensors[index].x, model.sensors[index].y = x_mm, y_mm
        model.outline_count = len(profile.outline_mm)
        for index, (x_mm, y_mm) in enumerate(profile.outline_mm):
            model.outline[index] = Vector(x_mm, y_mm)
        probes = [probe for group in profile.sensors for probe in group.probes()]
        model.first_probe, model.probe_count = profile.first_probe, len(probes)
        for index, probe in enumerate(probes):
            model.probes[index] = probe

        self.patch_table = arena.patches
        model.patch_count = self.patch_table.shape[0]
        model.patches = <const Patch*>&self.patch_table[0, 0] if model.patch_count else NULL
        goals, lights, loose = arena.spot_counts
        model.first_light, model.first_loose = goals, goals + lights
        model.spot_count = goals + lights + loose
        model.has_surfaces = len(arena.surfaces) > 0
        model.has_cylinders = len(arena.cylinders) + loose > 0
        if grid.depth > MAX_NEARBY or model.spot_count > MAX_SPOTS or loose > MAX_LOOSE:
            raise ValueError("the arena is past the kernel's limits")

    @property
    def longest_move_mm(self):
        return self.model.longest_move_mm
