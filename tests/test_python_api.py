"""What `import khevo` offers, and that the command does the same."""

import ast
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from matplotlib.figure import Figure

import khevo
from khevo.host.base import given
from support import ROOT, json_lines, run_khevo

SHORT = {"stop.generations": 3, "retest_trials": 5}


@pytest.fixture
def run(in_an_empty_folder):
    return khevo.evolve("corridor", SHORT, seed=1, out="run")


def test_every_public_name_is_there_typed_and_in_the_reference():
    assert all(getattr(khevo, name).__name__ == name for name in khevo.__all__)
    tree = ast.parse((ROOT / "host/_top/__init__.py").read_text())
    typed = [node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname]
    assert sorted(typed) == khevo.__all__
    reference = (ROOT / "docs/python.md").read_text().partition("## Reference")[2]
    assert not [name for name in khevo.__all__ if not re.search(rf"`{name}\b", reference)]


def test_the_command_only_parses_and_calls():
    lower = "runs|tasks|calibration|controllers|report|export|storage"
    for path in set(ROOT.glob("host/cli/*.py")) - {ROOT / "host/cli/sim.py"}:
        assert not re.findall(rf"from \.\.({lower})\b", path.read_text()), path


def test_python_and_the_command_give_the_same(cli, run, capfd):
    [scored] = json_lines(cli("score", "run", "--generation", 2, "--json").out)
    assert khevo.score(run, generation=2).as_dict() == scored
    for form in "c", "json", "csv":
        assert khevo.export(run, form, form) == cli("export", "run", "--format", form).out
        assert Path(form).read_text() == khevo.export("run", form)
    assert khevo.template("lamp", {"seed": 1}) == cli("init", "lamp", "--set", "seed=1").out
    shown = cli("show", "run").out
    khevo.show(run)
    assert capfd.readouterr().out == shown
    cli("replay", "run", "--set", "task.steps=5", "--gif", "a.gif")
    assert (
        khevo.replay(run, {"task.steps": 5}).save("b.gif").read_bytes()
        == Path("a.gif").read_bytes()
    )


def test_a_program_is_left_quiet_and_as_it_was(capfd):
    def fitness(trace):
        threads.extend(pool["num_threads"] for pool in numpys.info())
        return trace.speed.sum(axis=(1, 2))

    numpys, threads = threadpoolctl.ThreadpoolController().select(user_api="blas"), []
    numpys = numpys.select(
        filepath=[p["filepath"] for p in numpys.info() if "numpy" in p["filepath"]]
    )
    with numpys.limit(limits=2):
        before = numpys.info(), dict(os.environ), list(sys.path), signal.getsignal(signal.SIGINT)
        khevo.score(khevo.evolve("corridor", SHORT, fitness=fitness))
        khevo.Simulator(fitness=fitness).evaluate(np.zeros((1, 9)))
        assert before == (numpys.info(), os.environ, sys.path, signal.getsignal(signal.SIGINT))
    assert set(threads) == {1} and capfd.readouterr() == ("", "")


def test_evolve_runs_on_a_port(robot):
    changes = {"task.steps": 2, "stop.generations": 1, "robot_retest_trials": 1}
    run = khevo.evolve("salomon-constrained", changes, port=robot.port)
    assert run.retests()[-1].port == robot.port and not robot.driving


def test_a_run_goes_where_a_path_does_and_to_another_process(run, monkeypatch, tmp_path):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert Path(run) == tmp_path / "run" and khevo.resume(run).latest() == run.latest()
    assert pickle.loads(pickle.dumps(run)).retests() == run.retests()
    run.close()
    assert "closed" in repr(run) and run._repr_html_() is None
    with pytest.raises(khevo.InputError, match="has been closed"):
        run.latest()


