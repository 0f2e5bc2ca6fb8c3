"""The control loop and its safety, measured at the robot's end of a pty."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import khevo
from measuring import CORES, row
from soak import soak
from support import RobotOnPty, Terminal, settings, started, wait_until

TRIALS = 3


def _cpu_seconds(process):
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _step_times(baud, busy):
    """When each step's first request reached the robot, trial by trial; and the host's load."""
    with RobotOnPty() as robot, ExitStack() as stack:
        for _ in CORES * busy:
            stack.enter_context(started("-c", "while True: pass", program=sys.executable))
        stretches, receive = [[]], robot.cable.receive

        def note(data):
            if data == b"E\n":
                stretches[-1].append(time.monotonic())
            elif data == b"H\n":  # the counters are read between trials
                stretches.append([])
            receive(data)

        robot.cable.receive = note
        out = f"{baud}-{busy}"
        words = "evolve", "salomon-constrained", "--port", robot.port, "--baud", baud, "--out", out
        host = stack.enter_context(Terminal(*words))
        host.expect("trial 1 of")
        began, used = time.monotonic(), _cpu_seconds(host.process.pid)
        while sum(len(stretch) >= 240 for stretch in stretches) < TRIALS:
            host.drain()
            time.sleep(0.1)
        load = (_cpu_seconds(host.process.pid) - used) / (time.monotonic() - began)
        with khevo.Run(out) as run:
            overruns = run.status().telemetry.overruns
    return np.array([stretch[:240] for stretch in stretches if len(stretch) >= 240]), load, overruns


def period():
    row(
        "Link",
        "Mean period, ms",
        "99% within, ms",
        "Shortest, ms",
        "Overruns",
        "Host CPU",
        header=True,
    )
    for baud, busy in ((38400, False), (9600, False), (38400, True)):
        times, load, overruns = _step_times(baud, busy)
        periods_ms, behind = np.diff(times) * 1000, times - 0.1 * np.arange(240)
        off_ms = 1000 * np.abs(behind - np.median(behind, axis=1, keepdims=True))
        row(
            f"{baud} baud{', every core busy' * busy}",
            *(
                f"{ms:.2f}"
                for ms in (periods_ms.mean(), np.percentile(off_ms, 99), periods_ms.min())
            ),
            overruns,
            f"{load:.1%}",
        )


def stopping():
    still = '{"bias": 0.2, "weights": [0, 0, 0, 0, 0, 0, 0, 0]}'
    Path("forward.json").write_text(f'{{"left": {still}, "right": {still}}}')
    row("Signal", "Slowest of 8, ms", header=True)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGTSTP", "SIGKILL", "SIGSTOP"):
        times = []
        for attempt in range(8):
            changes = settings(start_from="forward.json")
            with (
                RobotOnPty() as robot,
                started(
                    "evolve",
                    "salomon-constrained",
                    "--port",
                    robot.port,
                    *changes,
                    stderr=subprocess.DEVNULL,
                ) as host,
            ):
                wait_until(lambda: robot.firmware.commanded[0] in (8, 9))
                time.sleep(0.1 + 0.0125 * attempt)
                began = time.monotonic()
                host.send_signal(getattr(signal, name))
                wait_until(lambda: not robot.driving)
                times.append(time.monotonic() - began)
        row(name, f"{1000 * max(times):.0f}")


def endurance():
    peaks = []

    def note_memory():
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)

    began = time.perf_counter()
    cable, rig, witness = soak(
        Path("run"), 24 * 60, chance=0.0003, after_each_trial=note_memory, mishap_minutes=10
    )
    row("What", "Count", header=True)
    row("robot hours", f"{rig.robot_seconds / 3600:.1f}")
    row(
        "faults",
        ", ".join(f"{kind} {count:,}" for kind, count in sorted(cable.faults_acted.items())),
    )
    row("trials scored, each checked at the robot's end", f"{witness.checked_trials:,}")
    row("trials run again", f"{rig.telemetry.spoiled_trials:,}")
    row("readings with a wrong digit, which no host could detect", witness.wrong_digits)
    row("peak MB after a tenth, and at the end", f"{peaks[len(peaks) // 10]:.1f}, {peaks[-1]:.1f}")
    row("seconds taken", f"{time.perf_counter() - began:.0f}")
