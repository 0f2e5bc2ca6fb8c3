"""What a study found, in a few sentences for each section."""

from collections.abc import Sequence

from ..base.text import number
from ..studies.summary import Cell
from ..tasks import in_words, worth_showing
from .statistics import FITNESS_MEASURES, Comparison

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
    for c in comparisons:
        if c.measure == measure and {c.first, c.second} == {best, others[0]}:
            verdict = "is unlikely to be chance" if c.adjusted_p < CLEAR_P else "may be chance"
            return f"{text} The gap {verdict} (p = {c.adjusted_p:.2g})."
    return f"{text} These two were not tested against each other."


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
