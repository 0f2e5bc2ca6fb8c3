"""`khevo sim` in the background, for a program that has no second terminal."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..base.errors import InputError
from ..experiments.template import template
from .arguments import Changes
from .opening import Source, experiment_with

# It ends with its standard input, and so with this process, however that ends.
SERVER = """
import os, sys, threading
from khevo.host.cli import main
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
sys.exit(main())
"""


@contextmanager
def simulated_robot(
    experiment: Source = "corridor",
    changes: Changes = None,
    *,
    seed: int | None = None,
    faults: Sequence[str] = (),
) -> Iterator[str]:
    """Serve an experiment's robot in real time, on a loopback port, whose name this gives.

    `faults` are those of `khevo sim --fault`, such as ["drop=0.01"].
    """
    resolved = experiment_with(experiment, changes, seed)
    with TemporaryDirectory() as folder:
        (file := Path(folder, "robot.toml")).write_text(template(resolved), "utf-8")
        words = ["sim", str(file), "--tcp=0", f"--seed={resolved.seed}"]
        words += [f"--fault={each}" for each in ([faults] if isinstance(faults, str) else faults)]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [sys.executable, "-P", "-c", SERVER, *words],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            text=True,
            start_new_session=True,  # Ctrl-C must reach only the host, which then stops the robot
        ) as server:
            assert server.stdout and server.stderr
            try:
                if not (announcement := server.stdout.readline()):
                    raise InputError(server.stderr.read().strip().removeprefix("khevo: "))
                yield announcement.split()[-1]
            finally:
                server.kill()
