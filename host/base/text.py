"""Wording shared by messages and displays."""

import sys
from collections.abc import Iterable
from contextlib import suppress

remark_count = 0  # a full-screen view must be drawn afresh after each


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive the terminal."""
    return "".join(
        character if character.isprintable() or character == "\n" else ascii(character)[1:-1]
        for character in text
    )


def say(text: str) -> None:
    """A remark for the user, kept off standard output. A full or lost log ends no work."""
    global remark_count
    if sys.stderr:
        with suppress(OSError):
            print(printable(text), file=sys.stderr, flush=True)
    remark_count += 1


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else all of them."""
    from difflib import get_close_matches

    names = list(valid)
    if not names:
        return "There is none to choose from."
    nearest = get_close_matches(wrong.lower(), names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."


def duration(seconds: float) -> str:
    """A length of time, to the precision that a person wants."""
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    if seconds < 119.5:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    if seconds < 72 * 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 86400:,.1f} days"


def number(value: float) -> str:
    """A fitness, to three or four figures."""
    return f"{value:.1f}" if 10 <= abs(value) < 1e5 else f"{value:.3g}"


def cell_text(value: object) -> str:
    """A value as a table shows it."""
    if isinstance(value, float):
        return number(value)
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
