"""Trials on a robot that is reached only through its port, whatever goes wrong on the way."""

import asyncio
import statistics
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ...fastcore import SENSORS, Network, Outcome, Pilot, Recovery, TrialRules
from ...sim import Trace
from ..base.errors import KhevoError
from ..base.text import duration
from ..controllers import Weights
from ..experiments import Experiment, KheperaTask
from ..link import (
    PERIOD_SECONDS,
    ControlLoop,
    Khepera,
    LinkError,
    PortError,
    Readings,
    Spoiled,
    Step,
)
from ..runs import wire_trace
from .attendant import Attendant
from .winding import Winding

T = TypeVar("T")

RECONNECT_SECONDS = 0.5
PAUSE_SECONDS = 10.0, 600.0  # before trying again unasked: at first, and at most
SPOILED_IN_A_ROW = 8
BAD_REPLY_SHARE = 0.1  # of a trial's steps; a line that bad also passes wrong digits
FEWEST_BAD_REPLIES = 3

TROUBLES = {
    Outcome.TRAPPED: "the robot cannot find open space. Free it, or check its sensors",
    Outcome.MOTOR_DEAD: "a wheel does not turn. Check the power, and that nothing is jammed",
}


class _Asked(Exception):
    """The attendant broke off the motion."""


class Rig:
    def __init__(self, robot: Khepera, experiment: Experiment, attendant: Attendant) -> None:
        assert isinstance(experiment.task, KheperaTask) and experiment.robot
        self.robot, self.task, self.attendant = robot, experiment.task, attendant
        self.telemetry = attendant.telemetry
        self.loop = ControlLoop(robot, ambient=self.task.ambient)
        self.winding = Winding(experiment.robot.wheel_base_mm)
        self._waited_seconds = 0.0

    @property
    def robot_seconds(self) -> float:
        """Spent driving, or waiting where the experiment says to. Pauses are not counted."""
        return self.loop.steps * PERIOD_SECONDS + self._waited_seconds

    async def require_fast_link(self) -> None:
        if (seconds := await self.persist(self.loop.measure_step_seconds)) > PERIOD_SECONDS:
            raise KhevoError(
                f"a step takes {seconds * 1000:.0f} ms on this link, and has only 100. Set the "
                "robot to a higher baud rate, or lower the USB adapter's latency timer."
            )

    async def prepare(self) -> None:
        """The first movement: check the motors, and face open space."""
        await self.persist(lambda: self.winding.update(self.robot))
        await self.reset()

    async def trial(
        self, network: Network, weights: Weights, rules: TrialRules, key: int
    ) -> tuple[float, Trace]:
        """One clean trial from where the robot stands: its fitness by Eq. 4, and its trace."""
        first = True

        async def attempt() -> tuple[float, Trace]:
            nonlocal first
            if not first:
                await self.reset()
            first = False
            await self._wait_to_start()
            return await self._drive(Pilot(network, weights, rules, key), rules.steps)

        return await self.persist(attempt, is_trial=True)

    async def reset(self, motors_failed: Callable[[], object] = lambda: None) -> None:
        """Get the robot ready for a trial. While it cannot be, pause and try again."""
        pause_seconds, longest = PAUSE_SECONDS
        while (outcome := await self.persist(self._recover)) != Outcome.FREED:
            if outcome == Outcome.TRAPPED and self.task.reset == "prompt":
                return  # a person is about to move it anyway
            if outcome == Outcome.MOTOR_DEAD:
                motors_failed()
            await self._pause(TROUBLES[outcome], pause_seconds)
            pause_seconds = min(2 * pause_seconds, longest)

    async def run(self, step: Step) -> None:
        """Drive by `step`, watched by the attendant. Call it through `persist`."""
        telemetry, attendant = self.telemetry, self.attendant

        def watched(readings: Readings) -> tuple[tuple[int, int], bool]:
            if attendant.recorder:
                attendant.recorder.check()  # with a full disk, driving on is time wasted
            if attendant.wants_pause:
                raise _Asked("paused")
            command, going = step(readings)
            telemetry.proximity, telemetry.speed = readings.proximity, tuple(readings.speed)
            telemetry.command = command
            telemetry.unsaved_seconds += PERIOD_SECONDS
            if self.loop.steps % 10 == 1:
                self._report_timing()
            return command, going

        try:
            await self.loop.run(watched)
        finally:
            telemetry.command = telemetry.speed = (0, 0)

    async def persist(self, action: Callable[[], Awaitable[T]], is_trial: bool = False) -> T:
        """Do `action` until it runs through without a fault."""
        failures = 0
        while True:
            try:
                return await action()
            except (LinkError, _Asked) as error:
                if is_trial:
                    self.telemetry.spoiled_trials += 1
                self.attendant.announce(
                    f"{error}; the trial runs again" if is_trial else str(error)
                )
                failures += isinstance(error, LinkError)
            await self._stop_or_wait()
            self._report_timing()
            if self.attendant.wants_pause:
                await self.attendant.wait("the motors are off. Press p to go on.")
            elif failures >= SPOILED_IN_A_ROW:
                failures = 0
                await self._pause("the link keeps failing. Check the cable", 6 * PAUSE_SECONDS[0])

    async def _drive(self, pilot: Pilot, steps: int) -> tuple[float, Trace]:
        rows: list[tuple[float, ...]] = []
        bad_reply_limit = self.robot.bad_replies + max(FEWEST_BAD_REPLIES, BAD_REPLY_SHARE * steps)
        self.attendant.wants_redo = False

        def step(readings: Readings) -> tuple[tuple[int, int], bool]:
            if self.attendant.wants_redo:
                raise _Asked("redo asked for")
            if self.robot.bad_replies > bad_reply_limit:
                raise Spoiled("too many bad replies")
            command = pilot.step(*readings)
            ambient = readings.ambient or (0,) * SENSORS
            rows.append(
                (*readings.proximity, *ambient, *readings.speed, *command, pilot.step_fitness)
            )
            self.telemetry.step, self.telemetry.fitness = pilot.steps, pilot.fitness
            return command, pilot.running

        await self.run(step)
        return pilot.fitness, wire_trace(rows)

    async def _recover(self) -> Outcome:
        outcome = await self._manoeuvre()
        await self.winding.update(self.robot)
        limit = self.task.cable_turns
        if outcome == Outcome.FREED and limit and abs(self.winding.turns) > max(limit, 1):
            self.attendant.announce(f"unwinding {abs(self.winding.turns):.0f} turns of cable")
            await self.run(self.winding.unwinding())
            outcome = await self._manoeuvre()
            await self.winding.update(self.robot)
        self.telemetry.cable_turns = self.winding.turns
        return outcome

    async def _manoeuvre(self) -> Outcome:
        recovery = Recovery()
        await self.run(
            lambda readings: (
                recovery.step(readings.speed, readings.proximity),
                recovery.outcome == Outcome.RECOVERING,
            )
        )
        return Outcome(recovery.outcome)

    async def _wait_to_start(self) -> None:
        clock = asyncio.get_running_loop().time
        began = clock()
        if self.task.reset == "prompt":
            await self.attendant.wait("put the robot at the start, then press Enter.")
        if self.task.pause_seconds:
            await asyncio.sleep(self.task.pause_seconds)
        if self.task.reset == "prompt" or self.task.pause_seconds:
            self._waited_seconds += clock() - began

    async def _pause(self, trouble: str, seconds: float) -> None:
        message = f"{trouble}. Press Enter to try again; it will by itself in {duration(seconds)}."
        await self.attendant.wait(message, seconds)

    async def _stop_or_wait(self) -> None:
        waiting = False
        while True:
            try:
                await self.robot.reconnect()
                break
            except (LinkError, PortError):
                if not waiting:
                    self.attendant.set_phase(
                        "waiting", "the robot does not answer, and may be driving"
                    )
                waiting = True
                await asyncio.sleep(RECONNECT_SECONDS)
        if waiting:
            self.attendant.set_phase("running", "the robot is back")

    def _report_timing(self) -> None:
        telemetry, timing = self.telemetry, self.loop.timing
        telemetry.overruns, telemetry.bad_replies = timing.overruns, self.robot.bad_replies
        telemetry.baud = self.robot.baud
        if timing.periods:
            telemetry.period_ms = 1000 * statistics.fmean(timing.periods)
            telemetry.busy_ms = 1000 * statistics.fmean(timing.busy)
            telemetry.lateness_ms = 1000 * sorted(timing.lateness)[len(timing.lateness) * 99 // 100]
