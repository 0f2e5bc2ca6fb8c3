"""The control loop: read, decide and command, on absolute deadlines."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...protocol.timing import PERIOD_S
from .driver import Driver
from .errors import LinkError

OVERRUN_SECONDS = 0.02  # a step that starts later than this starts the schedule afresh
MAX_HOLD_PERIODS = 2  # a command left standing for longer spoils the trial
# So does running slow, since the robot then goes further at each step than the task says. That
# is when too many steps outlast the period, or the trial as a whole loses too much time.
SLOW_STEP_SHARE, FEWEST_SLOW_STEPS = 0.1, 3
LOST_TIME_SHARE, LEAST_LOST_SECONDS = 0.02, PERIOD_S
TIMED_STEPS = 600


class Spoiled(LinkError):
    """The robot did not get its commands on time, so the trial says nothing of the controller."""


class Readings(NamedTuple):
    speed: tuple[int, int]
    proximity: tuple[int, ...]
    # These are empty unless asked for.
    ambient: tuple[int, ...] = ()
    floor: tuple[int, ...] = ()
    counters: tuple[int, ...] = ()


Step = Callable[[Readings], tuple[tuple[int, int], bool]]  # the command, and whether to go on


class Timing:
    """The last minute's steps, in seconds."""

    def __init__(self) -> None:
        self.periods: deque[float] = deque(maxlen=TIMED_STEPS)
        self.lateness: deque[float] = deque(maxlen=TIMED_STEPS)
        self.busy: deque[float] = deque(maxlen=TIMED_STEPS)
        self.overruns = 0


class ControlLoop:
    def __init__(self, robot: Driver, groups: Iterable[str] = ()) -> None:
        """`groups` are read at each step, as well as the speeds and the proximity."""
        self.robot = robot
        self.groups = {"speed", "proximity", *groups}
        self.timing = Timing()
        self.steps = 0

    async def read(self) -> Readings:
        readings = await self.robot.read(self.groups)
        left, right = readings.pop("speed")
        return Readings((left, right), **readings)

    async def run(self, step: Step) -> None:
        """Call `step` each period until it is done, hold its last command a period, and stop.

        After an exception the robot may still be driving: stop it, or leave its block.
        """
        robot, timing, clock = self.robot, self.timing, asyncio.get_running_loop().time
        suspensions, going = robot.suspensions, True
        deadline = commanded = clock()
        started: float | None = None
        steps, slow_steps, lost_seconds, slept_seconds = 0, 0, 0.0, _slept_seconds()

        def require_timely() -> None:
            if robot.suspensions != suspensions:
                raise Spoiled("the program was suspended")
            if _slept_seconds() - slept_seconds > PERIOD_S:
                raise Spoiled("the computer slept, or its clock was set")
            if (held := clock() - commanded) > MAX_HOLD_PERIODS * PERIOD_S:
                raise Spoiled(f"a command came {held - PERIOD_S:.2f} s late")

        while going:
            previous, started = started, clock()
            if previous is not None:
                timing.periods.append(started - previous)
                timing.lateness.append(started - deadline)
            if started - deadline > OVERRUN_SECONDS:  # never catch up with a burst of steps
                timing.overruns += 1
                lost_seconds += started - deadline
                deadline = started
            readings = await self.read()
            require_timely()
            command, going = step(readings)
            robot.guardian.beat()
            await robot.command(*command)
            require_timely()
            commanded = clock()
            self.steps += 1
            steps += 1
            slow_steps += commanded - started > PERIOD_S
            timing.busy.append(commanded - started)
            deadline += PERIOD_S
            await asyncio.sleep(deadline - clock())
        require_timely()
        robot.guardian.beat()  # over a radio, the stop takes nearly as long as it would wait
        await robot.stop()
        if slow_steps > max(FEWEST_SLOW_STEPS, SLOW_STEP_SHARE * steps):
            raise Spoiled(f"{slow_steps} of {steps} steps took longer than the period")
        if lost_seconds > max(LEAST_LOST_SECONDS, LOST_TIME_SHARE * steps * PERIOD_S):
            raise Spoiled(f"the steps ran slow, and lost {lost_seconds:.2f} s")

    async def measure_step_seconds(self, count: int = 5) -> float:
        """How long a step takes on this link when every number in it is at its longest."""
        return await self.robot.measure_step_seconds(self.groups, count)


def _slept_seconds() -> float:
    """It grows while the computer sleeps, which the event loop's clock may leave out."""
    return time.time() - time.monotonic()
