from collections.abc import Sequence

from numpy.typing import ArrayLike

from .khepera import TrialRules
from .network import Network

class Brain:
    """One network, with its memory."""

    def __init__(self, network: Network, weights: ArrayLike) -> None: ...
    def think(self, inputs: Sequence[float]) -> tuple[float, float]:
        """The left and right drive, in [-1, 1]."""

class Pilot:
    """One Khepera trial: raw readings in, speed commands out, fitness accumulated."""

    def __init__(
        self, network: Network, weights: ArrayLike, rules: TrialRules, key: int
    ) -> None: ...
    def step(
        self, speeds: Sequence[int], proximity: Sequence[int], ambient: Sequence[int] = ()
    ) -> tuple[int, int]: ...
    @property
    def running(self) -> bool: ...
    @property
    def steps(self) -> int: ...
    @property
    def fitness(self) -> float: ...
    @property
    def step_fitness(self) -> float: ...

class Recovery:
    """The manoeuvre between trials. Step it until `outcome` is not RECOVERING."""

    def step(self, speeds: Sequence[int], proximity: Sequence[int]) -> tuple[int, int]: ...
    @property
    def outcome(self) -> int: ...
