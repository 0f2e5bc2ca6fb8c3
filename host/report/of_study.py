"""The report of a study: which figures and tables each of its sections gets."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..base.errors import InputError
from ..base.text import number
from ..studies import Study
from ..studies.extraction import champion_in
from ..studies.plan import factor_text
from ..studies.store import MEASURES
from ..studies.summary import Cell, all_cells, median_seed
from ..ui.study_view import failure_lines
from .document import Heading, Plot, Report, Table
from .drawing import champions_figure
from .statistics import (
    FITNESS_MEASURES,
    Comparison,
    compare,
    grouped,
    interval,
    is_numeric,
    levels_of,
    pairs_in,
    resampled_medians,
)
from .study_figures import (
    Curve,
    advantage_figure,
    boxes_along,
    boxes_by_condition,
    curves_figure,
    curves_of,
)

MOST_CURVES, MOST_BOXES, MOST_CHAMPIONS, MOST_PANEL_ROWS, MOST_BUDGET_FIGURES = 12, 40, 3, 8, 6
METHOD = (
    "Re-tested fitness is the champion's mean on fresh trials. Stored fitness is the last "
    "generation's best, luck included. Values are medians over seeds, with 95% bootstrap "
    "intervals. Conditions that differ in one factor are compared by Mann and Whitney's rank test, "
    "with p adjusted over the whole report as Benjamini and Hochberg do. A12 is the chance that a "
    "run of the first beats a run of the second. Eq. 7-9 is the same chance as Zhevzhyk and "
    "Elmenreich work it out, from normal distributions."
)


def study_report(study: Study) -> tuple[Report, list[Comparison]]:
    plan, cells = study.plan, all_cells(study)
    if not cells:
        raise InputError(f"{study.path} has no finished run yet")
    sections = grouped(cells, lambda cell: cell.condition.section)
    comparisons = compare([pair for members in sections.values() for pair in pairs_in(members)])
    curves = {cell.number: curves_of(study, cell.number) for cell in cells if not cell.budget}
    done = f"{study.done_count():,} of {plan.run_count:,} runs, on seeds from {plan.first_seed}."
    report = Report(
        plan.name, [*filter(None, [plan.description]), done, *failure_lines(study), METHOD]
    )
    for index, (section, members) in enumerate(sections.items(), 1):
        compared = [c for c in comparisons if c.first.condition.section == section]
        plots = _plots(study, members, compared, curves)
        report.parts += [
            Heading(section or "Results"),
            Table("Medians over seeds", [_summary_row(cell) for cell in members]),
            *(p._replace(name=f"{index}-" * (len(sections) > 1) + p.name) for p in plots),
            Table("Comparisons", [comparison_row(c) for c in compared]),
        ]
    report.parts += [Heading("Setup"), Table("What wrote this study", study.versions)]
    report.spreadsheets = {
        "results": _result_rows(cells),
        "summary": _summary_rows(cells),
        "comparisons": _comparison_rows(comparisons),
        "curves": _curve_rows(study, curves),
    }
    return report, comparisons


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
        where = f", at {factor_text(across, middle)}"
    numbers = list(dict.fromkeys(cell.number for cell in drawn))
    if len(numbers) > MOST_CURVES:
        drawn = [cell for cell in drawn if cell.number in numbers[:MOST_CURVES]]
        where += f", for the first {MOST_CURVES} conditions"
    caption = f"Median fitness and quartiles{where}. Lines: stored. Circles: re-tested."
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
            yield Plot(f"boxes-{first // MOST_BOXES + 1}", f"Fitness over seeds{at}.", draw)

    finals = [c for c in cells if c.is_last and c.condition.experiment.task.HAS_ROBOT]
    finals.sort(key=lambda cell: -(cell.median(cell.headline) or 0))
    champions = [
        (f"{cell.condition.label}, seed {seed}", champion_in(study, cell.number, seed))
        for cell in finals[:MOST_CHAMPIONS]
        for seed in [median_seed(study, cell.number)]
    ]
    if champions:
        caption = "The median run of the best conditions: its trail, blue to red, and its weights."
        yield Plot("champions", caption, partial(champions_figure, champions))


def _advantage(
    comparisons: list[Comparison], across: str, key: str, values: list[object]
) -> Iterator[Plot]:
    """A factor's second value against its first."""
    worse, better = values[:2]
    chosen = [
        c
        for c in comparisons
        if c.factor == key
        and (c.first.condition.factors[key], c.second.condition.factors[key]) == (better, worse)
    ]
    if chosen:
        caption = f"{factor_text(key, better)} against {factor_text(key, worse)}, by Eq. 7-9."
        yield Plot("advantage", caption, partial(advantage_figure, chosen, across))


