"""A co-evolution's progress, in words."""

from ..base.text import number
from ..runs.tournament import Tournament


def tournament_sentence(tournament: Tournament | None) -> str:
    if tournament is None:
        return "The tournament that shows progress is played when the run finishes."
    if len(tournament.generations) < 2:
        return "The tournament that shows progress needs a second generation."
    early, ours, theirs, _ = (number(round(mean, 6)) for mean in tournament.progress())
    return (
        f"Tournament of {len(tournament.generations)} generations' champions: early ones score "
        f"{early} against early rivals. Late ones score {ours} against those rivals (more is "
        f"progress), and late rivals hold early ones to {theirs} (less is progress for the rivals)."
    )
