"""A signal ends the process and saves the run, however stuck the work is."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import khevo
from khevo.host.base.shutdown import SIGNALS, Shutdown
from support import peek, settings, started, wait_until

# The command, with its waits cut to a tenth.
IMPATIENT = """
import sys
from khevo.host import cli
from khevo.host.base import shutdown
shutdown.PATIENCE_SECONDS /= 10
shutdown.LAST_SECONDS /= 10
sys.exit(cli.main())
"""
FITNESS = """
import ctypes, pathlib, threading, time
def fitness(trace, calls=[]):
    calls.append(1)
    if len(calls) > {after} and (threading.current_thread().name == "MainThread") == {on_main}:
        pathlib.Path("stuck").touch()
        {stuck}
    return trace.steps * 1.0
"""
STUCK = {
    "loop": "while True: pass",
    "sleep": "time.sleep(1e6)",
    "catching": "exec('while True:\\n try: time.sleep(1e6)\\n except BaseException: pass')",
    "compiled": "lock = ctypes.create_string_buffer(64); "
    "[ctypes.CDLL(None).pthread_mutex_lock(lock) for _ in 'ab']",
}
SHORT = {"stop.generations": 1, "task.steps": 3, "robot_retest_trials": 0}


@pytest.mark.parametrize(
    ("stuck", "on_main", "name"),
    [
        ("loop", True, "SIGINT"),
        ("sleep", True, "SIGTERM"),
        ("catching", True, "SIGINT"),
        ("compiled", True, "SIGTERM"),
        ("loop", False, "SIGTERM"),
        ("compiled", False, "SIGINT"),
    ],
)
def test_a_stuck_fitness_function_is_left_behind(stuck, on_main, name):
    Path("f.py").write_text(FITNESS.format(after=20, on_main=on_main, stuck=STUCK[stuck]))
    changes = settings(task__fitness="f.py:fitness", algorithm__population=600)
    words = "evolve", "salomon-constrained", "--threads", 2, "--generations", 10**6, *changes
    with started("-c", IMPATIENT, *words, "--out", "run", program=sys.executable) as host:
        wait_until(Path("stuck").exists)
        host.send_signal(number := getattr(signal, name))
        assert host.wait(30) == 128 + number
    with khevo.Run("run") as run:
        assert run.status().phase == "stopped" and run.latest().generation > 1


def test_code_that_never_lets_go_of_the_gil_is_killed():
    program = """
import ctypes
from khevo.host.base.shutdown import Shutdown, users_code
with Shutdown(), users_code():
    libc = ctypes.PyDLL(None)  # its calls keep the GIL
    libc.system(b"echo; while kill -0 $PPID; do sleep 0.2; done")
"""
    with started("-c", program, program=sys.executable, stdout=subprocess.PIPE) as host:
        host.stdout.readline()
        host.terminate()
        assert host.wait(30) == -signal.SIGKILL


def test_a_signal_that_came_too_late_to_matter_is_not_swallowed():
    with pytest.raises(khevo.KhevoError, match="Interrupted"), Shutdown():
        signal.raise_signal(signal.SIGTERM)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_dies_of_its_own_signal_and_the_run_goes_on():
    with Shutdown() as shutdown:
        if not (child := os.fork()):
            threading.Event().wait(5)
            os._exit(0)
        os.kill(child, signal.SIGTERM)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM
    assert shutdown.signal_number is None


def state_of_the_process():
    signal.set_wakeup_fd(wakeup := signal.set_wakeup_fd(-1))
    handlers = [signal.getsignal(number) for number in (*SIGNALS, signal.SIGTSTP)]
    return handlers, wakeup, sys.getswitchinterval(), asyncio.get_event_loop(), sys.stdout


@pytest.mark.parametrize("loop_is_running", [True, False])
def test_evolving_on_a_port_leaves_the_process_as_it_was(robot, loop_is_running):
    def evolve():
        before = state_of_the_process()
        with khevo.evolve("salomon-constrained", SHORT, port=robot.port) as run:
            assert run.status().phase == "finished"
        assert state_of_the_process() == before

    async def cell():
        evolve()

    with asyncio.Runner() as runner:
        runner.run(cell()) if loop_is_running else evolve()


NOTEBOOK = """
import asyncio, sys, khevo
async def cell():
    try:
        khevo.evolve("salomon-constrained", {changes}, port=sys.argv[1], out="run")
    except KeyboardInterrupt:
        print("interrupted", flush=True)
    sys.stdin.readline()
    khevo.Run("run").close()
    print(khevo.resume("run").status().phase)
asyncio.new_event_loop().run_until_complete(cell())
"""


@pytest.mark.parametrize("stuck", [False, True])
def test_an_interrupted_cell_leaves_the_robot_still_and_the_run_resumable(robot, stuck):
    once = "while len(calls) == 3 and not pathlib.Path('go').exists(): pass"
    Path("f.py").write_text(FITNESS.format(after=2, on_main=False, stuck=once if stuck else "pass"))
    program = NOTEBOOK.format(changes=SHORT | {"task.fitness": "f.py:fitness"})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with started("-c", program, robot.port, program=sys.executable, **pipes) as kernel:
        wait_until(lambda: Path("stuck").exists() and (stuck or robot.driving))
        kernel.send_signal(signal.SIGINT)
        assert kernel.stdout.readline() == "interrupted\n" and not robot.driving
        assert peek(khevo.Run, "run", khevo.Run.status).phase == "stopped"
        Path("go").touch()
        assert kernel.communicate("\n")[0] == "finished\n"
