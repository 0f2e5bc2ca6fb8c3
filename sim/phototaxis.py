"""Phototaxis trials in simulation, and where their lights stand. Lengths are in cm."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..fastcore import Network, uniforms
from ..protocol.timing import PERIOD_S
from .kernels import phototaxis as kernel
from .trace import Floats, Trace, Trials, channel_count, lay_out

CHANNELS = lay_out({"light": 2, "command": 2, "pose": 4})
HALF_SIDE_CM = 100
ROBOT_LIMIT_CM = 95
REACH_CM = 6
FREVO_LIGHT_SEED = 1234
NEAREST_LIGHT_CM, LIGHT_DISTANCES = 80, 25


@dataclass(frozen=True)
class PhototaxisBatch:
    network: Network
    steps: int = 300
    top_speed_cm_s: float = 30.0
    axle_cm: float = 5.0  # FREVO's 10 cm robot turns as if its axle were half that

    def __post_init__(self) -> None:
        if self.physics["top_turn"] > 2.3:  # the range of the kernel's sine and cosine
            raise ValueError("the robot would turn over 2.3 radians a step: widen axle_cm")

    @property
    def physics(self) -> dict[str, float]:
        top_step_cm = self.top_speed_cm_s * PERIOD_S
        top_turn = 2 * top_step_cm / self.axle_cm
        return {"steps": self.steps, "top_step_cm": top_step_cm, "top_turn": top_turn}

    def run(self, weights: Floats, starts: Floats, *, record: bool = False) -> Trials:
        """Run each row of `weights` from each start. Other threads may run meanwhile."""
        shape = len(weights), len(starts)
        jobs = shape[0] * shape[1]
        fitness, steps = np.empty(jobs, np.float32), np.empty(jobs, np.int32)
        arrived = np.empty(jobs, np.bool_)
        data = None
        if record:
            data = np.zeros((channel_count(CHANNELS), self.steps + 1, jobs), np.float32)
        kernel.run_trials(
            self.physics, self.network.shape, weights, starts, fitness, steps, arrived, data
        )
        trace = None if data is None else Trace(data, steps, CHANNELS)
        measures = {"fitness": fitness.reshape(shape), "success": arrived.reshape(shape)}
        return Trials(measures, steps.reshape(shape), trace)


def make_starts(headings_deg: ArrayLike, lights: ArrayLike) -> Floats:
    """The kernel's rows: the heading's cosine and sine, and the light's x and y."""
    headings = np.radians(np.asarray(headings_deg, np.float64))
    starts = np.empty((len(headings), 4), np.float32)
    starts[:, 0], starts[:, 1], starts[:, 2:] = np.cos(headings), np.sin(headings), lights
    return starts


def random_headings_deg(key: int, count: int) -> NDArray[np.float64]:
    return np.array([int(draw * 360) for draw in uniforms(key, count)], np.float64)


def random_lights(key: int, count: int) -> NDArray[np.float64]:
    """Lights drawn as FREVO draws them, less those that the walls put out of reach."""
    candidates = 2 * count + 32  # 99% can be reached
    draws = np.array(uniforms(key, 3 * candidates)).reshape(-1, 3)
    lights = _light_positions(np.floor(draws * (360, LIGHT_DISTANCES, LIGHT_DISTANCES)))
    beyond_cm = np.hypot(*np.maximum(np.abs(lights) - ROBOT_LIMIT_CM, 0).T)
    reachable: NDArray[np.float64] = lights[beyond_cm < REACH_CM][:count]
    return reachable


@cache
def frevo_lights(count: int) -> NDArray[np.float64]:
    """FREVO seeds each trial's light by the trial's number alone, so they never change."""
    streams = (_java_random(FREVO_LIGHT_SEED + trial) for trial in range(count))
    bounds = (360, LIGHT_DISTANCES, LIGHT_DISTANCES)
    return _light_positions(np.array([[next(bits) % n for n in bounds] for bits in streams], float))


def _light_positions(draws: NDArray[np.float64]) -> NDArray[np.float64]:
    bearing, radii_cm = np.radians(draws[:, 0]), NEAREST_LIGHT_CM + draws[:, 1:]
    return np.asarray(radii_cm * np.stack([np.cos(bearing), np.sin(bearing)], axis=1))


def _java_random(seed: int) -> Iterator[int]:
    """The 31-bit outputs of java.util.Random's linear congruential generator."""
    multiplier = 0x5DEECE66D
    state = seed ^ multiplier
    while True:
        state = (state * multiplier + 11) % 2**48
        yield state >> 17
