"""What the terminal's views say of contacts, measures and robots."""

import math
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import khevo
from khevo.host.runs.champions import Champion, champion_of
from khevo.host.runs.evolution import Generation
from khevo.host.tasks import Retest
from khevo.host.ui.elites import varied_elites
from khevo.host.ui.hidden_units import hidden_activity
from khevo.host.ui.lines import plain_line
from khevo.host.ui.robot_view import sensor_rows
from khevo.host.ui.summary import retest_sentence
from support import Terminal, experiment, json_lines, settings


def test_contacts_show_wherever_a_run_does(cli):
    said = cli("evolve", "salomon-constrained", "--seed", 3, "--out", "run").out
    run = khevo.Run("run")
    total, each = f"{run.latest().contacts:,.0f} contacts", run.retests()[-1].contacts
    assert re.search(f"^generation 30 .*{total}$", said, re.M)
    assert f"{each:.1f} contacts each, 0% clean" in said and f"of robot time, {total}." in said
    in_the_trial = f"{len(champion_of(run).scene().contacts())} contacts"
    with Terminal("watch", "run") as terminal:
        terminal.expect(total, f"x {in_the_trial}")
    with Terminal("replay", "run") as terminal:
        terminal.expect("x1")
        terminal.press("+" * 6)
        terminal.expect("24.0 s", in_the_trial)


def test_on_a_port_every_count_of_contacts_is_called_an_estimate(cli, robot):
    Path("short.toml").write_text('extends = "salomon-constrained"\nrobot_retest_trials = 1')
    short = settings(task__steps=3, algorithm__name="random", algorithm__population=2)
    words = "short.toml", "--port", robot.port, "--generations", 1, *short, "--out", "run"
    said = cli("evolve", *words).out
    assert len(re.findall(r"contacts?\b", said)) == 3
    assert len(re.findall(r"contacts?( each)? \(estimated\)", said)) == 3
    assert json_lines(cli("show", "run", "--json").out)[0]["estimated"] == ["contacts"]
    for command in ("watch", "run"), ("replay", "run", "--recorded"):
        with Terminal(*command) as terminal:
            terminal.expect(" contacts (estimated)")
    cli("report", "run")
    assert "(estimated)" in Path("run-report/recorded.svg").read_text()


def test_an_interval_of_few_trials_is_not_called_95_per_cent():
    assert "(roughly 1 to 3)" in retest_sentence(Retest(5, 2, 1, 3))
    assert "(95%: 1 to 3)" in retest_sentence(Retest(10, 2, 1, 3))


def test_a_measure_that_nobody_described_goes_by_its_name():
    retest = Retest(1, 2.5, None, None, {"crumbs_eaten": 1234.5, "clean": 0.999})
    assert retest_sentence(retest).endswith("on 1 trial, crumbs eaten 1,234, 99% clean.")
    row = Generation(1, 2, 1, measures={"contacts": 123_456, "a\x1b": 0.5})
    assert plain_line(row, on_a_port=False).endswith("123,456 contacts  a\\x1b 0.5")


def test_two_sensors_that_look_straight_back_sit_side_by_side():
    _, back = sensor_rows([0] * 4, [30, -30, 180, 180], 9, 27, ascii_only=True)
    assert "2 | 3" in str(back)


@pytest.mark.parametrize("count", [1, 5, 16])
@pytest.mark.parametrize("full_scale", [1, 4095, 65_535])
def test_any_sensors_fit_their_box(count, full_scale):
    directions = [360 * sensor / count for sensor in range(count)]
    rows = sensor_rows([full_scale] * count, directions, full_scale, 27, ascii_only=True)
    assert max(map(len, rows)) <= 27
    assert len(re.findall("#+", " ".join(map(str, rows)))) == count and "." not in str(rows)


@pytest.mark.parametrize("name", ["lamp", "phototaxis", "homing"])
def test_the_hidden_units_shown_are_those_that_drove_the_wheels(name):
    changed = experiment({"controller": {"name": "three-layer", "hidden": 3}}, name)
    drawn = np.random.default_rng(1).normal(0, 3, (30, changed.network.weight_count)).astype("f4")
    champions = [Champion(changed, weights) for weights in drawn]
    trials = [(each, each.scene(trial).trace) for trial, each in enumerate(champions)]
    champion, trace = max(trials, key=lambda trial: np.ptp(trial[1].command, axis=1).max())
    terminals = changed.terminals
    hidden = np.array([*hidden_activity(champion, trace).values()])
    wheels = np.array(champion.neurons[-2:])
    drive = np.tanh((wheels[:, :1] + wheels[:, 1:] @ hidden) / 2)
    commands = trace.command[0].T / (terminals.top_speed if terminals.whole_speeds else 1)
    dither = 1 / terminals.top_speed if terminals.whole_speeds else 0
    assert np.abs(drive - commands).max() < dither + 0.002 < np.ptp(commands, axis=1).max() / 3


def test_replay_shows_hidden_units_only_where_there_is_room():
    changes = {"controller.name": "leaky", "controller.hidden": 30, "stop.generations": 1}
    khevo.evolve("salomon-constrained", changes, out="run")
    with Terminal("replay", "run") as terminal:
        terminal.expect("wheels", "contact")
        assert "hidden" not in terminal.text
        terminal.resize(160, 50)
        terminal.expect("hidden units", "h30 ")


def test_an_archive_is_the_finding_and_the_elite_pictured_moves(cli):
    small = settings(algorithm__population=256, stop__evaluations=2_000)
    said = cli("evolve", "kheperax", "--seed", 1, *small, "--out", "run").out
    run = khevo.Run("run")
    assert f"The archive holds {len(run.archive())} elites: coverage" in said
    assert "the elite at" in cli(*re.search("khevo (replay run --elite .*)", said)[1].split()).out
    ends = [elite.scene().poses[-1, :2] for elite in (champion_of(run), *varied_elites(run, 3))]
    assert min(math.dist(*pair) for pair in combinations(ends, 2)) > 150
    with Terminal("watch", "run") as terminal:
        terminal.expect("The archive holds", "An elite's trail", "Archive", "QD score")
    cli("report", "run")
    assert re.findall(r"\((\w+).svg", Path("run-report/index.html").read_text())[:2] == [
        "archive",
        "elites",
    ]
