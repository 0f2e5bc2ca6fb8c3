"""Which of a run's controllers to picture. An archive's fittest may be one that never moves."""

import numpy as np

from ..runs import Run
from ..runs.champions import Champion, champion_of


def varied_elites(run: Run, count: int) -> list[Champion]:
    """Each is the farthest from the fittest and from those before it. None without an archive."""
    if not (archive := run.archive()):
        return []
    places = np.array([archive.measures[a.measure] / (a.high - a.low) for a in archive.axes]).T
    gaps = np.linalg.norm(places - places[archive.fitness.argmax()], axis=1)
    for axis in archive.axes:  # one past the grid's end is an outlier, and no kind of its own
        values = archive.measures[axis.measure]
        gaps[(values < axis.low) | (values > axis.high)] = 0
    elites: list[Champion] = []
    while len(elites) < count and gaps.any():
        row = gaps.argmax()
        measures = {name: float(values[row]) for name, values in archive.measures.items()}
        elites.append(champion_of(run, elite=measures))
        gaps = np.minimum(gaps, np.linalg.norm(places - places[row], axis=1))
    return elites


def one_to_picture(run: Run) -> Champion:
    """The champion, or the elite that is least like it."""
    return next(iter(varied_elites(run, 1)), None) or champion_of(run)
