"""Time whole runs, on chosen cores, and print the results."""

import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import khevo
from support import KHEVO, settings

CORES = sorted(os.sched_getaffinity(0))
FROM_PYTHON = """
import sys, time, khevo, cma
evolve, began = khevo.evolve, time.perf_counter()
evolve(sys.argv[1], eval(sys.argv[2]), out="timed")
open("seconds", "w").write(str(time.perf_counter() - began))
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def row(*cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        row(*["---"] * len(cells))


@contextmanager
def on_cores(count):
    os.sched_setaffinity(0, CORES[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


def peak_megabytes(process):
    """rusage would count the pages that the process inherited from this one."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return max(
        (int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), default=0
    )


def timed(*words, cores=1, env=None, program=KHEVO):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with on_cores(cores):
        began = time.perf_counter()
        process = subprocess.Popen(
            [program, *map(str, words)], env=os.environ | (env or {}), **quiet
        )
    megabytes, ending = 0, os.pidfd_open(process.pid)
    while not select.select([ending], [], [], 0.05)[0]:
        megabytes = max(megabytes, peak_megabytes(process.pid))
    seconds = time.perf_counter() - began
    os.close(ending)
    assert not process.wait(), words
    return Usage(seconds, megabytes)


def steps_of_last_run():
    with khevo.Run("timed") as run:
        steps = run.latest().steps
    Path("timed").unlink()
    return steps


def by_command(name, changes, **options):
    """Steps a second from the process's start to its end, and its megabytes."""
    usage = timed("evolve", name, *settings(seed=1, **changes), "--out", "timed", **options)
    return steps_of_last_run() / usage.seconds, usage.megabytes


def by_fresh_python(name, changes, **options):
    timed("-c", FROM_PYTHON, name, repr({"seed": 1} | changes), program=sys.executable, **options)
    return steps_of_last_run() / float(Path("seconds").read_text())


def lasting(seconds, name, changes):
    """The run's changes with a length that takes about so long on one core, and its speed."""
    generations = 2
    while True:
        sized = changes | {"stop.generations": generations}
        with on_cores(1):
            began = time.perf_counter()
            khevo.evolve(name, sized, seed=1, out="timed").close()
            taken = time.perf_counter() - began
        steps = steps_of_last_run()
        if taken > 0.7 * seconds:
            return sized, steps / taken
        generations = int(generations * min(seconds / taken, 30)) + 1


def millions(speed):
    return f"{speed / 1e6:.{0 if speed > 2e7 else 1}f}" if speed > 1e6 else f"{speed / 1e6:.2g}"
