"""The report of a study: which figures and tables each of its sections gets."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..base.errors import InputError
from ..experiments.template import template
from ..studies import Study
from ..studies.extraction import champion_in
from ..studies.plan import factor_text
from ..studies.summary import Cell, all_cells, failure_lines, median_seed, shown_measures
from .champion_figures import CHAMPIONS_CAPTION, champions_figure
from .document import Finding, Heading, Listing, Plot, Report, Table
from .statistics import (
    FITNESS_MEASURES,
    Comparison,
    compare,
    grouped,
    is_numeric,
    levels_of,
    pairs_in,
)
from .study_curves import CURVES_CAPTION, Curve, curves_figure, curves_of
from .study_figures import advantage_figure, boxes_along, boxes_by_condition
from .study_findings import finding
from .study_tables import comparison_row, settings_rows, spreadsheets, summary_rows

MOST_CURVES, MOST_BOXES, MOST_CHAMPIONS, MOST_PANEL_ROWS, MOST_BUDGET_FIGURES = 12, 40, 3, 8, 6
METHOD = (
    "Re-tested fitness is the champion's mean on fresh trials, and so are its other measures. "
    "Stored fitness is the last generation's best, luck included. A total is over the whole run. "
    "Values are medians over seeds, with 95% bootstrap intervals. Conditions that differ in one "
    "factor are compared by Mann and Whitney's rank test. Each measure's p is adjusted over the "
    "whole report, as Benjamini and Hochberg do. A12 is the chance that a run of the first has a "
    "larger value than a run of the second."
)


def study_report(study: Study) -> tuple[Report, list[Comparison]]:
    plan, cells = study.plan, all_cells(study)
    if not cells:
        raise InputError(f"{study.path} has no finished run yet")
    sections = grouped(cells, lambda cell: cell.condition.section)
    comparisons = compare([pair for members in sections.values() for pair in pairs_in(members)])
    by_section = grouped(comparisons, lambda comparison: comparison.first.condition.section)
    curves = {cell.number: curves_of(study, cell.number) for cell in cells if not cell.budget}
    report = Report(plan.name, spreadsheets=spreadsheets(study, cells, comparisons, curves))
    report.parts += [
        *(
            Finding(finding(members, by_section.get(name, [])))
            for name, members in sections.items()
        ),
        *filter(None, [plan.description]),
        f"{study.done_count():,} of {plan.run_count:,} runs, on seeds from {plan.first_seed}.",
        *failure_lines(study),
    ]
    for index, (section, members) in enumerate(sections.items(), 1):
        compared, prefix = by_section.get(section, []), f"{index}-" if len(sections) > 1 else ""
        first = members[0].condition
        report.parts += [
            Heading(section or "Results"),
            *(p._replace(name=prefix + p.name) for p in _plots(study, members, compared, curves)),
            Table("Medians over seeds", summary_rows(members)),
            *_comparison_tables(members, compared),
            Table("Settings that differ", settings_rows(members)),
            Listing(f"All the settings of {first.label}", template(first.experiment)),
        ]
    report.parts += [Heading("Method"), METHOD, Table("What wrote this study", study.versions)]
    return report, comparisons


def _comparison_tables(cells: list[Cell], comparisons: list[Comparison]) -> Iterator[Table]:
    labels = {name: f"{kind} fitness" for name, kind in FITNESS_MEASURES.items()}
    labels |= shown_measures(cells)
    for measure, members in grouped(comparisons, lambda comparison: comparison.measure).items():
        if any(c.p_value < 1 or c.difference for c in members) or measure in FITNESS_MEASURES:
            rows = [comparison_row(comparison) for comparison in members]
            yield Table(f"Comparisons of {labels[measure]}", rows, measure != cells[-1].headline)


def _plots(
    study: Study, cells: list[Cell], comparisons: list[Comparison], curves: dict[int, list[Curve]]
) -> Iterator[Plot]:
    levels = levels_of(cells)
    numeric = [
        k for k in levels if is_numeric(levels[k]) and all(k in c.condition.factors for c in cells)
    ]
    across = max(numeric, key=lambda key: len(levels[key]), default="")
    drawn, where = cells, ""
    if across and len({cell.number for cell in cells}) > MOST_CURVES:
        middle = sorted(levels[across])[(len(levels[across]) - 1) // 2]
        drawn = [cell for cell in cells if cell.condition.factors[across] == middle]
        where = f" at {factor_text(across, middle)}"
    numbers = list(dict.fromkeys(cell.number for cell in drawn))
    if len(numbers) > MOST_CURVES:
        drawn = [cell for cell in drawn if cell.number in numbers[:MOST_CURVES]]
        where += f" for the first {MOST_CURVES} conditions"
    caption = f"{CURVES_CAPTION} Shown{where}." if where else CURVES_CAPTION
    yield Plot("curves", caption, partial(curves_figure, drawn, curves))

    others = [key for key in levels if key != across]
    if across and np.prod([len(levels[key]) for key in others[1:]]) <= MOST_PANEL_ROWS:
        by_budget = list(grouped(cells, lambda cell: cell.budget_text).items())
        for index, (budget, members) in enumerate(by_budget[-MOST_BUDGET_FIGURES:], 1):
            draw = partial(boxes_along, members, across, others[0] if others else "")
            yield Plot(f"boxes-{index}", f"Fitness over seeds, at {budget}.", draw)
        if others:
            yield from _advantage(comparisons, across, others[0], levels[others[0]])
    else:
        shown = cells if len(cells) <= MOST_BOXES else [cell for cell in cells if cell.is_last]
        budgets = len({cell.budget_text for cell in shown})
        for first in range(0, min(len(shown), MOST_BOXES * MOST_BUDGET_FIGURES), MOST_BOXES):
            draw = partial(boxes_by_condition, shown[first : first + MOST_BOXES], budgets > 1)
            at = "" if budgets > 1 else f", at {shown[0].budget_text}"
            caption = f"Each measure over seeds{at}: median, quartiles and Tukey's whiskers."
            yield Plot(f"boxes-{first // MOST_BOXES + 1}", caption, draw)

    finals = [c for c in cells if c.is_last and c.condition.experiment.task.HAS_ROBOT]
    finals.sort(key=lambda cell: -(cell.median(cell.headline) or 0))
    champions = [
        (f"{cell.condition.label}, seed {seed}", champion_in(study, cell.number, seed))
        for cell in finals[:MOST_CHAMPIONS]
        for seed in [median_seed(study, cell.number)]
    ]
    if champions:
        yield Plot("champions", CHAMPIONS_CAPTION, partial(champions_figure, champions))


def _advantage(
    comparisons: list[Comparison], across: str, key: str, values: list[object]
) -> Iterator[Plot]:
    """A factor's second value against its first."""
    worse, better = values[:2]
    chosen = [
        c
        for c in comparisons
        if c.factor == key
        and c.measure in FITNESS_MEASURES
        and (c.first.condition.factors[key], c.second.condition.factors[key]) == (better, worse)
    ]
    if chosen:
        caption = (
            f"{factor_text(key, better)} against {factor_text(key, worse)}: how much likelier a "
            "run is to be better than worse, if fitness is normally distributed."
        )
        yield Plot("advantage", caption, partial(advantage_figure, chosen, across))
