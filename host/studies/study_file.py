"""A study as people write it."""

from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict

from ..base.settings import Settings, about
from ..experiments import Stop
from ..tasks.task import MAX_SPREAD

MAX_SEEDS = 1_000_000
MAX_BUDGETS = 100

Counts = Annotated[tuple[Annotated[int, about("", ge=1)], ...], about("", max_length=MAX_BUDGETS)]
Minutes = Annotated[
    tuple[Annotated[float, about("", gt=0)], ...], about("", max_length=MAX_BUDGETS)
]


class Budgets(Settings, frozen=True):
    generations: Counts = ()
    evaluations: Counts = ()
    nominal_evaluations: Counts = ()
    robot_minutes: Minutes = ()

    def __post_init__(self) -> None:
        if sum(map(bool, asdict(self).values())) != 1:
            raise ValueError(f"give a list for just one of {', '.join(self.__struct_fields__)}")

    @property
    def stops(self) -> tuple[Stop, ...]:
        return tuple(
            Stop(**{unit: value})
            for unit, values in asdict(self).items()
            for value in sorted(set(values))
        )


class Design(Settings, frozen=True):
    """What a study says for all its groups, and a group for itself."""

    experiment: str | None = None
    budgets: Budgets | None = None
    set: dict[str, Any] = msgspec.field(default_factory=dict)
    vary: dict[str, Any] = msgspec.field(default_factory=dict)


class Group(Design, frozen=True):
    label: str = ""
    section: str = ""
    after: str | None = None
    twin: str | None = None
    calibrate: bool = True


class StudyFile(Design, frozen=True):
    description: str = ""
    seeds: Annotated[int, about("", ge=1, le=MAX_SEEDS)] = 20
    first_seed: Annotated[int, about("", ge=0, le=2**62)] = 1
    robot_tolerance: Annotated[float, about("", ge=0, le=MAX_SPREAD)] = 0.0
    groups: tuple[Group, ...] = ()