def test_things_show_themselves_plot_on_given_axes_and_fill_a_dataframe(run):
    study = khevo.study({"seeds": 2, "set": SHORT, "vary": {"task.steps": [50, 60]}}, threads=1)
    replay = khevo.replay(run, {"task.steps": 5})
    trace = khevo.Simulator(run).trace(run.champion)
    for thing in run, study, khevo.arena("maze"), trace, run.controller(), replay:
        assert " at 0x" not in repr(thing) and len(repr(thing)) < 500
        assert re.search("<svg|<table|<img", thing._repr_html_())
        for name in {name for name in dir(thing) if name.startswith("plot")} - {"plot_archive"}:
            axes = Figure().subplots()
            assert getattr(thing, name)(axes) is axes and axes.has_data()
    history, steps, results = (pd.DataFrame(thing.table()) for thing in (run, trace, study))
    assert history.best.tolist() == [row.best for row in run.history()]
    assert steps.proximity_3.tolist() == trace.proximity[0, :, 3].tolist()
    assert results.groupby("condition").seed.count().tolist() == [2, 2]
    assert results.retested[:2].tolist() == study.measures(0)["retested"].tolist()


CELL = """
SCALE, weights, calls = 1, {"speed": 1}, []
def speed(trace):
    return trace.speed.sum(axis=(1, 2)) * weights["speed"]
def mine(trace):
    calls.append(1)
    return SCALE * speed(trace)
"""


def defined(cell):
    exec(cell, names := {"__name__": "__main__"})
    return names["mine"]


def test_a_function_from_a_cell_must_be_given_again_and_be_the_same(cli):
    whole = khevo.evolve("corridor", SHORT | {"stop.generations": 5}, seed=1, fitness=defined(CELL))
    khevo.evolve("corridor", SHORT, seed=1, fitness=defined(CELL), out="run").close()
    given._given.clear()  # as in a new process
    assert "as fitness=mine" in cli("score", "run", status=2).err
    for old, new in ("= 1,", "= 1.0001,"), ("(1, 2))", "(2, 1))"), (": 1}", ": 2}"):
        with pytest.raises(khevo.InputError, match="start_from"):
            khevo.resume("run", {"stop.generations": 4}, fitness=defined(CELL.replace(old, new)))
    khevo.resume("run", {"stop.generations": 4}, fitness=defined("# Again.\n" + CELL)).close()
    Path("mine.py").write_text(CELL)
    cli("resume", "run", "--generations", 5, "--set", "task.fitness=mine.py:mine")
    assert list(khevo.Run("run").history()) == list(whole.history())


def test_a_champion_can_be_scored_by_another_function(cli, run):
    Path("mine.py").write_text("def length(trace):\n    return trace.steps")
    said = cli("score", "run", "--set", "task.fitness=mine.py:length", "--json")
    assert (
        json_lines(said.out)[0]["mean"] == 240 == khevo.score(run, fitness=lambda t: t.steps).mean
    )


def test_an_interrupted_call_raises_keyboard_interrupt_and_its_run_resumes():
    def fitness(trace):
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        calls.append(1)
        return trace.speed.sum(axis=(1, 2))

    calls, changes = [], {"stop.generations": 6}
    with pytest.raises(KeyboardInterrupt) as interruption:
        khevo.evolve("corridor", changes, seed=1, fitness=fitness, out="run")
    assert "khevo.resume('run')" in interruption.value.__notes__[0]
    assert khevo.Run("run").latest().generation == 3
    whole = khevo.evolve("corridor", changes, seed=1, fitness=fitness)
    assert list(khevo.resume("run").history()) == list(whole.history())


def test_what_a_fitness_prints_stays_out_of_the_json():
    Path("loud.py").write_text(
        "import ctypes, os\nprint('loading')\n"
        "def fitness(trace):\n"
        "    print('python'), os.system('echo child'), ctypes.CDLL(None).puts(b'compiled')\n"
        "    return trace.steps"
    )
    evolve = "evolve", "--set", "task.fitness=loud.py:fitness", "--generations", 2, "--out", "run"
    for words, count in (evolve, 2), (("score", "run"), 1):
        done = run_khevo(*words, "--json")
        assert len(json_lines(done.stdout)) == count
        assert {"loading", "python", "child", "compiled"} <= set(done.stderr.split())


