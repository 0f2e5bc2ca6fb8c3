"""Figures, GIFs, reports and notebooks show what happened, and keep users' text as text."""

import io
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from beacon import FIVE_SENSORS, BeaconTask
from matplotlib.figure import Figure
from PIL import Image, ImageColor

import khevo
from khevo.host.export import pictures, shapes
from khevo.host.report import plots, run_report, write_report
from khevo.host.report.study_curves import curves_figure, curves_of
from khevo.host.runs.champions import champion_of
from khevo.host.studies import Study
from khevo.host.studies.summary import all_cells
from khevo.host.tasks import Scene, Task, register
from khevo.host.tasks.scene import FloorLine, MovingBody, Ray
from khevo.host.ui import markup, notebook
from khevo.host.ui.arena_view import arena_picture
from khevo.sim import Trace
from khevo.sim.trace import lay_out
from support import run_khevo

HOSTILE = "<b>$x^$ & \x1b[2J"
STUDY = f"""
seeds = 5
experiment = "salomon-constrained"
set = {{ retest_trials = 3, task.steps = 60 }}
budgets.generations = [2, 6]
[[groups]]
label = {HOSTILE!r}
set.algorithm.name = "es"
[[groups]]
label = "_ga"
set.algorithm.name = "ga"
""".replace("'", '"').replace("\\x1b", "\\u001b")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A champion that bumps into walls."""
    out = tmp_path_factory.mktemp("run") / "run"
    changes = {"name": HOSTILE, "retest_trials": 4}
    with khevo.evolve("salomon-constrained", changes, seed=3, out=out) as run:
        yield run


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "s.toml").write_text(STUDY)
    run_khevo("study", "s.toml", "--threads", 1, cwd=folder)
    with Study(folder / "s.study") as study:
        yield study


@pytest.fixture
def ax():
    return Figure().subplots()


def straight_on(**parts):
    """A robot that goes up the middle of a square metre, and touches something twice."""
    poses = [(500, 100 + 100 * step, 0, 1) for step in range(9)]
    touches = [0, 1, 1, 0, 0, 1, 0, 0, 0]
    rows = [(1000, 0, 500, *pose, touch) for pose, touch in zip(poses, touches, strict=True)]
    trace = Trace.of_one_trial(rows, lay_out({"proximity": 2, "ray": 1, "pose": 4, "contact": 1}))
    scene = Scene(((0, 0), (1000, 1000)), [], [], 50, (90, -90), 1000, **parts)
    return scene.with_poses(poses, trace)


def test_a_scene_turns_the_robots_parts_with_it():
    scene = straight_on(outline=[(40, 0), (-20, 30), (-20, -30)], rays=[Ray(-90, 200, (10, 0))])
    assert scene.body(0).tolist() == [[500, 140], [470, 80], [530, 80], [500, 140]]
    np.testing.assert_allclose(scene.beams(0), [[(500, 110), (700, 110)]])  # no longer than it is
    np.testing.assert_allclose(scene.glows(0), [[(450, 100), (390, 100)]])  # the other sees nothing
    moved = replace(scene, sensor_positions=[(30, 10), (30, -10)])
    np.testing.assert_allclose(moved.sensors(0), [(490, 130), (510, 130)])
    assert scene.contacts().tolist() == [[500, 300], [500, 700]]


def test_a_scene_with_no_walls_holds_its_whole_trail():
    scene = straight_on()
    assert scene.corners == ((0, 0), (1000, 1000))
    small = replace(scene, corners=((450, 50), (550, 150)))
    assert small.with_poses(scene.poses, scene.trace).corners == ((400, 0), (600, 1000))


@pytest.mark.parametrize(("count", "trail_points"), [(1, 9), (100, 2)])
def test_other_bodies_are_drawn_where_they_are_with_trails_that_do_not_tangle(count, trail_points):
    poses = np.array([(100 + 100 * step, 900, 1, 0) for step in range(9)], float)
    scene = straight_on(bodies=[MovingBody(poses, 20, "rival")] * count)
    drawn = {layer.colour: layer.paths for layer in shapes.still(scene).layers}
    assert shapes.CONTACT not in drawn and scene.contacts_in_words() == "2 contacts"
    inside, _, trail = shapes.OTHERS["rival"]
    assert [len(path) for path in drawn[trail]] == [trail_points] * count
    assert [outline[0].tolist() for outline in drawn[inside]] == [[900, 900]] * count
    for step, column in (0, 4), (4, 20), (None, 35):
        assert "r" in arena_picture(scene, 40, 20, True, step)[2].plain[column - 1 : column + 2]


def test_a_trail_shows_its_time_its_scale_and_the_contacts_that_were_scored(run):
    champion = champion_of(run)
    picture = shapes.still(champion.scene())
    contacts = run.experiment.simulation().retest(champion.weights, 1).contacts
    assert contacts > 5
    texts = [label.text for label in picture.labels]
    assert texts == ["100 mm", "0 to 24 s", f"{contacts:.0f} contacts"]
    by_colour = {}
    for layer in picture.layers:
        by_colour.setdefault(layer.colour, layer.paths)
    assert len(by_colour[shapes.CONTACT]) == 2 * contacts
    assert np.ptp(by_colour[shapes.INK][0], axis=0).tolist() == pytest.approx([100, 0])
    pieces = [by_colour[colour][0] for colour in shapes.TIMES]
    joined = np.concatenate([pieces[0], *(piece[1:] for piece in pieces[1:])])
    assert np.array_equal(joined, champion.scene().poses[:, :2])


@pytest.mark.parametrize(("period_s", "frames", "frame_ms"), [(0.1, 9, 100), (0.01, 3, 40)])
def test_a_gif_runs_in_real_time_with_smooth_lines_on_white(period_s, frames, frame_ms):
    line = FloorLine(np.array([(100, 100), (100, 900)]), 100)
    scene = straight_on(period_s=period_s, lines=[line])
    with Image.open(io.BytesIO(pictures.gif(scene))) as gif:
        assert (gif.n_frames, gif.info["duration"]) == (frames, frame_ms)
        gif.seek(frames - 1)
        pixels = np.asarray(gif.convert("RGB"))
    assert pixels[0, 0].tolist() == [255, 255, 255]
    colours = {tuple(colour) for colour in pixels.reshape(-1, 3).tolist()}
    assert {ImageColor.getrgb(name) for name in (shapes.CONTACT, shapes.SENSOR)} <= colours
    assert len(colours) > 30  # jagged lines would have one for each thing drawn
    grey_pixels = (pixels[200, : pixels.shape[1] // 3, 0] < 200).sum()
    assert grey_pixels / pixels.shape[1] == pytest.approx(100 / 1040, abs=0.005)


@pytest.mark.parametrize(("size", "points"), [("page", 518.4), ("column", 244.8)])
def test_a_runs_report_leads_with_the_finding_and_holds_its_settings(run, size, points):
    write_report(run_report(run), Path("report"), size)
    page = Path("report/index.html").read_text()
    assert re.search(r'</h1>\s*<p class="finding">Re-tested fitness .* contacts each', page)
    assert "steps = 240" in page and "Eq." not in page and "<b>" not in page and "\x1b" not in page
    widths = {ElementTree.parse(svg).getroot().get("width") for svg in Path("report").glob("*.svg")}
    assert widths == {f"{points}pt"}
    curves = Path("report/measures.svg").read_text()
    assert "robot time (minutes)" in curves and "clean trials (%)" in curves


def test_a_report_draws_each_variant_of_a_trial_once(monkeypatch):
    monkeypatch.setattr(Task, "REGISTRY", dict(Task.REGISTRY))
    register(BeaconTask)
    Path("five.toml").write_text(FIVE_SENSORS)
    Path("new.toml").write_text(
        'retest_trials = 2\ntask.name = "beacon"\nrobot.profile = "five.toml"\nstop.generations = 2'
    )
    write_report(run_report(khevo.evolve("new.toml")), Path("report"))
    titles = re.findall(r">beacon on the (\w+)<", Path("report/champion.svg").read_text())
    assert titles == ["left", "right"]


def test_a_table_has_no_empty_column():
    table = markup.html_table([{"a": 1, "b": None, "c": None}, {"a": 2, "b": "", "c": 0}])
    assert re.findall("<th>(.)", table) == ["a", "c"]


def test_a_runs_plots_hold_its_numbers(run, ax):
    history = list(run.history())
    assert plots.plot_run(run, ax, against="generation") is ax
    mean, best, retested = (line.get_xydata().tolist() for line in ax.get_lines())
    assert best == [[row.generation, row.best] for row in history]
    assert mean == [[row.generation, row.mean] for row in history]
    assert retested[-1] == [history[-1].generation, run.retests()[-1].mean]
    for measure, last in (
        ("contacts", run.retests()[-1].contacts),
        ("total_contacts", history[-1].contacts),
        ("step_size", history[-1].step_size),
    ):
        end = plots.plot_run(run, ax, measure=measure).get_lines()[-1].get_xydata()[-1]
        assert end.tolist() == pytest.approx([history[-1].robot_seconds / 60, last])
    with pytest.raises(khevo.InputError, match="Did you mean 'laps'"):
        plots.plot_run(run, ax, measure="lap")


def test_traces_arenas_and_champions_draw_on_the_axes_given(run, ax):
    champion = champion_of(run)
    trace = champion.scene().trace
    left, right = plots.plot_trace(trace, ax, channel="speed").get_lines()
    assert np.array_equal(right.get_ydata(), trace.speed[0, :, 1])
    assert (left.get_label(), left.get_xdata()[-1]) == ("left", pytest.approx(23.9))
    for plot, subject in (
        (plots.plot_trail, champion),
        (plots.plot_weights, champion),
        (plots.plot_arena, run.experiment.arena),
    ):
        ax.clear()
        assert plot(subject, ax) is ax and ax.collections
        ax.figure.savefig(io.BytesIO(), format="png")


def test_a_crowds_trace_is_plotted_robot_by_robot(ax):
    simulator = khevo.Simulator("aggregation", {"task.steps": 5}, seed=1)
    trace = simulator.trace(np.ones(simulator.layout.size))
    path, _ = plots.plot_trace(trace, ax, channel="pose", robot=3).get_lines()
    assert np.array_equal(path.get_xydata(), trace.pose[0, :, 2, :2])
    assert "<td>10</td><td>4</td>" in notebook.trace_html(trace)


def test_each_condition_has_a_panel_of_its_own(study):
    curves = {number: curves_of(study, number) for number in range(2)}
    panels = curves_figure(all_cells(study), curves).axes
    assert [panel.get_title()[:3] for panel in panels] == ["<b>", "_ga"]
    for panel, (curve, _) in zip(panels, curves.values(), strict=True):
        [own] = [line for line in panel.get_lines() if line.get_linewidth() == 1.2]
        assert np.array_equal(own.get_ydata(), curve.quartiles[1])
        assert panel.get_xlabel() == "evaluations"


def test_a_studys_plots_survive_its_labels_in_anyones_style(study, ax):
    plots.plot_study(study, ax, measure="contacts").figure.savefig(io.BytesIO(), format="png")
    medians = [segment[0, 0] for segment in ax.collections[1].get_segments()[2::3]]
    assert medians == [cell.median("contacts") for cell in all_cells(study) if cell.is_last]
    ax.clear()
    plots.plot_study_curves(study, ax).figure.savefig(io.BytesIO(), format="png")
    assert [text.get_text().strip()[:3] for text in ax.get_legend().get_texts()] == ["<b>", "_ga"]


def test_a_notebook_gets_well_formed_summaries_with_text_as_text(run, study):
    champion = champion_of(run)
    for kind, subject, said in (
        ("run", run, "contacts each"),
        ("study", study, "10 of 10 runs"),
        ("champion", champion, "18 weights"),
        ("arena", replace(run.experiment.arena, name=HOSTILE), "600 by 450 mm"),
        ("trace", champion.scene().trace, "1 trial of 240 steps"),
    ):
        text, html = (getattr(notebook, f"{kind}_{form}")(subject) for form in ("text", "html"))
        page = ElementTree.fromstring(html)
        assert said in text and said in "".join(page.itertext()) and "\x1b" not in text
        assert len(page.findall(".//b")) == 1
        assert kind == "trace" or "<b>$x^$ & \\x1b[2J" in "".join(page.itertext())
