from .arena import Arena
from .profile import Profile

class World:
    """One robot model in one arena, for wheel speeds up to `top_speed`.

    Faster bodies may push it `pushed_mm` in a step.
    """

    def __init__(
        self, arena: Arena, profile: Profile, top_speed: float, period_ms: int, pushed_mm: float = 0
    ) -> None: ...
    @property
    def arena(self) -> Arena: ...
    @property
    def profile(self) -> Profile: ...
    @property
    def longest_move_mm(self) -> float: ...
    @property
    def depth(self) -> int:
        """The most fixed surfaces that can be in reach at once."""
    @property
    def top_speed(self) -> float: ...
