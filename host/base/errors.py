"""Expected failures. Each message names the cause and the cure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class KhevoError(Exception):
    """A failure at run time."""

    exit_status = 1


class InputError(KhevoError):
    """Something that the user gave is wrong."""

    exit_status = 2


class Interrupted(KhevoError):
    """A signal ended the work."""

    def __init__(self, signal_number: int, message: str = "Interrupted.") -> None:
        super().__init__(message)
        self.exit_status = 128 + signal_number


class Abandoned(KeyboardInterrupt):
    """Raised inside work that ignored a signal. `except Exception` does not catch it."""


@contextmanager
def noting(note: str, when: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """Add a line to any expected failure, if it is true by then."""
    try:
        yield
    except KhevoError as error:
        if when():
            error.add_note(note)
        raise


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Put this around the import of an optional package."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise KhevoError(
            f'{purpose} needs {error.name}. In the khevo folder, run: pip install ".[{extra}]" '
            f'(or, where khevo comes from an index: pip install "khevo[{extra}]")'
        ) from None
