"""The control loop: read, decide and command, on absolute deadlines."""

import asyncio
import statistics
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from .errors import LinkError
from .khepera import Khepera

PERIOD_SECONDS = 0.1
OVERRUN_SECONDS = 0.02  # a step that starts later than this starts the schedule afresh
MAX_HOLD_PERIODS = 2  # a command left standing for longer spoils the trial
TIMED_STEPS = 600


class Spoiled(LinkError):
    """The robot did not get its commands on time, so the trial says nothing of the controller."""


class Readings(NamedTuple):
    speed: tuple[int, int]
    proximity: tuple[int, ...]
    ambient: tuple[int, ...]  # empty unless asked for


Step = Callable[[Readings], tuple[tuple[int, int], bool]]  # the command, and whether to go on


class Timing:
    """The last minute's steps, in seconds."""

    def __init__(self) -> None:
        self.periods: deque[float] = deque(maxlen=TIMED_STEPS)
        self.lateness: deque[float] = deque(maxlen=TIMED_STEPS)
        self.busy: deque[float] = deque(maxlen=TIMED_STEPS)
        self.overruns = 0


class ControlLoop:
    def __init__(self, robot: Khepera, *, ambient: bool = False) -> None:
        self.robot, self.ambient = robot, ambient
        self.timing = Timing()
        self.steps = 0

    async def read(self) -> Readings:
        robot = self.robot
        speed = await robot.read_speeds()
        ambient = await robot.read_ambient() if self.ambient else ()
        return Readings(speed, await robot.read_proximity(), ambient)

    async def run(self, step: Step) -> None:
        """Call `step` each period until it is done, hold its last command a period, and stop.

        After an exception the robot may still be driving: stop it, or leave its block.
        """
        robot, timing, clock = self.robot, self.timing, asyncio.get_running_loop().time
        suspensions, going = robot.suspensions, True
        deadline = commanded = clock()
        started: float | None = None

        def require_timely() -> None:
            if robot.suspensions != suspensions:
                raise Spoiled("the program was suspended")
            if (held := clock() - commanded) > MAX_HOLD_PERIODS * PERIOD_SECONDS:
                raise Spoiled(f"a command came {held - PERIOD_SECONDS:.2f} s late")

        while going:
            previous, started = started, clock()
            if previous is not None:
                timing.periods.append(started - previous)
                timing.lateness.append(started - deadline)
            if started - deadline > OVERRUN_SECONDS:  # never catch up with a burst of steps
                timing.overruns += 1
                deadline = started
            readings = await self.read()
            require_timely()
            command, going = step(readings)
            robot.guardian.beat()
            await robot.set_speeds(*command)
            require_timely()
            commanded = clock()
            self.steps += 1
            timing.busy.append(commanded - started)
            deadline += PERIOD_SECONDS
            await asyncio.sleep(deadline - clock())
        require_timely()
        await robot.stop()

    async def measure_step_seconds(self, count: int = 5) -> float:
        """How long a step's exchanges typically take, with the motors off."""
        clock, times = asyncio.get_running_loop().time, []
        for _ in range(count):
            began = clock()
            await self.read()
            await self.robot.set_speeds(0, 0)
            times.append(clock() - began)
        return statistics.median(times)
