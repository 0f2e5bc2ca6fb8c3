"""Why a measurement cannot be trusted."""

from ..base.errors import KhevoError


class Doubt(KhevoError):
    """Measuring again, a little further along the wall, may cure it."""
