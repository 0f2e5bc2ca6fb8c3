"""How runs, studies, controllers, arenas and traces show themselves: a line of text, and HTML."""

from collections.abc import Sequence

from ...sim import Arena, Profile, Trace
from ...sim.arena import pose_from_degrees
from ..base.text import printable
from ..export.shapes import still
from ..runs import Run
from ..runs.ancestry import load_experiment
from ..runs.champions import Champion
from ..studies import Study
from ..studies.summary import failure_lines
from ..tasks import Scene
from ..tasks.driving.scenes import arena_scene
from ..tasks.measures import counted
from .channels import describe_channel
from .elites import one_to_picture
from .markup import html_table, html_text, svg
from .study_view import result_rows
from .summary import arena_sentence, result_lines

PICTURE_PIXELS = 400
MOST_ROWS, MOST_WEIGHTS = 40, 200


def run_text(run: Run) -> str:
    return printable(f"<Run {run.path}: {' '.join(result_lines(run))}>")


def run_html(run: Run) -> str:
    finding, *details = result_lines(run)
    shown = one_to_picture(run) if run.latest().generation else None
    scene = shown.scene() if shown else None
    caption = f"A simulated trial ({shown.which}):" if shown and scene else ""
    return _block(finding, [*details, f"Recorded in {run.path}.", caption], _trail(scene))


def study_text(study: Study) -> str:
    return printable(f"<Study {study.path}: {_study_facts(study)}>")


def study_html(study: Study) -> str:
    rows = result_rows(study)
    shown = f"The first {MOST_ROWS} of {len(rows):,} rows. " if len(rows) > MOST_ROWS else ""
    notes = [*failure_lines(study), f"{shown}Medians over seeds." if rows else ""]
    return _block(f"{study.plan.name}: {_study_facts(study)}.", notes, html_table(rows[:MOST_ROWS]))


def champion_text(champion: Champion) -> str:
    return printable(f"<Champion of {_champion_facts(champion)}>")


def champion_html(champion: Champion) -> str:
    neurons, sources, weights = champion.weight_table()
    rows = [
        {"to": neuron, **dict(zip(sources, row, strict=True))}
        for neuron, row in zip(neurons, weights.round(2).tolist(), strict=True)
    ]
    table = html_table(rows) if weights.size <= MOST_WEIGHTS else ""
    return _block(_champion_facts(champion), [], _trail(champion.scene()) + table)


def arena_text(arena: Arena) -> str:
    return f"<Arena {arena_sentence(arena)}>"


def arena_html(arena: Arena, robot: Profile | None = None) -> str:
    scene = start_scene(arena, robot)
    picture = svg(still(scene, range(len(scene.poses))), PICTURE_PIXELS)
    return _block(arena_sentence(arena), [], picture)


def trace_text(trace: Trace) -> str:
    return printable(f"<Trace of {_trace_facts(trace)}: {', '.join(trace.channels)}>")


def trace_html(trace: Trace) -> str:
    rows = [
        {
            "channel": name,
            "what it is": describe_channel(name).axis,
            "bodies": trace.bodies.get(name),
            "values": values.shape[-1],
            "least": float(values.min()),
            "most": float(values.max()),
        }
        for name in trace.channels
        if (values := trace[name][trace.running]).size
    ]
    return _block(f"A trace of {_trace_facts(trace)}", [], html_table(rows))


def start_scene(arena: Arena, robot: Profile | None) -> Scene:
    """With a pose for each start. Without a robot, it has the default experiment's."""
    robot = robot or load_experiment("corridor", []).robot
    assert robot
    return arena_scene(arena, robot).with_poses([pose_from_degrees(*at) for at in arena.starts])


def _study_facts(study: Study) -> str:
    conditions, phase = counted(len(study.plan.conditions), "condition"), study.status().phase
    return (
        f"{conditions}, {study.done_count():,} of {counted(study.plan.run_count, 'run')}, {phase}"
    )


def _champion_facts(champion: Champion) -> str:
    experiment = champion.experiment
    kind = (
        f"a {experiment.controller.name} controller of {counted(len(champion.weights), 'weight')}"
    )
    return ", ".join(filter(None, [experiment.name, champion.which])) + f": {kind}"


def _trace_facts(trace: Trace) -> str:
    steps = counted(int(trace.steps.max(initial=0)), "step")
    most = "up to " if len(set(trace.steps.tolist())) > 1 else ""
    return f"{counted(len(trace.steps), 'trial')} of {most}{steps}"


def _trail(scene: Scene | None) -> str:
    return svg(still(scene), PICTURE_PIXELS) if scene else ""


def _block(headline: str, notes: Sequence[str], content: str) -> str:
    """The classes keep a notebook from setting users' dollar signs as mathematics."""
    lines = [f"<b>{html_text(headline)}</b>", *map(html_text, filter(None, notes))]
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{"<br/>".join(lines)}</p>{content}</div>'
