"""khevo against ends that it did not write: python tests/outside [CHECK ...]

It needs Linux, Debian's aseba, python3-enki2, dbus and iproute2, and PyPI's jeepney and
thymiodirect. It runs in real time, for about 25 minutes, and exits with 1 if a check fails.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The playground listens on every interface and advertises itself, so it gets a network with
# nothing else in it, and a session bus of its own.
APART = "unshare", "--map-root-user", "--net", "dbus-run-session"
STEPS = "probe", "twin", "evolve", "watchdog", "export"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="epuck, thymio or clients")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--minutes", type=float, default=10, help="of evolution")
    parser.add_argument("--trials", type=int, default=10, help="of the twin's champion")
    parser.add_argument("--out", type=Path, help="keep the runs and the trails in this folder")
    parser.add_argument("--apart", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.apart:
        os.execvp(APART[0], [*APART, sys.executable, *sys.argv, "--apart"])

    import subprocess

    import checks

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor() as threads:
        jobs = []
        for name in options.checks or checks.ALL:
            folder = (options.out or Path(temporary)).absolute() / name
            folder.mkdir(parents=True)
            jobs.append(threads.submit(checks.run, name, folder, options))
        return 0 if all(job.result() for job in jobs) else 1


sys.path.append(str(Path(__file__).absolute().parents[1]))
sys.exit(main())
