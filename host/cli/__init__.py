"""The `khevo` command. Each subcommand is a module here, with `add_arguments` and `run`."""

import argparse
import io
import locale
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from ... import __version__
from ..base.errors import KhevoError
from ..base.text import printable

COMMANDS = {
    "evolve": "evolve a controller, offline or on a robot",
    "resume": "go on where a run stopped",
    "show": "print a run's summary and history, or a study's results",
    "score": "re-test a run's champion on fresh trials",
    "watch": "follow a run or a study from another terminal",
    "replay": "animate a champion, or let it drive a robot",
    "export": "write a controller as C, Python or JSON, or a history as CSV",
    "study": "many runs over seeds and settings",
    "extract": "take one run out of a study",
    "report": "figures and statistics for a run or a study",
    "init": "print an experiment file to start from",
    "arena": "draw an experiment's arenas",
    "sim": "serve the simulated robot on a pty or a TCP port",
    "probe": "find and check a robot, and show its sensors",
    "calibrate": "fit a robot profile, on a robot or from a table of samples",
    "twin": "calibrate, evolve on the twin, and pick the winner on the robot",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    # BLAS rounds differently with each thread count, and its idle threads spin.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Python assumes UTF-8 under LC_ALL=C, but that terminal may show only ASCII.
        encoding = locale.getencoding() if os.name == "posix" and sys.stdout.isatty() else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        arguments = _parser(words[0] if words else "").parse_args(words)
        arguments.run(arguments)
        sys.stdout.flush()
    except KhevoError as error:
        message = "\n".join([str(error), *getattr(error, "__notes__", ())])
        with suppress(OSError):  # the terminal may have hung up
            print(f"khevo: {printable(message)}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as in `khevo show run | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + 13
    return 0


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="khevo",
        description="Evolve robot controllers, on a Khepera or in simulation.",
        epilog="Start with `khevo evolve`. `khevo COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"khevo {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"khevo {name}: {summary}.")
        if name == chosen:  # importing only this one keeps start-up quick
            module = import_module(f".{name}", __name__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
