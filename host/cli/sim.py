"""khevo sim"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...protocol import BAUD_RATES
from ...protocol.epuck import MODELS
from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_experiment(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--link", type=Path, metavar="PATH", help="make this a symlink to the pty")
    where.add_argument(
        "--tcp", type=options.whole_number(0, 65535), metavar="PORT", help="on loopback; 0: any"
    )
    parser.add_argument(
        "--baud",
        type=int,
        choices=[0, *sorted(BAUD_RATES)],
        help="the robot's rate; 0: no pacing (default: its usual; a Khepera on a pty, the host's)",
    )
    parser.add_argument("--model", choices=MODELS, help="an e-puck's firmware (default: 2)")
    parser.add_argument(
        "--fault",
        action="append",
        default=[],
        metavar="KIND[=VALUE]",
        help="drop, corrupt, late, double, reboot or unplug (=chance for each request), "
        "usb-latency or round-trip (=ms), dead-sensor (=number), dead-band (=speed) "
        "or battery (=minutes); may be repeated",
    )
    options.add_changes(parser)


def run(arguments: Namespace) -> None:
    from ...sim.faults import Faults
    from ..api.serving import serve
    from ..base.errors import InputError
    from ..base.shutdown import Shutdown
    from ..runs.ancestry import load_experiment
    from ..tether import run_until_signalled

    experiment = load_experiment(arguments.experiment, options.changes(arguments))
    try:
        faults = Faults.parse(part for text in arguments.fault for part in text.split(","))
    except ValueError as error:
        raise InputError(f"--fault: {error}") from None
    with Shutdown() as shutdown:
        serving = serve(
            experiment,
            faults,
            arguments.baud,
            arguments.link,
            arguments.tcp,
            shutdown,
            arguments.model,
        )
        run_until_signalled(serving, shutdown)
