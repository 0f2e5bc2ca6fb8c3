import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import khevo
from support import json_lines, peek, run_khevo, started, wait_until

READERS = [
    ["show"],
    ["resume"],
    ["score"],
    ["watch"],
    ["replay"],
    ["report"],
    ["export", "--format", "c"],
    ["export", "--format", "csv"],
]


@pytest.fixture
def run_file():
    with khevo.evolve("salomon-constrained", seed=1, out="run") as run:
        return run.path


def test_show_score_and_the_summary_agree(cli):
    said = cli("evolve", "salomon-constrained", "--seed", 1, "--out", "run")
    lines = json_lines(cli("show", "run", "--json").out)
    assert [line["generation"] for line in lines] == list(range(1, 31))
    totals = [lines[-1][key] for key in ("evaluations", "steps", "robot_seconds")]
    assert totals == [180, 180 * 240, pytest.approx(180 * 25.5)]
    [score] = json_lines(cli("score", "run", "--json").out)
    assert score["trials"] == 100 and score["low"] < score["mean"] < score["high"]
    assert f"Re-tested fitness {score['mean']:.1f}" in said.out and "khevo replay run" in said.out
    for change in (["--seed", 2], ["--set", "arena.name=maze"]):
        assert json_lines(cli("score", "run", "--json", *change).out)[0]["mean"] != score["mean"]


def test_a_run_without_a_seed_draws_one_and_shows_it(cli):
    seeds = {cli("evolve", "--generations", 1).err.split(", ")[1] for _ in range(3)}
    assert len(seeds) > 1
    assert {f"seed {khevo.Run(path).experiment.seed}" for path in Path().iterdir()} == seeds


def test_resume_changes_only_what_leaves_the_past_true(cli, run_file):
    assert "finished at generation 30" in cli("resume", run_file).err
    assert "cannot change" in cli("resume", run_file, "--set", "task.steps=9", status=2).err


def newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("my thesis"), "not a khevo"),
        (lambda path: path.write_text(""), "not a khevo"),
        (lambda path: path.write_bytes(path.read_bytes()[:8192]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (newer, "newer khevo"),
    ],
)
def test_a_bad_file_gets_one_message_from_every_command(cli, run_file, spoil, cause):
    spoil(run_file)
    before = run_file.read_bytes()
    for command, *more in READERS:
        said = cli(command, run_file, *more, status=2)
        assert cause in said.err and said.err.count("\n") == 1 and not said.out
    assert run_file.read_bytes() == before and list(Path().iterdir()) == [run_file]


def test_a_long_run_grows_by_little():
    changes = {"task.steps": 2, "stop.generations": 5_000}
    assert khevo.evolve("salomon-constrained", changes).path.stat().st_size < 5_000 * 100


def test_one_writer_and_any_watchers():
    with started("evolve", "--generations", 10**8, "--out", "run"):
        wait_until(lambda: peek(khevo.Run, "run", lambda run: run.latest().generation))
        assert "is being written" in run_khevo("resume", "run", status=2).stderr
    assert "dead" in run_khevo("watch", "run").stderr


def test_a_full_disk_keeps_what_was_recorded():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    words = "salomon-constrained", "--generations", 10**8, "--out", "run", "--seed", 1
    assert "cannot write run" in run_khevo("evolve", *words, status=1, preexec_fn=limit).stderr
    with khevo.Run("run") as run:
        assert (generation := run.latest().generation) > 0
    assert khevo.resume("run", {"stop.generations": generation + 1}).status().phase == "finished"


def test_a_name_cannot_drive_the_terminal(cli):
    name = "[red]x\\u001b[2J"
    said = cli("evolve", "--set", f'name="{name}"', "--generations", 1, "--out", "run")
    for text in (said.out, said.err, cli("show", "run").out, cli("replay", "run").out):
        assert "[red]x\\x1b[2J" in text and "\x1b" not in text
