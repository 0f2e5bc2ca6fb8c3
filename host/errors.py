"""Expected failures. Each message names the cause and the cure."""


class KhevoError(Exception):
    """A failure at run time."""

    exit_status = 1


class InputError(KhevoError):
    """Something that the user gave is wrong."""

    exit_status = 2


class Interrupted(KhevoError):
    """A signal ended the work, and what was done is saved."""

    def __init__(self, signal_number: int, message: str = "Interrupted.") -> None:
        super().__init__(message)
        self.exit_status = 128 + signal_number
