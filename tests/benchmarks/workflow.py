"""What studies, reports and the live view cost."""

import time
from pathlib import Path

import khevo
from measuring import on_cores, row, timed
from support import Terminal, settings


def studies():
    row("Job", "Seconds", "MB", header=True)
    jobs = [
        (f"study salomon, {n} core(s)", ("study", "salomon", "--out", f"on-{n}"), n) for n in (1, 2)
    ]
    for runs in (1_000, 10_000):
        Path(f"{runs}.toml").write_text(
            f'experiment = "salomon-constrained"\nseeds = {runs // 4}\n'
            "vary.algorithm.population = [4, 6, 8, 12]"
        )
        jobs += [(f"study of {runs:,} runs", ("study", f"{runs}.toml"), 2)]
        jobs += [(f"report on {runs:,} runs", ("report", f"{runs}.study"), 2)]
    for title, words, cores in jobs:
        usage = timed(*words, cores=cores)
        row(title, f"{usage.seconds:.1f}", f"{usage.megabytes:.0f}")


def _seconds_in_a_terminal(*words):
    with on_cores(1):
        began, terminal = time.perf_counter(), Terminal(*words, size=(160, 50))
    with terminal:
        while terminal.process.poll() is None:
            terminal.drain()
            time.sleep(0.01)
        return time.perf_counter() - began


def watching():
    words = (
        "evolve",
        "salomon-constrained",
        *settings(algorithm__population=1024, seed=1),
        "--generations",
        2500,
    )
    rounds = [(_seconds_in_a_terminal(*words), timed(*words).seconds) for _ in range(4)]
    shown, unseen = map(min, zip(*rounds, strict=True))
    row("Job", "Seconds", header=True)
    row("an offline run on one core, with the live view at 160 x 50", f"{shown:.2f}")
    row("the same, printing lines", f"{unseen:.2f}")
    for generations in (1_000, 1_000_000):
        changes = {"task.steps": 1, "stop.generations": generations}
        with khevo.evolve("salomon-constrained", changes) as run:
            began = time.perf_counter()
            with Terminal("watch", run.path) as terminal:
                terminal.expect("q quit")
            size = run.path.stat().st_size / generations
        row(
            f"watch opens {generations:,} generations, of {size:.0f} bytes each",
            f"{time.perf_counter() - began:.2f}",
        )
