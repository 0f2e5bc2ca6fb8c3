"""A run's scores all come from one fitness function."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import khevo
from khevo.host.tasks import UserFitness
from support import AVOIDER

MAIN = """
import importlib
import near
from kit.deep import DEEP
picked = importlib.import_module("pick" + "ed")

def fitness(trace):
    import late
    return trace.step_fitness.sum(axis=1) * near.X * DEEP * picked.X * late.X

def other(trace):
    return -fitness(trace)
"""
FILES = {
    "f.py": MAIN,
    "near.py": "X = 1\n",
    "picked.py": "X = 1\n",
    "late.py": "X = 1\n",
    "kit/deep.py": "from .deeper import X as DEEP\n",
    "kit/deeper.py": "X = 1\n",
    "unused.py": "X = 1\n",
}
SHORT = {"task.fitness": "code/f.py:fitness", "stop.generations": 2, "retest_trials": 2}


@pytest.fixture(autouse=True)
def code(in_an_empty_folder):
    Path("code/kit").mkdir(parents=True)
    for name, text in FILES.items():
        Path("code", name).write_text(text)


def score():
    return khevo.Simulator("salomon-constrained", SHORT, seed=1).evaluate([AVOIDER])[0]


@pytest.mark.parametrize("name", ["near.py", "picked.py", "late.py", "kit/deeper.py"])
def test_an_edited_module_takes_effect_at_once_and_ends_the_old_run(cli, name):
    khevo.evolve("salomon-constrained", SHORT, seed=1, out="run").close()
    before = score()
    Path("code", name).write_text("X = 2\n")
    assert score() == 2 * before
    assert "not the code that scored" in cli("resume", "run", "--generations", 3, status=2).err
    Path("code", name).write_text("X = 1\n")
    cli("resume", "run", "--generations", 3)


def test_the_process_keeps_its_own_path_and_modules(monkeypatch):
    theirs = type(sys)("near")
    theirs.X = 5
    before = score()
    monkeypatch.setitem(sys.modules, "near", theirs)
    path, finders = list(sys.path), list(sys.meta_path)
    assert score() == before
    assert (sys.path, sys.meta_path, sys.modules["near"]) == (path, finders, theirs)
    assert not {"late", "picked", "kit", "kit.deep"} & sys.modules.keys()


def test_modules_in_a_folder_that_the_file_adds_are_its_own():
    Path("g.py").write_text("import sys\nsys.path.insert(0, 'code')\n" + MAIN)
    before = UserFitness("g.py:fitness").digest
    Path("code/late.py").write_text("X = 2\n")
    assert UserFitness("g.py:fitness").digest != before and "code" not in sys.path


def test_the_same_code_may_move_and_change_its_comments_and_line_ends(cli):
    khevo.evolve("salomon-constrained", SHORT, seed=1, out="run").close()
    shutil.move("code", "moved")
    Path("moved/unused.py").write_text("X = 2\n")
    resaved = "\ufeff# Mine.\n" + MAIN.replace("import near", "import near  # beside this")
    Path("moved/g.py").write_text(resaved, "utf-8", newline="\r\n")
    resume = "resume", "run", "--generations", 3, "--set"
    cli(*resume, "task.fitness=moved/g.py:other", status=2)
    cli(*resume, "task.fitness=lamp", status=2)
    cli(*resume, "task.fitness=moved/g.py:fitness")


def test_a_run_of_the_tasks_own_formula_takes_no_function(cli):
    khevo.evolve("salomon-constrained", {"stop.generations": 2}, out="run").close()
    swap = "--set", "task.fitness=code/f.py:fitness"
    assert "own formula" in cli("resume", "run", "--generations", 3, *swap, status=2).err


@pytest.mark.parametrize("good_calls", [0, 1])
def test_a_mend_may_not_change_scores_that_are_recorded(cli, good_calls):
    Path("code/f.py").write_text(
        f"left = [1] * {good_calls}\n" + MAIN.replace("* late.X", "* left.pop()")
    )
    with pytest.raises(khevo.KhevoError, match="IndexError"):
        khevo.evolve("salomon-constrained", SHORT, seed=1, out="run")
    Path("code/f.py").write_text(MAIN.replace("* late.X", "* 100"))
    if good_calls:
        assert "cannot share a run" in cli("resume", "run", status=2).err
        Path("code/f.py").write_text(MAIN.replace("* late.X", "/ (1 + 1e-6)"))
    cli("resume", "run")
    Path("code/f.py").write_text(MAIN)
    cli("resume", "run", "--generations", 3, status=2)


def test_a_run_without_a_digest_resumes_but_keeps_its_objective(cli):
    khevo.evolve("salomon-constrained", SHORT, seed=1, out="run").close()
    with closing(sqlite3.connect("run")) as file, file:
        file.execute("DELETE FROM facts WHERE name = 'code_digest'")
    cli("resume", "run", "--generations", 3, "--set", "task.fitness=code/f.py:other", status=2)
    cli("resume", "run", "--generations", 3)
    assert khevo.Run("run").code_digest == UserFitness("code/f.py:fitness").digest
