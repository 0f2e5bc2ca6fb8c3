"""What every task offers. Nothing outside this package knows more of one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, TypeVar

from ...fastcore import Network
from ...sim import Arena, Profile
from ..algorithms import Fitness
from ..base.errors import InputError
from ..base.settings import OpenChoice, about
from ..controllers import Terminals

if TYPE_CHECKING:
    from .driving import DrivingTask
    from .driving.rivals import Rivals
    from .simulation import Simulation
    from .stepper import Stepper
    from .user_fitness import UserFitness

MAX_STEPS = 100_000
MAX_TRIALS = 10_000
MAX_SPREAD = 5

Steps = Annotated[int, about("control steps in a trial", ge=1, le=MAX_STEPS)]
TrialCount = Annotated[int, about("a candidate scores the mean of this many", ge=1, le=MAX_TRIALS)]
FitnessReference = Annotated[str, about('your own, as "file.py:function"', min_length=1)]


@dataclass(frozen=True)
class Robot(Profile):
    """An experiment's [robot] table."""

    profile: str = "custom"  # where the numbers came from
    spread: float = 0.0  # offline, each trial draws a sibling with this much tolerance

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.spread <= MAX_SPREAD:
            raise ValueError(f"spread must be from 0 to {MAX_SPREAD}, not {self.spread:g}")


class Setup(NamedTuple):
    """The rest of an experiment, as far as its task needs it."""

    seed: int
    network: Network
    robot: Robot | None
    arenas: tuple[Arena, ...]
    rivals: "Rivals | None" = None


class Task(OpenChoice):
    """An experiment's [task] table, and all that follows from it.

    A task derives from this and from `Choice`, and is passed to `register`. It must give its
    `terminals` and its `simulation`.
    """

    __slots__ = ()
    REGISTRY: ClassVar[dict[str, type[Any]]] = {}
    TAKES_ARENA: ClassVar[bool] = False  # and a robot: the [arena] and [robot] tables
    HAS_ROBOT: ClassVar[bool] = True  # so there are scenes, and robot time passes

    if TYPE_CHECKING:

        @property
        def name(self) -> str: ...

    @property
    def trials(self) -> int:
        """For each candidate. A task may make this and `fitness` keys of its table."""
        return 1

    @property
    def fitness(self) -> str | None:
        """A user's function, which scores traces in place of the task's own formula."""
        return None

    @classmethod
    def defaults_for(cls, robot: Profile) -> dict[str, object]:
        """Keys of its table that follow the robot, where an experiment does not give them."""
        return {}

    def terminals(self, robot: Robot | None) -> Terminals:
        """The controller's inputs and outputs. Raises ValueError if the robot cannot give them."""
        raise NotImplementedError

    def simulation(self, setup: Setup, fitness: "UserFitness | None", threads: int) -> "Simulation":
        """Trials in batches, with their measures and scenes."""
        raise NotImplementedError

    def stepper(self, setup: Setup, count: int) -> "Stepper":
        """Trials that an outside learner steps."""
        raise InputError(f"the {self.name} task has no robot to step")

    def in_an_arena(self) -> "DrivingTask":
        """The terms of its trials, for what works only with a robot in an arena, such as a twin."""
        raise InputError(f"the {self.name} task has no robot in an arena")

    def on_a_port(self) -> "DrivingTask":
        """The terms of its trials on a robot at the end of a cable."""
        raise InputError(f"the {self.name} task has no robot on a cable, so it runs only offline")

    def for_selection(self, fitness: Fitness, generation: int) -> Fitness:
        """A generation's fitness, as its algorithm and its history get it."""
        return fitness

    def check(self, setup: Setup) -> None:
        """Raise ValueError if these cannot run together. Stored runs must pass this too."""

    def objections(self, setup: Setup) -> Iterator[str]:
        """Settings that would not do what they say. New input is refused for these."""
        yield from ()


T = TypeVar("T", bound=type[Task])


def register(task: T) -> T:
    """Let experiments name this task, by its tag."""
    Task.REGISTRY[task.__struct_config__.tag] = task  # type: ignore[attr-defined]
    return task
