"""A study's tables: for the page, and as spreadsheets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import msgspec

from ..base.text import number
from ..experiments.template import toml_value
from ..export.spreadsheets import Rows
from ..studies import Condition, Study
from ..studies.plan import factor_text
from ..studies.summary import Cell, shown_measures
from ..tasks.measures import in_figures
from .statistics import FITNESS_MEASURES, Comparison, interval, resampled_medians
from .study_curves import Curve

LONGEST_SETTING = 40
MOST_SETTINGS = 16  # another task or robot changes dozens; those that the study names come first


def _with_interval(measure: str, value: float, low: float, high: float) -> str:
    middle, least, most = (_figure(measure, each) for each in (value, low, high))
    return middle if low == high else f"{middle} ({least} to {most})"


def _figure(measure: str, value: float) -> str:
    return number(value) if measure in FITNESS_MEASURES else in_figures(measure, value)


def _interval(cell: Cell, measure: str) -> tuple[float, float] | None:
    return interval(resampled_medians(cell, measure)) if len(cell.values(measure)) > 1 else None


def _median_text(cell: Cell, measure: str) -> str | None:
    if (median := cell.median(measure)) is None:
        return None
    return _with_interval(measure, median, *(_interval(cell, measure) or (median, median)))


def summary_rows(cells: Sequence[Cell]) -> list[dict[str, object]]:
    measures = FITNESS_MEASURES | shown_measures(cells)
    return [
        {
            "condition": cell.condition.label,
            "budget": cell.budget_text,
            "runs": len(cell.columns["seed"]),
            **{label: _median_text(cell, measure) for measure, label in measures.items()},
            "evaluations": round(cell.median("evaluations") or 0),
            "robot minutes": (cell.median("robot_seconds") or 0) / 60 or None,
        }
        for cell in cells
    ]


def comparison_row(comparison: Comparison) -> dict[str, object]:
    first, second = comparison.first, comparison.second
    against = factor_text(comparison.factor, second.condition.factors[comparison.factor])
    if second.budget_text != first.budget_text:
        against += f", {second.budget_text}"
    return {
        "first": f"{first.condition.title}, {first.budget_text}",
        "second": against,
        "difference": _with_interval(
            comparison.measure, comparison.difference, comparison.low, comparison.high
        ),
        "p": f"{comparison.adjusted_p:.2g}",
        "A12": f"{comparison.a12:.2f}",
    }


def settings_rows(cells: Sequence[Cell]) -> list[dict[str, object]]:
    """What really ran: for each condition, the settings in which some differ."""
    conditions = [cell.condition for cell in cells if cell.is_last]
    tables = [_settings(condition) for condition in conditions]
    keys = dict.fromkeys(key for table in tables for key in table)
    differing = [key for key in keys if len({table.get(key) for table in tables}) > 1]
    differing.sort(key=lambda key: not (key in conditions[0].factors or key.endswith("name")))
    return [
        {"condition": condition.label}
        | {key: _shortened(table.get(key)) for key in differing[:MOST_SETTINGS]}
        for condition, table in zip(conditions, tables, strict=True)
        if differing
    ]


def _settings(condition: Condition) -> dict[str, str]:
    stages = {key: stage.name for key, stage in condition.stages.items()}
    experiment = condition.twin or condition.experiment
    table = msgspec.to_builtins(experiment)
    del table["name"], table["description"]
    for key in ("robot", "arena"):  # whose defaults would be left out
        table[key] = (part := getattr(experiment, key)) and asdict(part)
    flat = stages | ({"calibrate": condition.calibrate} if condition.twin else {})
    for key, value in table.items():
        inner = value.items() if isinstance(value, dict) else [("", value)]
        flat |= {f"{key}.{name}".rstrip("."): item for name, item in inner}
    return {
        key: value if isinstance(value, str) else toml_value(value)
        for key, value in flat.items()
        if value is not None
    }


def _shortened(text: str | None) -> str | None:
    return f"...{text[3 - LONGEST_SETTING :]}" if text and len(text) > LONGEST_SETTING else text


def spreadsheets(
    study: Study,
    cells: Sequence[Cell],
    comparisons: Sequence[Comparison],
    curves: Mapping[int, list[Curve]],
) -> dict[str, Rows]:
    return {
        "results": _results(cells),
        "summary": _summaries(cells),
        "comparisons": _comparisons(comparisons),
        "curves": _curves(study, curves),
        "settings": _all_settings(study),
    }


def _results(cells: Sequence[Cell]) -> Iterator[Sequence[object]]:
    factors = list(dict.fromkeys(key for cell in cells for key in cell.condition.factors))
    names = list(dict.fromkeys(name for cell in cells for name in cell.columns if name != "budget"))
    keys = [f"factor.{key}" for key in factors]
    yield "condition", "section", "label", *keys, "budget", *names, "estimated"
    for cell in cells:
        condition = cell.condition
        values = [condition.factors.get(key) for key in factors]
        values = [str(value) if isinstance(value, list | dict) else value for value in values]
        head = cell.number + 1, condition.section, condition.label, *values, cell.budget_text
        columns = {name: column.tolist() for name, column in cell.columns.items()}
        for row in range(len(columns["seed"])):
            numbers = (_plain(columns[name][row]) if name in columns else None for name in names)
            yield *head, *numbers, " ".join(cell.estimated)


def _plain(value: float) -> float | None:
    return None if value != value else int(value) if value % 1 == 0 else value


def _summaries(cells: Sequence[Cell]) -> Iterator[Sequence[object]]:
    rows = []
    for cell in cells:
        row = cell.facts() | {"estimated": " ".join(cell.estimated)}
        for measure in (*FITNESS_MEASURES, *cell.named):
            row[f"{measure}_low"], row[f"{measure}_high"] = _interval(cell, measure) or (None, None)
        rows.append(row)
    names = list(dict.fromkeys(name for row in rows for name in row))
    yield names
    yield from ([row.get(name) for name in names] for row in rows)


def _comparisons(comparisons: Sequence[Comparison]) -> Iterator[Sequence[object]]:
    yield "section", "first", "first_budget", "second", "second_budget", *Comparison._fields[2:]
    for c in comparisons:
        sides = (text for cell in c[:2] for text in (cell.condition.label, cell.budget_text))
        yield c.first.condition.section, *sides, *c[2:]


def _curves(study: Study, curves: Mapping[int, list[Curve]]) -> Iterator[Sequence[object]]:
    yield "condition", "label", "cost", "spent", "lower_quartile", "median", "upper_quartile"
    for index, members in curves.items():
        for curve in members:
            cost = curve.cost.replace("seconds", "minutes")
            for point in zip(curve.spent.tolist(), *curve.quartiles.tolist(), strict=True):
                yield index + 1, study.plan.conditions[index].title, cost, *point


def _all_settings(study: Study) -> Iterator[Sequence[object]]:
    yield "condition", "label", "key", "value"
    for index, condition in enumerate(study.plan.conditions, 1):
        yield from ((index, condition.title, *item) for item in _settings(condition).items())
