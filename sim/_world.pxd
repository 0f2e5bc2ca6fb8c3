"""An arena and a robot model, laid out for the kernels."""

from libc.stdint cimport int32_t

from ..fastcore._lanes cimport Vector
from ..fastcore._packed cimport MAX_INFRARED, MAX_READINGS

cdef enum:
    MAX_NEARBY = 128  # surfaces in reach of one cell
    MAX_LOOSE = 16  # cylinders that each trial places
    MAX_SPOTS = 34  # those, 16 lights, a goal and a trap
    MAX_OUTLINE = 16

cdef struct Surface:  # a wall, or a cylinder if it has no length
    float x
    float y
    float along_x
    float along_y
    float per_length_squared
    float clearance  # from the robot's centre at contact
    float padding[2]  # eight floats transpose cheaply into lanes

cdef struct Cell:  # the surfaces in reach of one square of the floor; those close enough to touch
    # come first, in the arena's order
    int32_t first
    int32_t counts  # from the lowest byte: how many; how many are close; if one may hide another

cdef struct Sensor:
    float axis_x
    float axis_y
    float decay  # of raw_log2(cos) per mm of gap
    float power  # from raw_log2 to log2 of the reading
    float peak  # raw_log2(cos) at which the reading is 1
    float floor
    float top  # where its curve levels off
    float x
    float y

cdef enum:  # the kinds in sensors.py
    RAY = 0
    BUMPER = 1
    FLOOR = 2
    BEARING = 3
    BATTERY = 4
    SIGHT = 5

cdef enum:  # TARGETS in sensors.py
    GOAL = 0
    ROBOT = 1  # of its own team
    RIVAL = 2
    DISC = 3
    WALL = 4

cdef struct Probe:  # any sensor but the infrared ones
    int kind
    int target
    float x
    float y
    float axis_x
    float axis_y
    float reach  # a ray's length; a bumper's least cosine; a floor sensor's radius;
    # 1 / the distance at which a bearing fades to half
    float low  # what a ray reads of nothing, and a floor sensor of black; for sight,
    # how many probes before it share its line
    float high
    float noise

cdef struct Patch:  # of floor: a box with round corners, so also a disc, or a piece of a line
    float x
    float y
    float cos
    float sin
    float half_length
    float half_width
    float radius
    float shade
    float charges

cdef struct Model:
    const Surface* surfaces
    const Cell* cells
    int columns
    int rows
    float left
    float bottom
    float cells_per_mm
    int infrared_count
    Sensor sensors[MAX_INFRARED]
    float full_scale
    float dark_reading  # of the ambient light sensors; 0 if there are none
    float radius_mm
    float range_mm
    float noise_floor
    float noise_growth
    float ceiling
    float gain[2]
    float half_turn_per_mm
    float lag_ms
    double mm_per_ms  # at unit speed
    float slip
    float speed_noise
    bint echoes_speeds
    int period_ms
    int delay_ms
    bint has_lap_centre
    float lap_x
    float lap_y
    float reach_mm  # past its radius, within which other bodies join the nearby surfaces; or -1
    float longest_move_mm
    bint has_surfaces  # that stay where they are in every trial
    bint has_cylinders
    bint freezes  # on contact
    bint has_positions  # for its infrared sensors; otherwise they lie on the rim
    int outline_count
    Vector outline[MAX_OUTLINE]
    int first_probe  # among the readings
    int probe_count
    Probe probes[MAX_READINGS]
    const Patch* patches
    int patch_count
    # A trial's spots, in this order: a goal and a trap, or neither; lights; loose cylinders.
    int first_light
    int first_loose
    int spot_count


cdef class World:
    cdef Model model
    cdef const float[:, ::1] surface_table
    cdef const float[:, ::1] patch_table
    cdef const Cell[::1] cell_table
    cdef readonly object arena
    cdef readonly object profile
    cdef readonly double top_speed
    cdef readonly int depth
