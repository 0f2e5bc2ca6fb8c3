"""Single plots for notebooks and scripts. Each draws on matplotlib axes, and returns them.

Without axes, each makes a pyplot figure. The style is the caller's own.
"""

from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes

from ...protocol.timing import PERIOD_S
from ...sim import Arena, Profile, Trace
from ..base.errors import InputError
from ..base.text import suggestion
from ..export.shapes import CONTACT, still
from ..runs import Run
from ..runs.champions import Champion
from ..studies import Study
from ..studies.summary import Cell, all_cells
from ..tasks import Scene
from ..ui.channels import describe_channel
from ..ui.notebook import start_scene
from .archive_figure import draw_archive
from .champion_figures import draw_picture, draw_weights
from .drawing import COSTS, colour, label
from .run_figures import Curves, retests_of
from .study_curves import CURVE_COSTS, StudyCurves, budgeted_cost, curves_of
from .study_figures import Row, draw_boxes, telling_fitness

MOST_NAMED_LINES = 12


def plot_run(
    run: Run, ax: Axes | None = None, *, measure: str = "fitness", against: str | None = None
) -> Axes:
    """Its fitness, a measure of its champions' re-tests, or a column of its history.

    A cost that the history adds up, such as contacts, is called "total_contacts" here. `against`
    is "generation", "evaluations" or "robot_seconds".
    """
    run.kept_champion()  # refuses a run that has no generation yet
    curves = Curves.of(run, retests_of(run), against and _chosen("cost", against, COSTS))
    recorded = curves.history_names
    _chosen("measure", measure, ["fitness", *curves.retest_names, *recorded])
    if measure == "fitness":
        ax = curves.draw_fitness(_axes(ax))
        ax.legend()
        return ax
    if measure in recorded:
        return curves.draw_history(_axes(ax), recorded[measure])
    return curves.draw_retested(_axes(ax), measure)


def plot_archive(run: Run, ax: Axes | None = None) -> Axes:
    """The fitness of a MAP-Elites run's elites, over its first two axes."""
    archive = run.needed_archive()
    return draw_archive(_axes(ax), archive, *archive.axes[:2])


def plot_scene(scene: Scene, ax: Axes | None = None) -> Axes:
    ax = draw_picture(_axes(ax), still(scene))
    if scene.variant:
        ax.set_title(label(scene.variant), parse_math=False)
    return ax


def plot_trail(champion: Champion, ax: Axes | None = None, *, trial: int = 1) -> Axes:
    """One of the re-test's trials, in simulation."""
    if trial < 1:
        raise InputError(f"trials are counted from 1, not {trial}")
    if (scene := champion.scene(trial - 1)) is None:
        raise InputError(f"the {champion.experiment.task.name} task has no trail to draw")
    return plot_scene(scene, ax)


def plot_weights(champion: Champion, ax: Axes | None = None) -> Axes:
    ax = _axes(ax)
    return draw_weights(ax, champion, ax.bbox.width / ax.figure.dpi)


def plot_arena(arena: Arena, ax: Axes | None = None, *, robot: Profile | None = None) -> Axes:
    """With the robot at each start; by default a Khepera."""
    scene = start_scene(arena, robot)
    return draw_picture(_axes(ax), still(scene, range(len(scene.poses))))


def plot_trace(
    trace: Trace,
    ax: Axes | None = None,
    *,
    channel: str | None = None,
    trial: int = 1,
    robot: int = 1,
    period_s: float = PERIOD_S,
) -> Axes:
    """A channel against time, with contacts shaded; by default the first. "pose" is the path."""
    if not 1 <= robot <= (robots := trace.bodies.get("pose", 1)):
        raise InputError(f"this trace has robots 1 to {robots}, not {robot}")
    trace = trace.of_robot(robot - 1)
    name = _chosen("channel", channel or next(iter(trace.channels)), trace.channels)
    if not 1 <= trial <= len(trace.steps):
        raise InputError(f"this trace has trials 1 to {len(trace.steps)}, not {trial}")
    one, ax, about = trace.only(trial - 1), _axes(ax), describe_channel(name)
    values = one[name][0]
    touching = one.contact[0] > 0 if "contact" in one.channels else np.zeros(len(values), bool)
    if name == "pose":
        ax.plot(*values[:, :2].T)
        ax.plot(*values[touching, :2].T, "x", color=CONTACT)
        ax.set(xlabel="x position", ylabel="y position", aspect="equal")
        return ax
    seconds = np.arange(len(values)) * period_s
    for number, column in enumerate(values.T):
        ax.plot(seconds, column, linewidth=1, label=about.value_name(number))
    if touching.any():
        spans = [(start, period_s) for start in seconds[touching]]
        full_height = ax.get_xaxis_transform()
        ax.broken_barh(
            spans, (0, 1), transform=full_height, color=CONTACT, alpha=0.2, lw=0, label="contact"
        )
    ax.set_xlabel("time (s)")
    ax.set_ylabel(about.axis, parse_math=False)
    if (values.shape[1] > 1 or touching.any()) and values.shape[1] <= MOST_NAMED_LINES:
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def plot_study(
    study: Study, ax: Axes | None = None, *, measure: str | None = None, section: str | None = None
) -> Axes:
    """A box plot over the seeds for each condition, at its last budget; by default of fitness."""
    cells = list({cell.number: cell for cell in _cells(study, section)}.values())
    known = dict.fromkeys(name for cell in cells for name in cell.columns if len(cell.values(name)))
    measure = _chosen("measure", measure or telling_fitness(cells)[0], known)
    return draw_boxes(_axes(ax), [Row(_name(cell, cells), cell) for cell in cells], measure)


def plot_study_curves(
    study: Study, ax: Axes | None = None, *, section: str | None = None, against: str | None = None
) -> Axes:
    """Each condition's median stored fitness as a line, and its re-tests as circles."""
    cells = _cells(study, section)
    cost = _chosen("cost", against or budgeted_cost(cells), CURVE_COSTS)
    curves = {cell.number: curves_of(study, cell.number) for cell in cells if not cell.budget}
    drawer, ax = StudyCurves(cells, curves, cost), _axes(ax)
    for number, budgets in enumerate(drawer.conditions):
        drawer.draw_stored(ax, budgets[0], colour(number), quartiles=True)
        drawer.draw_retested(ax, budgets, colour(number))
        ax.plot([], [], color=colour(number), label=f" {_name(budgets[0], cells)}")
    drawer.finish(ax)
    for text in ax.legend(fontsize="small").get_texts():
        text.set_parse_math(False)
    return ax


def _cells(study: Study, section: str | None) -> list[Cell]:
    if not (cells := all_cells(study)):
        raise InputError(f"{study.path} has no finished run yet")
    if section is None:
        return cells
    _chosen("section", section, dict.fromkeys(cell.condition.section for cell in cells))
    return [cell for cell in cells if cell.condition.section == section]


def _name(cell: Cell, cells: Collection[Cell]) -> str:
    one_section = all(other.condition.section == cell.condition.section for other in cells)
    return label(cell.condition.label if one_section else cell.condition.title)


def _chosen(kind: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        raise InputError(f"there is no {kind} {name!r} to plot. {suggestion(name, known)}")
    return name


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
