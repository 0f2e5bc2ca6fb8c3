"""The terms of a Khepera trial, the same on a cable and in a batch."""

from dataclasses import dataclass
from enum import IntEnum

from .network import Network

PERIOD_MS = 100
PERIOD_S = PERIOD_MS / 1000
SENSORS = 8
FULL_SCALE = 1023
DARK_READING = 500  # of the ambient light sensors
MIRRORED_SENSORS = (5, 4, 3, 2, 1, 0, 7, 6)  # Salomon's (14 - i) mod 8 + 1, counted from 0


class Outcome(IntEnum):
    """Where the recovery manoeuvre stands."""

    RECOVERING = 0
    FREED = 1
    TRAPPED = 2
    MOTOR_DEAD = 3


@dataclass(frozen=True)
class TrialRules:
    steps: int = 240
    top_speed: int = 40
    stall_steps: int = 0  # this many steps in a row below `stall_fitness` end a trial; 0: never
    stall_fitness: float = 0.0
    ambient_inputs: bool = False

    def as_struct(self, network: Network) -> dict[str, float]:
        """The fields of `Rules` in _control.pxd, once they are known to suit `network`."""
        if network.inputs != SENSORS * (2 if self.ambient_inputs else 1):
            raise ValueError(f"a network of {network.inputs} inputs does not fit these sensors")
        if self.steps < 1 or not 1 <= self.top_speed <= 127:
            raise ValueError("a trial needs at least one step, and a top speed from 1 to 127")
        return vars(self) | {"stall_steps": self.stall_steps or self.steps}
