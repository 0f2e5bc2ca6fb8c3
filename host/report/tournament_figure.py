"""A co-evolution's tournament: every pair of champions, and each one's mean."""

from collections.abc import Iterator
from functools import partial

from matplotlib.figure import Figure

from ..runs import Run
from ..runs.tournament import TRIALS, Tournament, tournament_of
from .document import Heading, Part, Plot
from .drawing import COLOURS, multiples

MOST_TICKS = 5
CAPTION = (
    f"Left: the first team's mean fitness over {TRIALS} fresh trials, for each of its champions "
    "against each of the rivals'. Where both teams improve, it rises upwards and falls to the "
    "right; stripes and checks mean that old tricks came back. Right: each champion's mean "
    "against all of the other team's, by its own fitness. The rivals' is the opposite of the "
    "first team's."
)


def tournament_parts(run: Run) -> Iterator[Part]:
    """None for a run in which only one team evolves."""
    if tournament := tournament_of(run):
        yield Heading("The tournament")
        yield Plot("tournament", CAPTION, partial(tournament_figure, tournament))


def tournament_figure(tournament: Tournament) -> Figure:
    figure, (pairs, means) = multiples(2, 3, 2.5)
    generations, fitness = tournament.generations, tournament.fitness
    picture = pairs.imshow(fitness, origin="lower", interpolation="nearest")
    places = range(len(generations))[:: -len(generations) // MOST_TICKS]  # back from the last
    for axis in (pairs.xaxis, pairs.yaxis):
        axis.set_ticks(places, [f"{generations[place]:,}" for place in places])
    pairs.set(xlabel="rivals' generation", ylabel="first team's generation")
    figure.colorbar(picture, pairs.inset_axes((1.04, 0, 0.04, 1)), label="first team's fitness")
    means.plot(generations, fitness.mean(axis=1), ".-", color=COLOURS[0], label="first team")
    means.plot(generations, -fitness.mean(axis=0), ".-", color=COLOURS[4], label="rivals")
    means.set(xlabel="generation", ylabel="mean fitness in the tournament")
    means.locator_params("x", integer=True)
    means.legend()
    return figure
