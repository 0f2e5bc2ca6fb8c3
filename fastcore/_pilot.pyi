from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from .network import Network
from .rules import RecoveryPlan, TrialRules

class Brain:
    """One network, with its memory."""

    def __init__(self, network: Network, weights: ArrayLike) -> None: ...
    def think(self, inputs: Sequence[float]) -> tuple[float, float]:
        """The left and right drive, in [-1, 1]."""
    @property
    def hidden(self) -> list[float]: ...

class Pilot:
    """Drives one trial: raw readings in, speed commands out, fitness accumulated.

    `decide` is the controller, such as `Brain.think`.
    """

    def __init__(
        self, decide: Callable[[list[float]], Sequence[float]], rules: TrialRules, key: int
    ) -> None: ...
    def step(self, speeds: Sequence[float], values: Sequence[float]) -> tuple[int, int]:
        """`values` are the readings that `rules.read` lists."""
    @property
    def running(self) -> bool: ...
    @property
    def tallies(self) -> dict[str, float]:
        """Those of the general kernel's that the readings and commands give."""
    @property
    def steps(self) -> int: ...
    @property
    def fitness(self) -> float: ...
    @property
    def step_fitness(self) -> float: ...

class Recovery:
    """The manoeuvre between trials. Step it until `state` is not RECOVERING."""

    def __init__(self, plan: RecoveryPlan) -> None: ...
    def step(self, speeds: Sequence[float], proximity: Sequence[float]) -> tuple[int, int]: ...
    @property
    def state(self) -> int: ...
