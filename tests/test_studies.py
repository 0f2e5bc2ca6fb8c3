import csv
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import khevo
from khevo.host.report.statistics import chance_better
from khevo.host.studies import STUDIES, load_plan
from support import json_lines, peek, run_khevo, started, wait_until

STUDY = """
experiment = "salomon-constrained"
seeds = 6
budgets.generations = [2, 10]
vary.algorithm.name = ["es", "ga"]
vary.algorithm.population = [6, 12]
"""
LOGGING_FITNESS = """
import os, time
def fitness(trace):
    if len(trace.steps) == 7:  # the re-test, so once in each run
        with open({log!r}, "a") as file:
            print(os.getpid(), file=file)
        time.sleep(0.05)
    return trace.step_fitness.sum(axis=1)
"""


def results(path):
    with khevo.Study(path) as study:
        numbers = range(len(study.plan.conditions))
        return [
            {k: np.nan_to_num(v).tolist() for k, v in study.measures(n).items()} for n in numbers
        ]


def done(path):
    return peek(khevo.Study, path, khevo.Study.done_count) or 0


@pytest.fixture
def slow_study():
    Path("mine.py").write_text(LOGGING_FITNESS.format(log=str(Path("log").absolute())))
    Path("s.toml").write_text(
        STUDY + 'set = { task.fitness = "mine.py:fitness", retest_trials = 7 }'
    )
    return lambda: len(Path("log").read_text().split())


def test_a_study_holds_the_runs_that_evolve_would_make(cli):
    Path("s.toml").write_text(STUDY)
    lines = json_lines(run_khevo("study", "s.toml", "--json").stdout)
    assert [(line["condition"], line["runs"]) for line in lines] == [
        (n // 2, 6) for n in range(2, 10)
    ]
    assert json_lines(cli("show", "s.study", "--json").out) == lines
    assert "khevo extract" in cli("score", "s.study", status=2).err

    cli("extract", "s.study", "--condition", "ga, population 12", "--seed", 5, "--out", "one")
    changes = {"algorithm.name": "ga", "algorithm.population": 12, "stop.generations": 10}
    alone = khevo.evolve("salomon-constrained", changes, seed=5)
    assert khevo.Run("one").retests() == alone.retests()
    further = [khevo.resume(path, {"stop.generations": 15}) for path in ("one", alone.path)]
    assert further[0].latest() == further[1].latest()


def test_killing_or_extending_a_study_redoes_only_the_runs_in_flight(slow_study):
    with started("study", "s.toml", "--threads", 2, "--seeds", 8) as process:
        wait_until(lambda: done("s.study") >= 8)
        process.kill()
    workers = set(map(int, Path("log").read_text().split()))
    wait_until(lambda: not any(is_alive(worker) for worker in workers))
    saved, began = done("s.study"), slow_study()
    assert saved < 32
    run_khevo("study", "s.study", "--seeds", 10)
    assert slow_study() - began == 2 * (40 - saved)  # a re-test at each of two budgets
    run_khevo("study", "s.toml", "--seeds", 10, "--out", "whole")
    assert results("s.study") == results("whole")
    Path("s.toml").write_text(STUDY)
    assert "other settings" in run_khevo("study", "s.toml", status=2).stderr


def is_alive(process):
    stat = Path(f"/proc/{process}/stat")
    return stat.exists() and " Z " not in stat.read_text()


@pytest.mark.parametrize("fault", ["1 / 0", "__import__('os')._exit(1)"])
def test_a_failing_run_is_reported_and_does_not_sink_the_rest(fault):
    code = f"def fitness(t):\n    return {fault} if len(t.steps) == 12 else t.steps"
    Path("mine.py").write_text(code)
    Path("s.toml").write_text(STUDY.replace('"es", ', "") + 'set.task.fitness = "mine.py:fitness"')
    said = run_khevo("study", "s.toml", "--seeds", 2, status=1)
    assert (
        "2 runs failed, such as seed 1 of ga, population 12" in said.stderr and done("s.study") == 2
    )


def test_a_cluster_that_loses_a_worker_gives_the_local_result(slow_study):
    dask = str(Path(sys.executable).parent / "dask")
    quiet = {"program": dask, "stderr": Path("dask.log").open("w")}  # noqa: SIM115
    on_loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with started("scheduler", *on_loopback, "--port", 0, "--scheduler-file", "at.json", **quiet):
        wait_until(lambda: Path("at.json").exists() and Path("at.json").read_text().endswith("}"))
        address = json_lines(Path("at.json").read_text().replace("\n", ""))[0]["address"]
        worker = "worker", address, *on_loopback, "--nthreads", 1, "--no-nanny"
        with (
            started(*worker, **quiet) as doomed,
            started(*worker, **quiet),
            started("study", "s.toml", "--scheduler", address, "--seeds", 10) as study,
        ):
            wait_until(lambda: Path("log").exists() and str(doomed.pid) in Path("log").read_text())
            doomed.kill()
            assert done("s.study") < 40
            assert study.wait() == 0
    run_khevo("study", "s.toml", "--seeds", 10, "--out", "local")
    assert results("s.study") == results("local")


def test_a_study_runs_on_one_port(robot):
    short = "seeds = 2\nset = { task.steps = 2, robot_retest_trials = 1, algorithm.population = 3 }"
    Path("s.toml").write_text(
        f'experiment = "salomon-constrained"\nbudgets.generations = [1]\n{short}'
    )
    run_khevo("study", "s.toml", "--port", robot.port)
    [columns] = results("s.study")
    assert columns["stored"] == [
        khevo.Run(f"s-runs/1-{seed}.khevo").latest().best for seed in (1, 2)
    ]
    assert "on a port" in run_khevo("study", "s.toml", status=2).stderr


@pytest.mark.parametrize("name", STUDIES.names())
def test_the_built_in_studies_load(name):
    assert load_plan(name, []).run_count >= 100


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("seed = 3", "Did you mean 'seeds'?"),
        ("vary.algorithm.populaton = [4]", "Did you mean 'population'?"),
        ("vary.task.steps = 4", "expected a list"),
        ("vary.task.steps = [4, 4]", "comes twice"),
        (
            f"vary.task = {{ steps = {list(range(1, 99))}, trials = {list(range(1, 99))} }}",
            "limit is 2,000",
        ),
    ],
)
def test_a_wrong_study_is_refused_before_it_starts(cli, text, words):
    Path("s.toml").write_text(text)
    assert words in cli("study", "s.toml", status=2).err and not Path("s.study").exists()


