"""Every key of an experiment, in every mode: a change alters the outcome, or is refused.

A new key is tried by itself. If it fails here, make it work, refuse it (`objections.py`), give it
a better sample or its needs (`keys.py`), or list it below with the reason why it misleads nobody.
"""

import asyncio
import json
import shutil
import sqlite3
import tempfile
from fnmatch import fnmatch
from pathlib import Path
from unittest.mock import patch

import gymnasium
import numpy as np
import pytest
from keys import BASE, DRIVING, FACTS, NEEDS, SMALL, all_keys, merged

import khevo
import khevo.gym
from khevo.host.calibration.twin import check_twin, shortlisted
from khevo.host.runs.evolution import Evolution
from khevo.host.runs.session import begin
from khevo.host.studies import load_plan
from khevo.host.studies.opening import load_functions
from khevo.host.studies.work import run_condition
from khevo.host.tether import Attendant, Rig, run_tethered
from khevo.host.tether.matching import require_match
from khevo.host.tether.simulated import make_firmware
from khevo.sim.robot import Robot
from khevo.sim.virtual_time import run_in_virtual_time
from support import AVOIDER, cabled, experiment

REFUSED = "refused"
OFFLINE = "offline", "recover", "study"
EVOLVING = *OFFLINE, "port", "twin"
# One file serves every mode, and one dictionary of changes serves both `evolve` and `Simulator`.
# So these keys may be idle in these modes. Each must still take effect in another.
IDLE = [
    ("robot_retest_trials task.cable_turns", OFFLINE, "they are for a port"),
    ("retest_trials task.teleport_seconds task.prompt_seconds", ("port",), "they are for offline"),
    ("arena.* robot.*", ("port",), "they describe the simulation; the port has the real thing"),
    ("retest_trials", ("twin",), "it is for the gap that the command prints at its end"),
    ("task.teleport_seconds task.prompt_seconds", ("twin",), "a twin's time is not the robot's"),
    ("arena.lap_centre arena.goal", ("twin", "gym"), "they give measures, and steer nothing"),
    ("stop.* algorithm.* *.connection_cost", ("simulator",), "the caller searches"),
    ("*retest_trials", ("simulator",), "the caller says how many trials"),
    ("*_seconds task.cable_turns", ("simulator",), "no robot time is counted"),
    ("task.reset", ("simulator",), "a prompt differs from a teleport only in robot time"),
    ("task.success", ("twin", "gym"), "likewise"),
    ("task.trials", ("gym",), "the caller resets"),
    (
        "robot.nominal_direction_deg robot.manoeuvre_speed robot.patient_steps",
        ("score", "gym", "twin"),
        "they are true of the robot, but matter only to mirroring and to recovery",
    ),
]
# These facts of a robot show in one way only.
SHOWN_BY = {
    "robot.protocol": "served",
    "robot.pulse_mm": "served",
    "robot.arena_scale": "built_in",
    "robot.trial_scale": "built_in",
}
ALWAYS_REFUSED = {"robot.speed_limit", "rivals.swapped"}  # a limit, and a key that khevo sets
LABELS = {"name", "description"}  # they claim nothing about what ran


_made = {}


def once(make, *arguments):
    if (case := repr((make, arguments))) not in _made:
        _made[case] = make(*arguments)
    return _made[case]


def told(run):
    trials = [(trial.trace.data.tobytes(), trial.robot_seconds) for trial in run.robot_trials()]
    with run:
        return list(run.history()), run.champion.tolist(), run.retests(), trials


def new_path():
    return Path(tempfile.mkdtemp(dir="."), "run.khevo").absolute()


def offline(background, change):
    return told(khevo.evolve(BASE, merged(background, change), out=new_path(), threads=1))


def recover(background, change):
    return offline({"task.reset": "recover"} | background, change)


def port(background, change):
    return on_a_cable(experiment(merged(background, change), seed=None), background)


def on_a_cable(changed, background):
    """The robot at its end is the same, whatever is changed."""
    session = begin(changed, new_path(), "socket://test")

    async def work():
        async with cabled(make_firmware(once(experiment, background))) as (robot, _):
            require_match(changed, robot.port, type(robot))
            rig = Rig(robot, session.experiment, attendant := Attendant(lambda _: None))
            with session.open_recorder() as recorder:
                attendant.report_to(recorder)
                await run_tethered(session, recorder, rig)

    run_in_virtual_time(work())
    return told(khevo.Run(session.path))


def twin(background, change):
    changed = experiment(merged(background, change), seed=None)
    check_twin(changed)
    with patch.object(Evolution, "tell", autospec=True, side_effect=Evolution.tell) as tell:
        tethered = shortlisted(changed, changed.robot, 0.0, changed.load_fitness(on_a_port=True))
    on_the_twin = [call.args[1].fitness.tolist() for call in tell.call_args_list]
    return on_the_twin, on_a_cable(tethered, background)


def served(background, change):
    """As `khevo sim` serves it."""
    changed = experiment(merged(background, change))
    robot = Robot(changed.arena, changed.robot)
    robot.drive([10, 10], 0)
    robot.advance_to(300)
    return type(make_firmware(changed)), robot.pulses


