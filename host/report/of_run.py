"""The report of one run."""

from collections.abc import Iterator, Mapping
from functools import partial

from ..algorithms import Archive
from ..base.streams import RETEST_GENERATION
from ..experiments.template import template
from ..export import archive_rows, history_rows, trace_rows
from ..export.spreadsheets import Rows
from ..runs import Run
from ..runs.champions import champion_of
from ..tasks import Retest, Scene
from ..tasks.driving.scenes import recorded_scene
from ..ui.elites import varied_elites
from ..ui.summary import result_lines
from .archive_figure import archive_figure
from .champion_figures import trails_caption, trails_figure, variants_of, weights_figure
from .document import Finding, Heading, Listing, Part, Plot, Report, Table
from .run_figures import Curves, fitness_figure, measure_panels, measures_figure, retests_of
from .tournament_figure import tournament_parts

PICTURED_ELITES = 6


def run_report(run: Run) -> Report:
    run.kept_champion()  # refuses a run that has no generation yet
    experiment = run.experiment
    retests, (finding, *details) = retests_of(run), result_lines(run)
    report = Report(f"{experiment.name}, seed {experiment.seed}")
    report.parts = [
        Finding(finding),
        " ".join(details),
        *(_archive(run, archive) if (archive := run.archive()) else _champion(run)),
        *tournament_parts(run),
        *_evolution(run, retests),
        Heading("Setup"),
        *filter(None, [experiment.description]),
        Listing(f"The experiment's settings; its seed was {experiment.seed}", template(experiment)),
        Table("What wrote this run", run.versions),
    ]
    report.spreadsheets = {"history": history_rows(run), "retests": _retest_rows(retests)}
    if run.port:
        report.spreadsheets["traces"] = trace_rows(run)
    if archive:
        report.spreadsheets["archive"] = archive_rows(run)
    return report


def _archive(run: Run, archive: Archive) -> Iterator[Part]:
    yield Heading("The archive")
    caption = "The fitness of each cell's elite, luck included. Blank cells were never reached."
    yield Plot("archive", caption, partial(archive_figure, archive))
    elites = [champion_of(run), *varied_elites(run, PICTURED_ELITES - 1)]
    titles = ["the fittest", *(elite.which.removeprefix("the elite at ") for elite in elites[1:])]
    if scenes := [scene for elite in elites if (scene := elite.scene())]:
        caption = f"Elites far apart, each in a fresh, simulated trial. {trails_caption(scenes)}"
        yield Plot("elites", caption, partial(trails_figure, [*zip(titles, scenes, strict=True)]))


def _champion(run: Run) -> Iterator[Part]:
    champion = champion_of(run)
    yield Heading(f"The champion of {champion.which}")
    if scene := _as_recorded(run):
        caption = (
            "Its last trial on the port. The path is worked out from the wheels' speeds, and the "
            f"contacts from the readings. {trails_caption([scene])}"
        )
        yield Plot("recorded", caption, partial(trails_figure, [("", scene)]))
    if scenes := variants_of(champion):
        which = "A fresh trial of each kind" if len(scenes) > 1 else "A fresh trial"
        caption = f"{which}, in simulation. {trails_caption(scenes)}"
        yield Plot("champion", caption, partial(trails_figure, [(s.variant, s) for s in scenes]))
    caption = "Its weights: blue excites, and red inhibits."
    yield Plot("weights", caption, partial(weights_figure, champion))


def _as_recorded(run: Run) -> Scene | None:
    champions = run.latest().generation  # a re-test's trials bear their champion's generation
    trials = [t for t in run.robot_trials(RETEST_GENERATION) if t.individual == champions]
    robot = run.experiment.robot
    return recorded_scene(trials[-1].trace, robot) if trials and robot else None


def _evolution(run: Run, retests: Mapping[int, Retest]) -> Iterator[Part]:
    curves = Curves.of(run, retests)
    yield Heading("The evolution")
    caption = "A population's best and mean include luck."
    if retests:
        caption += " A champion's mean on fresh trials does not, and has a 95% band."
        if any(retest.rough for retest in retests.values()):
            caption += " With so few trials, that band is only rough."
    if run.experiment.coevolves:
        caption += (
            " The population meets rivals that change, so its scores cannot show progress. The "
            "champions are all re-tested against the rivals' last."
        )
    yield Plot("fitness", caption, partial(fitness_figure, curves))
    retested, recorded = measure_panels(curves)
    captions = ["Dotted: the champions' means on fresh trials."] if retested else []
    if recorded:
        captions.append("Plain: what the search recorded as it went.")
    if captions:
        yield Plot("measures", " ".join(captions), partial(measures_figure, curves))


def _retest_rows(retests: Mapping[int, Retest]) -> Rows:
    rows = [{"generation": generation} | retest.as_dict() for generation, retest in retests.items()]
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([row.get(name) for name in names] for row in rows)]
