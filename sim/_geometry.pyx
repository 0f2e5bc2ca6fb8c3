"""Nearest points on an arena's surfaces, in double precision, for setting trials up."""

from libc.math cimport INFINITY, hypot

import numpy as np

cdef struct Point:
    double x
    double y


cdef inline Point nearest(const double* ends, double x, double y) noexcept:
    cdef double along_x = ends[2] - ends[0], along_y = ends[3] - ends[1]
    cdef double share = (x - ends[0]) * along_x + (y - ends[1]) * along_y
    share = min(max(share / max(along_x * along_x + along_y * along_y, 1e-12), 0), 1)
    return Point(ends[0] + share * along_x, ends[1] + share * along_y)


def nearest_points(surfaces, points):
    cdef const double[:, ::1] rows = np.reshape(surfaces, (-1, 5))
    found = np.array(points, float, order="C")
    if rows.shape[0] != 1 and found.shape[found.ndim - 2:] != (rows.shape[0], 2):
        raise ValueError("give one surface, or one for each point")
    cdef double[:, ::1] out = found.reshape(-1, 2)
    cdef Py_ssize_t index, row = 0
    cdef Point point
    for index in range(out.shape[0]):
        point = nearest(&rows[row, 0], out[index, 0], out[index, 1])
        out[index, 0], out[index, 1] = point.x, point.y
        row = row + 1 if row + 1 < rows.shape[0] else 0
    return found


def distance_mm(const double[:, ::1] surfaces not None, double x_mm, double y_mm):
    cdef double least_mm = INFINITY
    cdef Py_ssize_t row
    cdef Point point
    if surfaces.shape[1] != 5:
        raise ValueError("a surface has five numbers")
    for row in range(surfaces.shape[0]):
        point = nearest(&surfaces[row, 0], x_mm, y_mm)
        least_mm = min(least_mm, hypot(point.x - x_mm, point.y - y_mm) - surfaces[row, 4])
    return least_mm