def built_in(background, change):
    """The default experiment, as it is fitted to a robot."""
    fitted = experiment(change, "corridor")
    return fitted.task, fitted.arena


def study(background, change):
    changes = merged(background, change)
    table = {"experiment": BASE, "first_seed": changes.pop("seed"), "set": changes}
    plan = load_plan(table)
    record = run_condition(plan.conditions[0], plan.first_seed, load_functions(plan, None))
    return record.history, [(*result[:-1], result.weights.tolist()) for result in record.results]


def finished_run(background):
    with khevo.evolve(BASE, background, out=new_path(), threads=1) as run:
        return run.path


def score(background, change):
    return khevo.score(once(finished_run, background), change, trials=9)


def resume(background, change):
    return told(
        khevo.resume(shutil.copy(once(finished_run, background), new_path()), change, threads=1)
    )


def simulator(background, change):
    made = khevo.Simulator(BASE, merged(background, change), threads=1)
    layout = made.layout
    genomes = np.random.default_rng(0).normal(0, 0.5, (8, layout.size))
    scores = [made.evaluate(genomes).tolist() for _ in range(3)]
    return scores, [made.retest(genome, 3) for genome in genomes[:4]], repr(layout)


def gym(background, change):
    env = gymnasium.make(
        "khevo/Corridor-v0", experiment=once(experiment, background), changes=change
    )
    seen = []
    for seed in range(4):
        seen.append(env.reset(seed=seed)[0].tolist())
        for action in np.random.default_rng(seed).uniform(0, 1, (300, 2)).astype(np.float32):
            observation, *rest, _ = env.step(np.broadcast_to(action, env.action_space.shape))
            seen.append((observation.tolist(), *rest))
            if rest[1] or rest[2]:
                break
    return seen


MODES = {
    mode.__name__: mode
    for mode in (
        offline,
        recover,
        port,
        twin,
        study,
        score,
        resume,
        simulator,
        gym,
        served,
        built_in,
    )
}


def outcome(mode, background, change):
    try:
        return MODES[mode](background, change)
    except khevo.InputError:
        return REFUSED


def verdict(mode, key, background):
    """ "alters", "refused" or "ignored": the worst of the key's other values."""
    if (usual := once(outcome, mode, background, {})) == REFUSED:
        return REFUSED
    values = key.other_values(once(experiment, background))
    changed = [outcome(mode, background, {key.name: value}) for value in values]
    if usual in changed:
        return "ignored"
    return REFUSED if all(each == REFUSED for each in changed) else "alters"


def may_be_idle(key, mode):
    listed = (keys.split() for keys, modes, _ in IDLE if mode in modes)
    return any(fnmatch(key.name, pattern) for patterns in listed for pattern in patterns)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    (folder / "mine.py").write_text(
        "def fitness(trace):\n    return trace.command.sum(axis=(1, 2))"
    )
    mirrored = [AVOIDER[1:][(13 - n) % 8] for n in range(8)]
    wheels = {"left": AVOIDER[1:], "right": mirrored}
    ancestor = {side: {"bias": AVOIDER[0], "weights": weights} for side, weights in wheels.items()}
    (folder / "ancestor.json").write_text(json.dumps(ancestor))
    return folder


@pytest.fixture(autouse=True)
def in_a_hurry(in_an_empty_folder, folder, monkeypatch):
    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    monkeypatch.chdir(folder)
    monkeypatch.setattr(sqlite3, "connect", connect)
    monkeypatch.setattr(Attendant, "wait", lambda *_: asyncio.sleep(1))  # someone presses Enter


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_runs_and_repeats_itself(mode):
    """Otherwise every change would seem to be refused, or to alter the outcome."""
    assert MODES[mode](SMALL | DRIVING, {}) == MODES[mode](SMALL | DRIVING, {})


@pytest.mark.parametrize("key", [key for key in all_keys() if key.name not in LABELS], ids=str)
def test_a_change_alters_the_outcome_or_is_refused(key):
    bare = key.background()
    background = merged(bare, NEEDS.get(key.name, {}))
    # On a cable, every algorithm and controller is driven by the same loop as the default ones.
    is_usual = key.is_default_choice or key.section == "task"
    skipped = {*SHOWN_BY.values(), *(() if is_usual else ("port", "twin", "recover"))}
    modes = [mode for mode in MODES if mode not in skipped and not may_be_idle(key, mode)]
    modes = [SHOWN_BY[key.name]] if key.name in SHOWN_BY else modes
    verdicts = {mode: verdict(mode, key, background) for mode in modes}
    if key.name in NEEDS.keys() - FACTS:
        verdicts["without its needs"] = verdict("offline", key, bare)
    ignoring = " ".join(mode for mode in verdicts if verdicts[mode] == "ignored")
    assert not ignoring, f"it is ignored: {ignoring}"
    assert "alters" in verdicts.values() or key.name in ALWAYS_REFUSED, (
        "it is refused in every mode"
    )
