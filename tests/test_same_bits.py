import signal

import numpy as np
import pytest

import khevo
from bench import ROBOTS, wired
from khevo.fastcore import Brain, derive_key
from khevo.host.runs.champions import open_champion
from khevo.host.tasks.driving.simulation import noise_key
from khevo.host.tether import Attendant, Rig
from khevo.host.tether.simulated import make_firmware
from khevo.sim import grid
from khevo.sim.kernels import AVAILABLE
from khevo.sim.virtual_time import run_in_virtual_time
from support import CONTROLLERS, experiment, peek, run_khevo, settings, started, wait_until

CROWD = settings(algorithm__population=100, task__trials=3)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("salomon-constrained", {"arena.name": "maze"}),
        ("salomon-constrained", {"arena.name": "cylinders", "task.top_speed": 100}),
        ("salomon-constrained", {"robot.profile": "thymio", "arena.name": "box"}),
        ("kheperax", {}),
        ("discrimination", {}),
    ],
)
def test_the_grid_only_narrows_the_search(name, changes, monkeypatch):
    def traces():
        grid.build_grid.cache_clear()
        simulator = khevo.Simulator(name, changes, seed=1)
        genomes = np.random.default_rng(1).normal(0.1, 0.5, (70, simulator.layout.size))
        return simulator.traces(genomes)

    usual = traces()
    # Every cell then lists every surface, as one that can be touched.
    monkeypatch.setattr(grid, "FINEST_CELL_MM", 20_000.0)
    monkeypatch.setattr(grid, "ROUNDING_MM", 20_000.0)
    np.testing.assert_array_equal(usual.data, traces().data)
    grid.build_grid.cache_clear()
    assert usual.contact.any()


@pytest.mark.parametrize(
    "words",
    [
        ["salomon-constrained"],
        ["salomon-constrained", *CROWD, *settings(arena__name="maze", task__stall_steps=9)],
        ["lamp", *settings(controller__name="leaky", robot__spread=1, arena__name="lamp")],
        ["corridor"],
        ["phototaxis"],
    ],
    ids=lambda words: words[0],
)
def test_instruction_sets_and_threads_give_the_same_bits(words):
    def history(build, threads):
        more = "--seed", 5, "--generations", 4, "--json", "--threads", threads
        return run_khevo("evolve", *words, *more, env={"KHEVO_SIMD": build}).stdout

    expected = history("scalar", 1)
    assert len(expected.splitlines()) == 4 and len(AVAILABLE) >= 2
    for threads, build in enumerate(AVAILABLE[:-1], 2):
        assert history(build, threads) == expected


@pytest.mark.parametrize("reset", ["teleport", "recover"])
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_to_the_same_bits(reset, stop):
    words = "salomon-constrained", "--seed", 7, *settings(task__reset=reset, task__steps=60)
    with started("evolve", *words, "--generations", 10**8, "--out", "cut") as process:
        wait_until(lambda: peek(khevo.Run, "cut", lambda run: run.latest().generation))
        process.send_signal(stop)
        assert process.wait() == (-stop if stop == signal.SIGKILL else 128 + stop)
    with khevo.Run("cut") as run:
        assert run.status().phase == ("dead" if stop == signal.SIGKILL else "stopped")
        end = run.latest().generation + 20
    run_khevo("resume", "cut", "--generations", end)
    run_khevo("evolve", *words, "--generations", end, "--out", "whole")
    with khevo.Run("cut") as cut, khevo.Run("whole") as whole:
        assert list(cut.history()) == list(whole.history())
        assert cut.retests() == whole.retests()


@pytest.mark.parametrize(
    ("kind", "ambient"), [*((kind, False) for kind in ROBOTS), ("khepera", True), ("epuck", True)]
)
@pytest.mark.parametrize("controller", CONTROLLERS)
def test_the_wire_in_lock_step_equals_the_batch(controller, kind, ambient):
    lamp = {"task.ambient": ambient, "arena.name": "lamp"}
    e = experiment(CONTROLLERS[controller] | lamp | ROBOTS[kind])
    weights = np.float32(np.random.default_rng(4).normal(0.1, 0.6, e.network.weight_count))
    simulation, firmware, key = e.simulation(), make_firmware(e), derive_key(noise_key(1, 0, 0), 0)

    async def trial():
        async with wired(firmware, 0) as (robot, cable):
            firmware.advance_to(cable.time_ms)
            firmware.robot.place(simulation.layout(0, 1, 0).pose, key)
            rig = Rig(robot, e, Attendant(print))
            return await rig.trial(lambda: Brain(e.network, weights).think, rig.rules(), key)

    measures, trace = run_in_virtual_time(trial())
    batch = simulation.trace(weights)
    assert measures["salomon"] == simulation.retest(weights, 1).mean != 0
    for quantity in ("proximity", "speed", "command", *["ambient"] * ambient):
        np.testing.assert_array_equal(trace[quantity], batch[quantity])


def test_a_champion_that_was_not_kept_is_worked_out_again():
    long, short = (khevo.evolve(changes={"stop.generations": n}, seed=2) for n in (100, 77))
    assert 77 not in long.kept_generations()
    np.testing.assert_array_equal(open_champion(long.path, 77).weights, short.champion)
