"""Fitness functions that users write. Loading one runs their file."""

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ...sim import Profile, Trace
from ...sim.trace import Channels, NotRecordedError, channel_count
from ..base.errors import InputError, KhevoError
from ..base.given import MARK, explained, given, label_of
from ..base.shutdown import users_code
from .function_digest import function_digest
from .lamp import drive_to_lamp, seek_lamp
from .user_modules import UserModules, load_named

SHIPPED: dict[str, Callable[..., Any]] = {"lamp": seek_lamp, "lamp-forward": drive_to_lamp}
LARGEST_FITNESS = 1e30
FAILED = "the fitness function"  # how the message of its failure begins


def fitness_file(reference: str | None) -> Path | None:
    """The file that `task.fitness` would load, if any."""
    return Path(reference.rpartition(":")[0]) if reference and ":" in reference else None


class UserFitness:
    """Calls a function on recorded trials, and checks what it returns.

    Equal `digest`s mean the same function in the same code, wherever its file lies.
    """

    def __init__(self, reference: str) -> None:
        self.reference, self._path = reference, fitness_file(reference)
        self._modules: UserModules | None = None
        self._function = self._load()
        self._lock = threading.Lock()  # users need not write for threads
        self._file_digest = self._modules.digest() if self._modules else ""

    @property
    def digest(self) -> str:
        if self.is_given:
            return function_digest(self._function)
        name = self.reference.rpartition(":")[2]
        return f"{name}:{self._file_digest}" if self._modules else name.lower()

    @property
    def is_given(self) -> bool:
        """As an object, by a program."""
        return self._path is None and MARK in self.reference

    def for_robot(self, robot: Profile | None) -> "UserFitness":
        """A shipped function goes by the scales of the robot's sensors."""
        if self._path or self.is_given:
            return self
        fitted = copy(self)
        fitted._function = partial(self._function, robot=robot)  # type: ignore[call-arg]
        return fitted

    def _load(self) -> Callable[[Trace], Any]:
        if self.is_given:
            if not callable(found := given(self.reference)):
                name = label_of(self.reference)
                raise InputError(
                    f"{FAILED} {name} was given in Python, and files hold no code. Give it again, "
                    f"as fitness={name}, or from a file, as --set task.fitness=FILE.py:{name}"
                )
            return found
        if self._path is None:
            if self.reference.lower() not in SHIPPED:
                raise InputError(
                    f'task.fitness = "{self.reference}": name the file and the function in it, '
                    'as "my_fitness.py:fitness"'
                )
            return SHIPPED[self.reference.lower()]
        if not self._path.is_file():
            raise InputError(
                f"task.fitness: there is no file {self._path}; if it has moved, add "
                "--set task.fitness=FILE:FUNCTION"
            )
        function, self._modules = load_named(
            self._path, self.reference.rpartition(":")[2], "function"
        )
        return cast(Callable[[Trace], Any], function)

    def __call__(self, trace: Trace) -> dict[str, NDArray[np.float32]]:
        """The function returns the fitness, or a dictionary of measures with that among them."""
        trace.data.flags.writeable = False  # a tethered trace is the record of robot time
        own_modules = self._modules.in_place() if self._modules else nullcontext()
        try:
            with users_code(), self._lock, own_modules, np.errstate(all="ignore"):
                returned = self._function(trace)
                named = returned if isinstance(returned, Mapping) else {"fitness": returned}
                measures = {name: np.asarray(each, np.float64) for name, each in named.items()}
        except (Exception, SystemExit) as error:
            raise self._failure(f"raised {explained(error, self._path)}") from error
        if "fitness" not in measures:
            raise self._failure('returned a dictionary without the key "fitness"')
        return {name: self._checked(scores, trace) for name, scores in measures.items()}

    def _checked(self, scores: NDArray[np.float64], trace: Trace) -> NDArray[np.float32]:
        if scores.shape != trace.steps.shape:
            raise self._failure(
                f"returned shape {scores.shape} for {len(trace.steps)} trials; it must return one "
                f"number for each trial, shape {trace.steps.shape}"
            )
        if not (usable := np.abs(scores) <= LARGEST_FITNESS).all():
            raise self._failure(f"returned {scores[~usable][0]}; it must return finite numbers")
        return scores.astype(np.float32)

    def check_on_the_wire(self, steps: int, channels: Channels) -> None:
        """Refuse a function that reads what a cable will not give, by trying a blank trial."""
        blank = np.zeros((channel_count(channels), steps, 1), np.float32)
        try:
            self(Trace(blank, np.array([steps], np.int32), channels))
        except KhevoError as error:
            if isinstance(error.__cause__, NotRecordedError):
                raise InputError(
                    f"the fitness function {self.reference} cannot score a robot on a port: "
                    f"{error.__cause__}"
                ) from None
            # Any other failure may be the blank trial's fault; a real one is saved before scoring.

    def _failure(self, what: str) -> KhevoError:
        return KhevoError(f"{FAILED} {label_of(self.reference)} {what}")
