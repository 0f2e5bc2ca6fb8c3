"""A study's statistics, against values worked out another way."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import khevo
from khevo import study
from khevo.host.report.statistics import chance_better, compare, interval, resampled_medians
from khevo.host.studies.summary import Cell
from support import run_khevo


def rows(name):
    return list(csv.DictReader(Path(f"s-report/{name}.csv").read_text().splitlines()))


def cell(number=0, **columns):
    columns = {name: np.array(values, float) for name, values in columns.items()}
    condition = type("Condition", (), {"twin": None})
    return Cell(number, condition, 0, columns, [n for n in columns if n != "stored"], [], False)


def test_p_is_adjusted_as_benjamini_and_hochberg_do_within_each_measure():
    base = cell(stored=[1, 2, 3, 4], contacts=[1, 2, 3, 4])
    others = [[5, 6, 7, 8], [3.5, 6, 7, 8], [2.5, 6, 7, 8], [0, 2.5, 2.6, 8]]
    pairs = [(cell(stored=values, contacts=others[0]), base, "x") for values in others]
    fitness, contacts = compare(pairs)[::2], compare(pairs)[1::2]
    # Of the 70 ways to rank four against four, 2, 4, 8 and all are as extreme.
    assert [c.p_value for c in fitness] == pytest.approx([2 / 70, 4 / 70, 8 / 70, 1])
    assert [c.adjusted_p for c in fitness] == pytest.approx([8 / 70, 8 / 70, 32 / 210, 1])
    assert [c.adjusted_p for c in contacts] == pytest.approx([2 / 70] * 4)
    assert [c.a12 for c in fitness] == [1, 15 / 16, 14 / 16, 0.5]


def test_the_interval_of_a_median_covers_it_for_the_default_20_seeds():
    samples = np.random.default_rng(1).exponential(size=(400, 20))
    ends = [interval(resampled_medians(cell(n, stored=s), "stored")) for n, s in enumerate(samples)]
    assert 0.91 <= np.mean([low <= np.log(2) <= high for low, high in ends]) <= 0.98


def test_a_report_begins_with_its_finding_and_compares_every_measure(cli):
    table = {"experiment": "salomon-constrained", "seeds": 6, "vary.task.top_speed": [4, 40]}
    with study(table, out="s.study", threads=1) as finished:
        slow, fast = (finished.measures(number) for number in (0, 1))
    cli("report", "s.study")
    page = Path("s-report/index.html").read_text().partition("</h1>")[2]
    best = max((slow, "4"), (fast, "40"), key=lambda each: np.median(each[0]["retested"]))[1]
    assert f"top_speed {best} has the highest" in page.strip().splitlines()[0]
    assert "<th>success</th>" not in page and "Eq." not in page
    assert "<th>contacts</th>" in page and "<th>task.top_speed</th>" in page
    compared = {row["measure"]: row for row in rows("comparisons")}
    for name in ("laps", "contacts", "clean", "total_contacts"):
        assert float(compared[name]["difference"]) == np.median(fast[name]) - np.median(slow[name])
    assert [float(row["contacts"]) for row in rows("results")] == [
        *slow["contacts"],
        *fast["contacts"],
    ]
    speeds = [row["value"] for row in rows("settings") if row["key"] == "task.top_speed"]
    assert speeds == ["4", "40"]


def test_a_lead_that_no_planned_test_covers_allows_for_having_been_picked(cli):
    table = {"experiment": "salomon-constrained", "seeds": 8, "vary.task.steps": [2, 20, 240]}
    with study(table, out="s.study", threads=1) as finished:
        second, best = (finished.measures(number)["retested"] for number in (1, 2))
    cli("report", "s.study")
    p_value = 3 * stats.mannwhitneyu(best, second).pvalue  # three conditions make three pairs
    assert p_value < 0.05
    page = Path("s-report/index.html").read_text()
    assert f"The gap is unlikely to be chance (p = {p_value:.2g})" in page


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
    path = os.pathsep.join([os.fspath(Path.cwd()), os.environ.get("PYTHONPATH", "")])
    said = run_khevo("report", "run", status=1, env={"PYTHONPATH": path})
    assert 'pip install ".[report]"' in said.stderr
