"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...protocol import BAUD_RATES
from ..api.ports import port_name
from ..base.limits import MAX_THREADS

if TYPE_CHECKING:
    from ..api.command_display import CommandDisplay
    from ..experiments import Overlay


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


def measure_values(text: str) -> dict[str, float]:
    try:
        pairs = (part.split("=") for part in text.split(","))
        return {name.strip(): float(value) for name, value in pairs}
    except ValueError:
        raise ArgumentTypeError(f"expected such as end_x_mm=150,laps=2, not {text!r}") from None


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
    parser.add_argument(
        "--elite",
        type=measure_values,
        metavar="MEASURE=VALUE[,...]",
        help="of a map-elites run: the elite nearest to these measures",
    )
    parser.add_argument(
        "--team", choices=("first", "rivals"), default="first", help="where there are [rivals]"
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


def add_policy(parser: ArgumentParser, purpose: str = "the policy that the run evolved") -> None:
    parser.add_argument("--policy", metavar="FILE.py:CLASS", help=purpose)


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


def display(arguments: Namespace) -> "CommandDisplay":
    from ..api.command_display import CommandDisplay

    return CommandDisplay(getattr(arguments, "json", False))


def job(arguments: Namespace) -> dict[str, Any]:
    """The keywords that every function takes if it may drive a robot."""
    wire = {name: getattr(arguments, name) for name in ("port", "baud", "log_wire")}
    return wire | {"progress": display(arguments)}
