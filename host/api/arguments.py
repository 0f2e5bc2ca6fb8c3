"""What callers may pass, checked and turned into what the lower layers take."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..base.errors import InputError
from ..base.given import give
from ..base.limits import MAX_THREADS
from ..experiments import Overlay, dotted_overlay
from ..tasks import usable_cores
from .ports import port_name

Reference = str | os.PathLike[str]  # a built-in name, or a file
Changes = Mapping[str, Any] | Sequence[Overlay] | None  # such as {"task.steps": 120}
Function = Callable[[Any], Any] | str  # of a trace, or "file.py:function"


class Wire(NamedTuple):
    """How to reach a robot, besides its port."""

    baud: int | None = None
    log: Path | None = None


def wire_to(port: object, baud: int | None, log_wire: Reference | None) -> Wire:
    if not port and (baud is not None or log_wire is not None):
        option = "log-wire" if baud is None else "baud"
        raise InputError(f"--{option} is for a robot on a port; give --port too, or leave it out")
    return Wire(baud, optional_path(log_wire))


def optional_port(port: Reference | None) -> str | None:
    return None if port is None else port_name(_text(port, "a port"))


def as_path(reference: Reference) -> Path:
    return Path(os.path.expanduser(_text(reference, "a file")))  # noqa: PTH111 (Path's may raise)


def optional_path(reference: Reference | None) -> Path | None:
    return None if reference is None else as_path(reference)


def _text(reference: Reference, what: str) -> str:
    if not isinstance(reference, str | os.PathLike):
        raise InputError(f"{what} is given by its name or path, not as {type(reference).__name__}")
    return os.fspath(reference)


def counted(name: str, value: int, highest: int = 2**53, lowest: int = 1) -> int:
    if not (isinstance(value, int | np.integer) and lowest <= value <= highest):
        raise InputError(
            f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}"
        )
    return int(value)


def thread_count(threads: int | None, port: object = None) -> int:
    """`port` is for work that is all done on the robot, where threads would be idle."""
    if threads is None:
        return usable_cores()
    if port:
        raise InputError("--threads has no effect on a port, where trials run one at a time")
    return counted("threads", threads, MAX_THREADS)


def overlays(
    changes: Changes, seed: int | None = None, fitness: Function | None = None
) -> list[Overlay]:
    """The keywords win over `changes`."""
    if isinstance(changes, Mapping) and all(isinstance(key, str) for key in changes):
        found = [_overlay(changes, "changes")]
    elif isinstance(changes, list | tuple) and all(isinstance(each, Overlay) for each in changes):
        found = list(changes)
    elif changes is None:
        found = []
    else:
        raise InputError('changes must be a dictionary of settings, such as {"task.steps": 120}')
    if seed is not None:
        found.append(_overlay({"seed": seed}, "seed"))
    if fitness is not None:
        if not (callable(fitness) or isinstance(fitness, str)):
            raise InputError('fitness must be a function of a trace, or "file.py:function"')
        reference = fitness if isinstance(fitness, str) else give(fitness)
        found.append(_overlay({"task.fitness": reference}, "fitness"))
    return found


def changed_keys(changes: Sequence[Overlay]) -> Iterator[tuple[str, object, str]]:
    """Each dotted key, with its value and where it was given."""
    for overlay in changes:
        for section, value in overlay.table.items():
            is_table = isinstance(value, dict)
            table = (
                {f"{section}.{k}": v for k, v in value.items()} if is_table else {section: value}
            )
            for key, each in table.items():
                yield key.strip().lower().replace("-", "_"), each, overlay.origin


def _overlay(table: Mapping[str, Any], origin: str) -> Overlay:
    return dotted_overlay(msgspec.to_builtins(dict(table), enc_hook=plain), origin)


def plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    cure = "; pass it as fitness=, policy= or algorithm=" if callable(value) else ""
    raise InputError(f"changes: a setting cannot be a {type(value).__name__}{cure}")
