"""The `khevo` command. Each subcommand is a module here, with `add_arguments` and `run`."""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib import import_module

from ... import __version__
from ..base.errors import KhevoError
from ..base.output import OutputFailed, standard_streams
from ..base.text import say

LINGER_SECONDS = 1.0  # for threads to end after a failure; one may be stuck in a user's code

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
    status = _run(words, argv is None)
    if argv is None and status:
        timer = threading.Timer(LINGER_SECONDS, os._exit, [status])
        timer.daemon = True
        timer.start()
    return status


def _run(words: list[str], owns_the_process: bool) -> int:
    try:
        with standard_streams():
            arguments = _parser(words[0] if words else "").parse_args(words)
            from ..algorithms.cma_es import import_quickly  # only now: --help needs no NumPy
            from ..base.shutdown import own_the_process

            if owns_the_process:
                own_the_process()
            import_quickly()
            arguments.run(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as in `khevo show run | head`
        return 128 + 13
    except (KhevoError, OSError, MemoryError) as error:
        say("\n".join([f"khevo: {_cause(error)}", *getattr(error, "__notes__", ())]))
        return getattr(error, "exit_status", 1)
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. Close other programs, or ask for fewer candidates or trials."
    if isinstance(error, OutputFailed):
        return f"cannot write to standard output: {error.strerror}. Send it somewhere else."
    return str(error)


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="khevo",
        description="Evolve controllers for a Khepera, an e-puck, a Thymio or a simulated robot.",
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
