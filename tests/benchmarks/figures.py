"""Draws the pictures in docs/figures again. Each is of seed 1 and its first fresh trial."""

import shutil
from pathlib import Path

import matplotlib
from PIL import Image

import khevo
from khevo.host.export.pictures import gif
from khevo.host.report.champion_figures import trails_figure
from khevo.host.report.drawing import SIZES, STYLE
from khevo.host.runs.champions import champion_of
from measuring import row
from support import ROOT

FOLDER = ROOT / "docs" / "figures"
GALLERY = (
    *("corridor", "salomon-constrained", "lamp", "line"),
    *("phototaxis-best", "discrimination", "t-maze", "homing"),
    *("kheperax", "aggregation", "clustering", "predator-prey"),
)
GALLERY_INCHES, GALLERY_DPI = 9.4, 110
README_STEPS, README_PIXELS = 130, 360
OF_SALOMONS_REPORT = {"corridor": "1-curves", "ga": "2-curves", "champions": "1-champions"}


def figures():
    row("Experiment", "Re-tested fitness", header=True)
    champions = {}
    for name in GALLERY:
        with khevo.evolve(name, seed=1, progress=False) as run:
            champions[name] = _to_picture(run)
            row(name, f"{run.retests()[-1].mean:.3g}")
    with matplotlib.rc_context(STYLE | SIZES["page"] | {"figure.figsize": (GALLERY_INCHES, 1)}):
        gallery = trails_figure([(name, champion.scene()) for name, champion in champions.items()])
        gallery.savefig("tasks.png", dpi=GALLERY_DPI)
    with Image.open("tasks.png") as picture:
        few = picture.convert("RGB").quantize(160, Image.Quantize.MAXCOVERAGE, kmeans=2)
        few.save(FOLDER / "tasks.png", optimize=True)
    scene = champions["corridor"].scene()
    beginning = scene.with_poses(scene.poses[:README_STEPS], scene.trace)
    (FOLDER / "driving.gif").write_bytes(gif(beginning, README_PIXELS))


def _to_picture(run):
    """The champion; of an archive, the elite that ends nearest to the goal."""
    if not run.archive():
        return champion_of(run)
    [goal] = champion_of(run).scene().goals
    return champion_of(run, elite={"end_x_mm": goal.x, "end_y_mm": goal.y})


def salomons_figures():
    with khevo.study("salomon", progress=False) as study:
        report = Path(khevo.report(study.path, progress=False)).parent
    for name, drawn in OF_SALOMONS_REPORT.items():
        shutil.copy(report / f"{drawn}.svg", FOLDER / f"salomon-{name}.svg")
