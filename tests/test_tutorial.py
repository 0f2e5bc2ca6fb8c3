"""The tutorial runs on a real Jupyter kernel, and the Python page's examples are well typed."""

import re

import nbformat
from mypy import api as mypy
from nbclient import NotebookClient
from traitlets.config import Config

import khevo
from support import ROOT


def execute(notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    config = Config(KernelManager={"transport": "ipc", "ip": "kernel"})
    NotebookClient(notebook, config=config).execute()


def test_the_tutorial_runs_and_shows_what_it_says(tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    execute(notebook, tmp_path, monkeypatch)

    for cell in cells[1:]:
        shown = [output.get("data", {}) for output in cell.outputs]
        assert shown and " at 0x" not in str(shown), cell.source
        assert not [output for output in cell.outputs if output.get("name") == "stderr"]
        assert ("plot" in cell.source) == any("image/png" in data for data in shown)
        if "khevo.evolve(" in cell.source or "khevo.study(" in cell.source:
            assert '<progress max="1" value="1.000">' in shown[0]["text/html"]


def test_the_python_pages_examples_pass_strict_mypy_and_a_slip_does_not(tmp_path, monkeypatch):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.M | re.S
    )
    slips = ["khevo.evolv()", "khevo.evolve(seed='1')", "khevo.Simulator().retest([0]).mean + ''"]
    files = [tmp_path / f"example{number}.py" for number in range(len(blocks) + 1)]
    for file, code in zip(files, [*blocks, "\n".join(["import khevo", *slips])], strict=True):
        file.write_text(code)
    monkeypatch.chdir(ROOT)  # for its settings, and its cache
    errors = re.findall(r"(example\d+).py:(\d+): error", said := mypy.run([*map(str, files)])[0])
    assert errors == [(files[-1].stem, line) for line in "234"], said


INTERRUPTED_CELL = """
import asyncio, os, signal, socket, threading, time, khevo
await asyncio.sleep(0)  # so that the kernel handles the signal as it does for such cells

def interrupt(trace):
    if trace.speed.any():  # a real trial, from which the robot drives on to the next
        threading.Timer(0.15, os.kill, [os.getpid(), signal.SIGINT]).start()
    return trace.steps

with khevo.simulated_robot() as port:
    try:
        khevo.evolve("salomon-ga", {"task.steps": 3}, port=port, fitness=interrupt, out="run")
    except KeyboardInterrupt:
        time.sleep(0.5)  # the wheels coast
        with socket.create_connection(port.removeprefix("socket://").split(":")) as wire:
            wire.sendall(b"E\\n")  # with no driver, which would itself stop the robot
            print(wire.makefile().readline().strip())
"""


def test_an_interrupted_cell_leaves_the_robot_still_and_the_run_saved(tmp_path, monkeypatch):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(INTERRUPTED_CELL)])
    execute(notebook, tmp_path, monkeypatch)
    printed = [each.text for each in notebook.cells[0].outputs if each.get("name") == "stdout"]
    assert printed == ["e,0,0\n"]
    with khevo.Run("run") as run:
        assert run.status().phase == "stopped" and run.table("trials")["fitness"][0] == 3
