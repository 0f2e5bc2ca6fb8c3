"""Trials on a robot that is reached only through its port, whatever goes wrong on the way."""

import asyncio
import statistics
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ...fastcore import Pilot, Recovery, RecoveryState, TrialRules
from ...protocol.timing import PERIOD_S
from ...sim import Trace
from ..base.errors import KhevoError
from ..base.streams import RETEST_GENERATION
from ..base.text import duration
from ..experiments import Experiment
from ..link import ControlLoop, Driver, LinkError, PortError, Readings, Spoiled, Step
from ..tasks.driving.feeling import Feeling, WallReadings, recovery_plan
from .attendant import Attendant
from .contacts import ContactEstimator, Flags, Motion
from .motion import MotionCheck
from .winding import Winding

T = TypeVar("T")

RECONNECT_SECONDS = 0.5
PAUSE_SECONDS = 10.0, 600.0  # before trying again unasked: at first, and at most
SPOILED_IN_A_ROW = 8
BAD_REPLY_SHARE = 0.1  # of a trial's steps; a line that bad also passes wrong digits
FEWEST_BAD_REPLIES = 3

TROUBLES = {
    RecoveryState.TRAPPED: "the robot cannot find open space. Free it, or check its sensors",
    RecoveryState.MOTOR_DEAD: "a wheel does not turn. Check the power, and that nothing is jammed",
}


class _Asked(Exception):
    """The attendant broke off the motion."""


class Driven(NamedTuple):
    """One trial on the robot."""

    measures: dict[str, float]  # all that a cable can tell
    trace: Trace


