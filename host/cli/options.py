"""Options that several commands share."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...protocol import BAUD_RATES
from ..base.limits import MAX_THREADS
from ..base.text import say

if TYPE_CHECKING:
    from ..experiments import Experiment, Overlay


def whole_number(low: int, high: int = 2**63 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            value = int(text) if text.isdigit() else float(text)  # 1e4 is a count too
            if low <= value <= high and value == int(value):
                return int(value)
        except ValueError:
            pass
        limit = f"from {low} to {high:,}" if high < 2**63 - 1 else f"of {low} or more"
        raise ArgumentTypeError(f"expected a whole number {limit}, not {text!r}")

    return parse


def port_name(text: str) -> str:
    """A path that still works from another folder. A symlink stays, as its target may change."""
    return os.path.abspath(text) if os.name == "posix" and "://" not in text else text  # noqa: PTH100


def add_experiment(parser: ArgumentParser, default: str = "corridor") -> None:
    parser.add_argument(
        "experiment",
        nargs="?",
        default=default,
        metavar="EXPERIMENT",
        help=f"a TOML file, or a name from `khevo init --list` (default: {default})",
    )


def add_run(parser: ArgumentParser, what: str = "a run file") -> None:
    parser.add_argument("file", type=Path, metavar="RUN", help=what)


def add_champion(parser: ArgumentParser) -> None:
    add_run(parser, "a run file, or a controller in a .json file")
    parser.add_argument(
        "--generation", type=whole_number(1), metavar="N", help="an earlier generation's champion"
    )


def add_changes(parser: ArgumentParser, *, seed: bool = True) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, such as task.steps=120; may be repeated",
    )
    if seed:
        parser.add_argument("--seed", type=whole_number(0), metavar="N", help="of all randomness")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON Lines and nothing else")


def add_port(parser: ArgumentParser, purpose: str, required: bool = False) -> None:
    parser.add_argument(
        "--port",
        type=port_name,
        required=required,
        help=f"{purpose}: a device, or socket://HOST:PORT",
    )
    parser.add_argument("--baud", type=int, choices=sorted(BAUD_RATES), help="default: find it")
    parser.add_argument(
        "--log-wire", type=Path, metavar="FILE", help="append the raw traffic, timed"
    )


def add_threads(parser: ArgumentParser, help: str = "default: one for each core") -> None:
    parser.add_argument("--threads", type=whole_number(1, MAX_THREADS), metavar="N", help=help)


def add_evolving(parser: ArgumentParser) -> None:
    parser.add_argument("--generations", type=whole_number(1), metavar="N", help="end at this one")
    add_threads(parser)
    add_json(parser)


def changes(arguments: Namespace) -> list["Overlay"]:
    """What the options change in the experiment. The named options win over --set."""
    from ..experiments import assignment_overlay, dotted_overlay

    overlays = [assignment_overlay(assignment) for assignment in arguments.set]
    for option, key in (("seed", "seed"), ("generations", "stop.generations")):
        if (value := getattr(arguments, option, None)) is not None:
            overlays.append(dotted_overlay({key: value}, f"--{option}"))
    return overlays


def announce_fitness(experiment: "Experiment") -> None:
    from ..tasks import fitness_file

    if path := fitness_file(experiment.task.fitness):
        say(f"Loading the fitness function from {path}")
