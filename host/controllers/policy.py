"""Policies: controllers that users write in NumPy, for many robots at once."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...fastcore import Brain, Network, Wiring
from ..algorithms import Layout
from ..base.errors import InputError, KhevoError
from ..base.given import explained, given, label_of
from ..base.settings import Choice, about
from ..base.shutdown import users_code
from .controller import Controller, Terminals, Weights

Floats = NDArray[np.float32]

MOST_ROBOTS, MOST_GENES = 4096, 2**24  # in one batch, so that its arrays stay small

_lock = threading.RLock()  # users need not write for threads


class Policy(ABC):
    """A controller of your own. One is made for each batch of trials, so it may keep a memory.

    Row i of `genomes`, of the inputs and of the outputs is robot i, and depends on no other row.
    """

    genes: ClassVar[int]  # in a genome
    initial_range: ClassVar[tuple[float, float]] = (-1.0, 1.0)  # of the first generation's genes
    biases: ClassVar[tuple[int, ...]] = ()  # which genes those are, for algorithm.bias_share

    def __init__(self, genomes: Floats) -> None:
        self.genomes = genomes

    @abstractmethod
    def act(self, inputs: Floats) -> ArrayLike:
        """From (robots, inputs), the (robots, 2) shares of the top speed, left wheel first."""


class PolicyCode(NamedTuple):
    kind: type[Policy]
    surroundings: Callable[[], AbstractContextManager[object]] = nullcontext  # its own modules

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around any use of an `Actor`."""
        with users_code(), _lock, self.surroundings(), np.errstate(all="ignore"):
            yield


class Actor:
    """A policy at work on some robots, with what it returns checked.

    It gets copies, in which the robots lie side by side in memory: NumPy is quickest along them.
    """

    def __init__(self, code: PolicyCode, weights: Weights) -> None:
        self._name, self._shape = code.kind.__name__, (len(weights), 2)
        try:
            self._policy = code.kind(np.array(weights, np.float32, order="F"))
        except (Exception, SystemExit) as error:
            raise self._failure(
                f"raised {explained(error)}, given genomes {weights.shape}"
            ) from error

    def __call__(self, inputs: Floats) -> Floats:
        try:
            drives = np.ascontiguousarray(self._policy.act(inputs.copy("F")), np.float32)
        except (Exception, SystemExit) as error:
            raise self._failure(
                f"raised {explained(error)}, given inputs {inputs.shape}"
            ) from error
        if drives.shape != self._shape:
            raise self._failure(f"returned shape {drives.shape}; act must return {self._shape}")
        if math.isnan(drives.max()):
            raise self._failure("returned nan; act must return numbers")
        return drives

    def _failure(self, what: str) -> KhevoError:
        return KhevoError(f"the policy {self._name} {what}")


@dataclass(frozen=True)
class PolicyNetwork(Network):
    """Stands where a network would. Its weights are genes that only its code understands."""

    genes: int = 1
    code: str = field(default="", compare=False)  # its name in this process

    @property
    def weight_count(self) -> int:
        return self.genes

    @property
    def shape(self) -> NoReturn:
        """No kernel may take it for the network that it is not."""
        raise InputError("this task runs only built-in controllers, and not a policy")

    def needed_code(self) -> PolicyCode:
        if not isinstance(code := given(self.code), PolicyCode):
            name = label_of(self.code) or "MyPolicy"
            raise InputError(
                f"the controller is the policy {name}, and files hold no code. Give it again, as "
                f"policy={name} in Python, or as --policy FILE.py:{name}"
            )
        return code


class PolicySettings(Choice, frozen=True, tag="policy"):
    """Stands in a file for a policy that a program gave."""

    OFFERED: ClassVar[bool] = False

    code: Annotated[str, about("the policy's name")] = ""
    genes: Annotated[int, about("in a genome", ge=1)] = 1
    initial_range: Annotated[tuple[float, float], about("of the first genes")] = (-1.0, 1.0)
    biases: Annotated[tuple[int, ...], about("which of the genes are biases")] = ()
    sample: Annotated[tuple[float, ...], about("of its outputs, to know it again by")] = ()

    def build(self, terminals: Terminals) -> Controller:
        network = PolicyNetwork(
            Wiring.SHORTCUT, len(terminals.inputs), genes=self.genes, code=self.code
        )
        low, high = (np.full(self.genes, end) for end in self.initial_range)
        genes = np.arange(self.genes)  # for crossover, each counts as a neuron
        is_bias = np.isin(genes, self.biases)
        return Controller(network, Layout(low, high, genes, is_bias=is_bias), genes)


def in_batches(
    network: PolicyNetwork, individuals: int, trials: int
) -> Iterator[tuple[slice, NDArray[np.intp], NDArray[np.intp]]]:
    """Every individual's trials in turn: each batch's place, and its robots' two numbers."""
    size, jobs = max(1, min(MOST_ROBOTS, MOST_GENES // network.genes)), individuals * trials
    for first in range(0, jobs, size):
        yield (
            slice(first, first + size),
            *np.divmod(np.arange(first, min(first + size, jobs)), trials),
        )


def can_run(network: Network) -> bool:
    """False for a policy whose code this process has not been given."""
    return not isinstance(network, PolicyNetwork) or given(network.code) is not None


def new_brain(network: Network, weights: Weights) -> Callable[[list[float]], Sequence[float]]:
    """One robot's controller for one trial: from its inputs to its two outputs."""
    if not isinstance(network, PolicyNetwork):
        return Brain(network, weights).think
    with (code := network.needed_code()).running():
        actor = Actor(code, weights[None])

    def think(inputs: list[float]) -> Sequence[float]:
        with code.running():
            drive: list[float] = actor(np.array([inputs], np.float32))[0].tolist()
        return drive

    return think