class Rig:
    """A robot on its cable, with all that keeps it going from one trial to the next."""

    def __init__(self, robot: Driver, experiment: Experiment, attendant: Attendant) -> None:
        self.robot, self.task, self.attendant = robot, experiment.task.on_a_port(), attendant
        assert experiment.robot and experiment.arena
        self.profile = experiment.robot
        self.felt: WallReadings | None = None  # set by `prepare`, for a guarded evolution
        self.contacts = ContactEstimator(self.profile)
        self.telemetry = attendant.telemetry
        self._groups = [group.name for group in self.task.groups_read(self.profile)]
        self.loop = ControlLoop(robot, self._groups)
        self.winding = Winding(self.profile)
        self._motion_check = MotionCheck(self.profile, experiment.arena)
        self._waited_seconds = 0.0

    @property
    def robot_seconds(self) -> float:
        """Spent driving, or waiting where the experiment says to. Pauses are not counted."""
        return self.loop.steps * PERIOD_S + self._waited_seconds

    async def require_fast_link(self) -> None:
        if (seconds := await self.persist(self.loop.measure_step_seconds)) > PERIOD_S:
            raise KhevoError(
                f"a step can take {seconds * 1000:.0f} ms on this link, and has only 100. "
                + self.robot.cure_for_slowness
            )

    async def prepare(self, evolving: bool = False) -> None:
        """The first movement: check the motors, and face open space."""
        if "floor" in self._groups and not any((await self.persist(self.loop.read)).floor):
            raise KhevoError(
                "this task reads the floor, and every floor sensor reads 0. Stand the robot on a "
                "pale floor. An e-puck also needs its ground-sensor board."
            )
        await self.persist(lambda: self.winding.update(self.robot))
        await self.reset()
        if evolving and self.task.guard_mm:
            self.telemetry.activity = "feeling for a wall, to set the guard"
            self.felt = await self.persist(self._feel)
            await self.reset()

    def rules(self, generation: int = RETEST_GENERATION) -> TrialRules:
        return self.task.rules(self.profile, generation, self.felt)

    async def trial(
        self,
        new_controller: Callable[[], Callable[[list[float]], Sequence[float]]],
        rules: TrialRules,
        key: int,
    ) -> Driven:
        """One unspoiled trial from where the robot stands. Each attempt gets a new controller."""
        first = True

        async def attempt() -> Driven:
            nonlocal first
            if not first:
                await self.reset()
            first = False
            await self._wait_to_start()
            return await self._drive(Pilot(new_controller(), rules, key), rules.steps)

        return await self.persist(attempt, is_trial=True)

    async def reset(self, motors_failed: Callable[[], object] = lambda: None) -> None:
        """Get the robot ready for a trial. While it cannot be, pause and try again."""
        pause_seconds, longest = PAUSE_SECONDS
        while (state := await self.persist(self._recover)) != RecoveryState.FREED:
            if state == RecoveryState.TRAPPED and self.task.reset == "prompt":
                return  # a person is about to move it anyway
            if state == RecoveryState.MOTOR_DEAD:
                motors_failed()
            await self._pause(TROUBLES[state], pause_seconds)
            pause_seconds = min(2 * pause_seconds, longest)

    async def run(self, step: Step) -> Flags:
        """Drive by `step`, watched by the attendant. Call it through `persist`.

        Returns, for each step, whether its move seemed to meet a surface.
        """
        telemetry, attendant = self.telemetry, self.attendant
        rows: list[tuple[Sequence[int], ...]] = []

        def watched(readings: Readings) -> tuple[tuple[int, int], bool]:
            if attendant.recorder:
                attendant.recorder.check()  # with a full disk, driving on is time wasted
            if attendant.wants_pause:
                raise _Asked("paused")
            command, going = step(readings)
            telemetry.proximity, telemetry.speed = readings.proximity, tuple(readings.speed)
            telemetry.command = command
            rows.append((readings.speed, readings.proximity, command))
            telemetry.unsaved_seconds += PERIOD_S
            if self.loop.steps % 10 == 1:
                self._report_timing()
            return command, going

        try:
            await self.loop.run(watched)
        finally:
            telemetry.command = telemetry.speed = (0, 0)
            if rows:  # a broken-off motion winds the cable too
                motion = Motion(*(np.array(column, float) for column in zip(*rows, strict=True)))
                self.winding.add(motion)
        touching, lost_turns = self.contacts.estimate(motion)
        self.winding.turns -= lost_turns
        return touching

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

    async def _drive(self, pilot: Pilot, steps: int) -> Driven:
        rows: list[tuple[float, ...]] = []
        bad_reply_limit = self.robot.bad_replies + max(FEWEST_BAD_REPLIES, BAD_REPLY_SHARE * steps)
        self.attendant.wants_redo = False

        def step(readings: Readings) -> tuple[tuple[int, int], bool]:
            if self.attendant.wants_redo:
                raise _Asked("redo asked for")
            if self.robot.bad_replies > bad_reply_limit:
                raise Spoiled("too many bad replies")
            # A real sensor may read a little past the profile's full scale, and would then turn
            # the sign of the fitness.
            near = tuple(min(value, self.profile.full_scale) for value in readings.proximity)
            readings = readings._replace(proximity=near)
            values = [value for group in self._groups for value in getattr(readings, group)]
            command = pilot.step(readings.speed, values)
            rows.append((*values, *readings.speed, *command, pilot.step_fitness, 0))
            self.telemetry.step, self.telemetry.fitness = pilot.steps, pilot.fitness
            return command, pilot.running

        touching = await self.run(step)
        trace = Trace.of_one_trial(rows, self.task.channels(self.profile, on_a_port=True))
        self._motion_check.note_trial(trace)
        trace.contact[0] = touching
        contacts = int((np.diff(trace.contact[0], prepend=0) > 0).sum())
        tallies = pilot.tallies | {"contacts": contacts}
        return Driven(self.task.measures_on_a_port(self.profile, tallies, pilot.steps), trace)

    async def _feel(self) -> WallReadings:
        feeling = Feeling(self.profile, self.task.guard_mm)
        await self.run(lambda readings: feeling.step(readings.speed, readings.proximity))
        if not feeling.found_wall:
            self.attendant.announce("the robot felt no wall, so the guard goes by its profile")
        return feeling.readings

    async def _recover(self) -> RecoveryState:
        if self._motion_check.in_doubt:
            await self.run(self._motion_check.looking())
        if self._motion_check.in_doubt:
            return RecoveryState.MOTOR_DEAD
        state = await self._manoeuvre()
        await self.winding.update(self.robot)
        limit = self.task.cable_turns
        if state == RecoveryState.FREED and limit and abs(self.winding.turns) > max(limit, 1):
            self.attendant.announce(f"unwinding {abs(self.winding.turns):.0f} turns of cable")
            await self.run(self.winding.unwinding())
            state = await self._manoeuvre()
            await self.winding.update(self.robot)
        self.telemetry.cable_turns = float(self.winding.turns)
        return state

    async def _manoeuvre(self) -> RecoveryState:
        recovery = Recovery(recovery_plan(self.profile, self.felt))
        await self.run(
            lambda readings: (
                recovery.step(readings.speed, readings.proximity),
                recovery.state == RecoveryState.RECOVERING,
            )
        )
        return RecoveryState(recovery.state)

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
