"""khevo probe"""

from argparse import ArgumentParser, Namespace

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_port(parser, "without it, likely ports are listed")
    parser.add_argument("--once", action="store_true", help="end after the checks")


def run(arguments: Namespace) -> None:
    from ..api.arguments import wire_to
    from ..api.probing import probe
    from ..base.shutdown import Shutdown
    from ..base.text import printable
    from ..link.ports import likely_ports
    from ..tether import run_until_signalled, wire_log

    wire_to(arguments.port, arguments.baud, arguments.log_wire)  # refuses them without a port
    if arguments.port:
        with Shutdown() as shutdown, wire_log(arguments.log_wire) as tap:
            probing = probe(arguments.port, arguments.baud, tap, arguments.once, shutdown)
            run_until_signalled(probing, shutdown)
        return
    ports = likely_ports()
    print("Likely ports (none was opened):" if ports else "No serial port was found.")
    for device, description in ports:
        print(printable(f"  {device:<24}{description}".removesuffix("n/a").rstrip()))
    print(
        "Check one with `khevo probe --port PORT`. `khevo sim --link robot` makes a simulated one."
    )
