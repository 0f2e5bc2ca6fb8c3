"""A two-wheeled robot in an arena: the tasks of the general kernel, and those of a port."""

from .task import DrivingTask

__all__ = ["DrivingTask"]
