"""A run's random streams. Each hangs off the seed by a path, so none depends on another's use."""

from enum import IntEnum

MAX_SEED = 2**63 - 1
RETEST_GENERATION = 0  # evolution counts from 1, so these trials are always fresh


class Stream(IntEnum):
    """The first step of a path. The numbers are part of what a seed means: never change them."""

    SEARCH = 0  # then generation
    NOISE = 1  # then generation, trial, individual
    START = 2  # then generation, trial
    RECOVERY = 3  # then generation, trial, individual
    LIGHTS = 4  # then generation
    ROTATION = 5
    ROBOT = 6  # then generation, trial
    OWN_ROBOT = 7
    FINALIST = 8  # then its number
    FEELING = 9
    CROWD = 10  # then generation, trial
