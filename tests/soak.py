"""A tethered run in virtual time on a bad cable, checked against what the robot really did."""

import asyncio
from collections import deque
from pathlib import Path

import numpy as np
from mishaps import Mishaps, UnreliablePort

import khevo
from bench import ROBOTS
from khevo.host.link import connect
from khevo.host.runs.session import begin, reopen
from khevo.host.tether import Attendant, Rig, run_tethered
from khevo.host.tether.simulated import make_firmware
from khevo.sim.cable import Cable
from khevo.sim.faults import Faults
from khevo.sim.virtual_time import run_in_virtual_time
from support import experiment

STEPS_AFTER_A_TRIAL = 5  # at most: the last command, stops and reboots


class Witness:
    """Notes at the robot's end each speed command, when it came, and the readings before it."""

    def __init__(self, firmware):
        self.steps, self._proximity = deque(maxlen=4000), None
        self.wrong_digits = self.checked_trials = 0
        # Over a radio only the next reading confirms a command, so a trial's last may be lost.
        self._unconfirmed = 0 if firmware.has_uart else 1
        read, command, restart = firmware.read_proximity, firmware._command, firmware.restart

        def noting_read():
            self._proximity = read()
            return self._proximity

        def noting_command(left, right, time_ms=0):
            command(left, right, time_ms)
            if self._proximity:  # and not a repeat
                self.steps.append((firmware.robot.time_ms, (left, right), self._proximity))
            self._proximity = None

        def noting_restart():
            self._proximity = None
            self.steps.append((0, None, None))
            return restart()

        firmware.read_proximity, firmware._command = noting_read, noting_command
        firmware.restart = noting_restart

    def check(self, trace):
        """The robot got just these commands, in time, with no reboot among them."""
        commands = [tuple(row) for row in trace.command[0].astype(int).tolist()]
        commands = commands[: len(commands) - self._unconfirmed]
        ours = trace.proximity[0, : len(commands)]
        for _ in range(STEPS_AFTER_A_TRIAL):
            times_ms, seen, readings = zip(*list(self.steps)[-len(commands) :], strict=True)
            # With no checksum, one digit or byte turned into another passes. Nothing else may.
            if list(seen) == commands and (wrong := (ours != readings).sum(axis=1)).max() <= 1:
                break
            self.steps.pop()
        else:
            raise AssertionError("the trace is not what the robot sensed and was told")
        assert np.diff(times_ms).max() <= 260
        # The loop may lose 2%, or one period; and the last command may come a period late.
        planned_ms = 100 * (len(commands) - 1)
        assert times_ms[-1] - times_ms[0] <= planned_ms + max(0.02 * planned_ms, 100) + 120
        self.wrong_digits += int(wrong.sum())
        self.checked_trials += 1


def soak(
    path: Path,
    robot_minutes,
    chance,
    steps=240,
    after_each_trial=lambda: None,
    mishap_minutes=None,
    kind="khepera",
):
    """Returns the cable, the rig and the witness. Mishaps are counted with the cable's faults."""
    changes = {"task.steps": steps, "stop.robot_minutes": robot_minutes, "robot_retest_trials": 0}
    session = begin(experiment(ROBOTS[kind] | changes), path, "socket://test")
    firmware = make_firmware(session.experiment)
    witness = Witness(firmware)

    class WitnessedRig(Rig):
        async def trial(self, *arguments):
            fitness, trace = await super().trial(*arguments)
            witness.check(trace)
            after_each_trial()
            return fitness, trace

    async def attempt(session, rig, mishaps):
        """Whether the run got to its end."""
        with session.open_recorder() as mishaps.recorder:
            rig.attendant.report_to(mishaps.recorder)
            mishaps.work = asyncio.create_task(run_tethered(session, mishaps.recorder, rig))
            await asyncio.wait([mishaps.work])
            if not mishaps.work.cancelled():
                mishaps.work.result()
            await rig.persist(rig.robot.stop)
        return not mishaps.work.cancelled()

    async def run(session):
        cable = Cable(firmware, firmware.baud, seed=1)
        mishaps = Mishaps(port := UnreliablePort(cable), firmware, mishap_minutes or 1e9)
        async with connect("socket://test", opener=port, guarded=False) as robot:
            rig = WitnessedRig(robot, session.experiment, Attendant(print))
            kinds = "drop", "corrupt", "late", "double", "reboot", "unplug"
            firmware.faults = Faults(**dict.fromkeys(kinds, chance), usb_latency=16, dead_sensor=6)
            befalling = asyncio.create_task(mishaps.befall())
            while not await attempt(session, rig, mishaps):
                with khevo.Run(path) as so_far:
                    session = reopen(so_far, so_far.experiment)
            if befalling.done():
                befalling.result()
            befalling.cancel()
            firmware.faults = Faults()
            await rig.persist(robot.stop)
        cable.faults_acted += mishaps.acted
        return cable, rig

    cable, rig = run_in_virtual_time(run(session))
    with khevo.Run(path) as run:
        numbers = [trial[:3] for trial in run.robot_trials()]
        generations = range(1, run.latest().generation + 1)
        assert numbers == [(generation, n, 0) for generation in generations for n in range(6)]
        assert run.status().phase == "finished"
    return cable, rig, witness
