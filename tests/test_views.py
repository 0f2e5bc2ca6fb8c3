"""What the terminal's views say of contacts, measures and robots."""

import re
from pathlib import Path

import pytest

import khevo
from khevo.host.runs.champions import champion_of
from khevo.host.runs.evolution import Generation
from khevo.host.tasks import Retest
from khevo.host.ui.lines import plain_line
from khevo.host.ui.robot_view import sensor_rows
from khevo.host.ui.summary import retest_sentence
from support import Terminal, settings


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
    for command in ("watch", "run"), ("replay", "run", "--recorded"):
        with Terminal(*command) as terminal:
            terminal.expect(" contacts (estimated)")
    cli("report", "run")
    assert "(estimated)" in Path("run-report/recorded.svg").read_text()


def test_a_measure_that_nobody_described_goes_by_its_name():
    retest = Retest(1, 2.5, None, None, {"crumbs_eaten": 1234.5, "clean": 0.999})
    assert retest_sentence(retest).endswith("on 1 trial, crumbs eaten 1,234, 99% clean.")
    row = Generation(1, 2, 1, measures={"contacts": 123_456, "a\x1b": 0.5})
    assert plain_line(row, on_a_port=False).endswith("123,456 contacts  a\\x1b 0.5")


@pytest.mark.parametrize("count", [1, 5, 16])
@pytest.mark.parametrize("full_scale", [1, 4095, 65_535])
def test_any_sensors_fit_their_box(count, full_scale):
    directions = [360 * sensor / count for sensor in range(count)]
    rows = sensor_rows([full_scale] * count, directions, full_scale, 27, ascii_only=True)
    assert max(map(len, rows)) <= 27
    assert len(re.findall("#+", " ".join(map(str, rows)))) == count and "." not in str(rows)
