"""What a study found, in a few sentences for each section."""

import math
from collections.abc import Sequence

from ..base.text import number
from ..studies.summary import Cell
from ..tasks import in_words, worth_showing
from .statistics import FITNESS_MEASURES, Comparison, compare_by

CLEAR_P = 0.05


def finding(cells: Sequence[Cell], comparisons: Sequence[Comparison]) -> str:
    """The best condition at its last budget, and how sure its lead is."""
    finals = [cell for cell in cells if cell.is_last]
    measure = "retested" if all(cell.headline == "retested" for cell in finals) else "stored"
    best, *others = sorted(finals, key=lambda cell: -(cell.median(measure) or 0))
    kind = f"median {FITNESS_MEASURES[measure]} fitness"
    reaches = f"has the highest {kind}," if others else f"has a {kind} of"
    text = f"{best.condition.title} {reaches} {_figures(best, measure)}."
    if not others:
        return text
    if any(_scale(cell) != _scale(best) for cell in others):
        text += " The conditions differ in what they score, so their fitness may not compare."
    text += f" Next is {others[0].condition.label}, with {_figures(others[0], measure)}."
    pair = {best, others[0]}
    tested = [c for c in comparisons if c.measure == measure and {c.first, c.second} == pair]
    if tested:
        p_value = tested[0].adjusted_p
    elif min(len(cell.values(measure)) for cell in pair) >= 2:
        # The results picked these two, so Bonferroni's correction is for every pair there is.
        p_value = compare_by(measure, best, others[0]).p_value * math.comb(len(finals), 2)
    else:
        return f"{text} It takes more seeds to tell whether the gap is chance."
    verdict = "is unlikely to be chance" if p_value < CLEAR_P else "may be chance"
    return f"{text} The gap {verdict} (p = {min(p_value, 1):.2g})."


def _figures(cell: Cell, measure: str) -> str:
    others = [
        in_words(name, cell.median(name) or 0, cell.on_a_port)
        for name in worth_showing(cell.measure_names)
    ]
    figure = f"{number(cell.median(measure) or 0)} after {cell.budget_text}"
    return f"{figure} (its trials: {', '.join(others)})" if others else figure


def _scale(cell: Cell) -> list[object]:
    task = cell.condition.experiment.task
    return [getattr(task, key, None) for key in ("name", "fitness", "reward", "steps", "function")]