def _with_interval(value: float, low: float, high: float) -> str:
    return f"{number(value)} ({number(low)} to {number(high)})"


def _summary_row(cell: Cell) -> dict[str, object]:
    facts = cell.facts()
    row: dict[str, object] = {
        "condition": facts["label"],
        "budget": facts["budget"],
        "runs": facts["runs"],
    }
    for measure, name in FITNESS_MEASURES.items():
        known = facts[measure] is not None
        row[name] = (
            _with_interval(facts[measure], *interval(resampled_medians(cell, measure)))
            if known
            else None
        )
    return row | {
        "success": facts["success"],
        "laps": facts["laps"],
        "evaluations": round(facts["evaluations"]),
        "robot minutes": facts["robot_seconds"] / 60,
    }


def comparison_row(comparison: Comparison) -> dict[str, object]:
    first, second = comparison.first, comparison.second
    against = factor_text(comparison.factor, second.condition.factors[comparison.factor])
    other_budget = f", {second.budget_text}" * (second.budget_text != first.budget_text)
    return {
        "first": f"{first.condition.label}, {first.budget_text}",
        "second": against + other_budget,
        "fitness": FITNESS_MEASURES[comparison.measure],
        "difference": _with_interval(comparison.difference, comparison.low, comparison.high),
        "p": f"{comparison.adjusted_p:.2g}",
        "A12": f"{comparison.a12:.2f}",
        "Eq. 7-9": f"{comparison.chance_better:.2f}",
    }


def _result_rows(cells: Sequence[Cell]) -> Iterator[Sequence[object]]:
    factors = list(dict.fromkeys(key for cell in cells for key in cell.condition.factors))
    measures = "seed", *MEASURES[1:]
    yield (
        "condition",
        "section",
        "label",
        *(f"factor.{key}" for key in factors),
        "budget",
        *measures,
    )
    for cell in cells:
        condition = cell.condition
        values = [condition.factors.get(key) for key in factors]
        values = [str(value) if isinstance(value, list | dict) else value for value in values]
        head = cell.number + 1, condition.section, condition.label, *values, cell.budget_text
        for row in zip(*(cell.columns[measure].tolist() for measure in measures), strict=True):
            yield *head, *(None if x != x else int(x) if x % 1 == 0 else x for x in row)


def _summary_rows(cells: Sequence[Cell]) -> Iterator[Sequence[object]]:
    yield *cells[0].facts(), *(f"{m}_{end}" for m in FITNESS_MEASURES for end in ("low", "high"))
    for cell in cells:
        ends = (
            interval(resampled_medians(cell, m)) if len(cell.values(m)) else (None, None)
            for m in FITNESS_MEASURES
        )
        yield *cell.facts().values(), *(end for pair in ends for end in pair)


def _comparison_rows(comparisons: Sequence[Comparison]) -> Iterator[Sequence[object]]:
    yield "section", "first", "first_budget", "second", "second_budget", *Comparison._fields[2:]
    for c in comparisons:
        sides = (text for cell in c[:2] for text in (cell.condition.label, cell.budget_text))
        yield c.first.condition.section, *sides, *c[2:]


def _curve_rows(study: Study, curves: dict[int, list[Curve]]) -> Iterator[Sequence[object]]:
    yield "condition", "label", "cost", "spent", "lower_quartile", "median", "upper_quartile"
    for index, members in curves.items():
        for curve in members:
            cost = curve.cost.replace("seconds", "minutes")
            for point in zip(curve.spent.tolist(), *curve.quartiles.tolist(), strict=True):
                yield index + 1, study.plan.conditions[index].title, cost, *point