def test_the_report_agrees_with_scipy_and_keeps_labels_as_text(cli):
    labels = "=1+1 <script>alert(1)</script>", "_[bold]$x^$ & \\u001b[2J"
    groups = (
        f'[[groups]]\nlabel = "{label}"\nset.task.steps = {n}'
        for label, n in zip(labels, (40, 60), strict=True)
    )
    Path("s.toml").write_text(
        'experiment = "salomon-constrained"\nseeds = 12\n' + "\n".join(groups)
    )
    run_khevo("study", "s.toml")
    said = cli("report", "s.study")
    assert labels[0] in said.out and "_[bold]$x^$ & \\x1b[2J" in said.out
    page = Path("s-report/index.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert "$x^$ &amp; \\x1b[2J" in Path("s-report/curves.svg").read_text()
    assert "mathdefault" not in Path("s-report/curves.svg").read_text()
    assert "<script>" not in Path("s-report/boxes-1.svg").read_text()
    assert Path("s-report/curves.pdf").read_bytes().startswith(b"%PDF")

    def rows(name):
        return list(csv.DictReader(Path(f"s-report/{name}.csv").read_text().splitlines()))

    for name in ("results", "summary", "comparisons", "curves"):
        assert not any(cell.startswith("=") for row in rows(name) for cell in row.values())
    first, second = np.reshape([float(row["retested"]) for row in rows("results")], (2, 12))
    compared = rows("comparisons")[0]
    assert float(compared["p_value"]) == pytest.approx(stats.mannwhitneyu(second, first).pvalue)
    assert float(compared["a12"]) == pytest.approx((second[:, None] > first).mean())
    assert float(compared["low"]) < np.median(second) - np.median(first) < float(compared["high"])
    assert "already exists" in cli("report", "s.study", "--out", "s-report", status=2).err


def test_equations_7_to_9():
    x, y = np.array([1.0, 3.0, 5.0]), np.array([0.0, 1.0, 2.0])
    assert chance_better(x, y) == pytest.approx(stats.norm.cdf(2 / np.sqrt(4 + 1)))


def test_a_missing_extra_gives_the_line_that_installs_it():
    khevo.evolve(out="run")
    Path("scipy.py").write_text("raise ModuleNotFoundError(name='scipy')")
    said = run_khevo("report", "run", status=1, env={"PYTHONPATH": os.fspath(Path.cwd())})
    assert 'pip install ".[report]"' in said.stderr