@pytest.mark.parametrize(
    "words",
    [
        "evolve --baud 9600",
        "evolve --log-wire log",
        "evolve --threads 2 --port nowhere",
        "resume run --generations 9 --baud 9600",
        "resume run --generations 9 --set robot_retest_trials=2",
        "resume run --set retest_trials=9",
        "score run --set task.trials=3",
        "score run --set robot.spread=1",
        "score run --set algorithm.population=50",
        "score run --set task.reset=recover",
        "score run --set arena.name=maze --port nowhere",
        "replay run --trial 2 --port nowhere",
        "replay run --set task.fitness=lamp",
        "replay run --recorded --seed 2",
        "arena maze --set task.steps=3",
        "calibrate --samples table --set task.steps=3",
        "init lamp --list",
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, run, words):
    said = cli(*words.split(), status=2).err
    assert re.search("has no effect|is for a robot on a port|neither", said), said


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: khevo.evolve({"task.steps": 3}), "name or path"),
        (lambda: khevo.evolve("corridor", ["task.steps=3"]), "dictionary"),
        (lambda: khevo.evolve(changes={"task.fitness": len}), "fitness="),
        (lambda: khevo.evolve(algorithm="cma"), "algorithm.name"),
        (lambda: khevo.evolve(policy=len), "subclass of khevo.Policy"),
        (lambda: khevo.evolve(port=""), "empty"),
        (lambda: khevo.export("run", "cpp"), "no format"),
        (lambda: khevo.Run("run").generation(9), "generations 1 to 3"),
        (lambda: khevo.Run("run").table("histroy"), "'history'"),
    ],
)
def test_a_slip_in_a_call_is_named(run, call, words):
    with pytest.raises(khevo.InputError, match=words):
        call()


def test_runs_that_begin_together_each_get_a_file():
    def algorithm(layout, rng):
        together.wait()
        return Guess(layout, rng)

    class Guess(khevo.Algorithm):
        def ask(self):
            return self.layout.first(self.rng, 2)

    together = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        runs = [
            pool.submit(khevo.evolve, changes=SHORT, seed=1, algorithm=algorithm) for _ in range(4)
        ]
    assert len({run.result().path for run in runs}) == 4


def test_a_run_that_could_never_end_is_refused(cli):
    assert "never reached" in cli("evolve", "--set", "task.name=function", status=2).err


def test_a_champion_of_recovery_can_be_scored_in_any_arena():
    run = khevo.evolve("corridor", SHORT | {"task.reset": "recover"})
    assert khevo.score(run, {"more_arenas": [{"name": "box"}]}, trials=2).trials == 2


def test_either_form_of_an_arenas_file_is_drawn(cli):
    bare = "walls = [[[0, 0], [500, 0], [500, 400], [0, 400], [0, 0]]]\nstart = [100, 100, 0]\n"
    for name, text in ("bare.toml", bare), ("table.toml", f"[arena]\n{bare}"):
        Path(name).write_text(text)
        assert "500 by 400 mm" in cli("arena", name).out


def test_a_terminal_gets_a_progress_bar():
    program = "import khevo, time\ndef slow(trace):\n    time.sleep(0.2)\n    return trace.steps\n"
    program += "khevo.evolve(changes={'stop.generations': 6}, fitness=slow)"
    ours, theirs = os.openpty()
    subprocess.run(
        [sys.executable, "-c", program], stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    os.write(theirs, b"end")
    shown = ""
    while not shown.endswith("end"):
        shown += os.read(ours, 9999).decode()
    assert re.search(r"% \[#+ *\] corridor, generation \d.*\r +\rend", shown)
    os.close(ours), os.close(theirs)
