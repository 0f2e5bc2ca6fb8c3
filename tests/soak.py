"""A tethered run in virtual time on a bad cable, checked against what the robot really did."""

import asyncio
from collections import deque
from pathlib import Path

import numpy as np
from mishaps import Mishaps, UnreliablePort

import khevo
from khevo.host.runs.session import begin, reopen
from khevo.host.tether import Attendant, Rig, run_tethered
from khevo.host.tether.simulated import make_firmware
from khevo.protocol import Reply, parse_reply
from khevo.sim.cable import Cable
from khevo.sim.faults import Faults
from khevo.sim.virtual_time import run_in_virtual_time
from support import experiment


class Witness:
    """Notes at the robot's end each speed command, when it came, and the readings before it."""

    def __init__(self, firmware):
        self.steps, self._answer, self._proximity = deque(maxlen=4000), firmware.answer, None
        self.wrong_digits = self.checked_trials = 0
        self._restart, firmware.answer, firmware.restart = firmware.restart, self, self.restart

    def restart(self):
        self.steps.append((0, None, None))
        return self._restart()

    def __call__(self, line, time_ms):
        answer = self._answer(line, time_ms)
        reply = parse_reply(answer.strip())
        if isinstance(reply, Reply) and reply.letter == "N":
            self._proximity = reply.values
        elif line.startswith(b"D") and self._proximity:  # and not a repeat
            self.steps.append((time_ms, tuple(map(int, line.split(b",")[1:])), self._proximity))
            self._proximity = None
        return answer

    def check(self, trace):
        """The robot got just these commands, in time, with no reboot among them."""
        commands = [tuple(row) for row in trace.command[0].astype(int).tolist()]
        while self.steps[-1][1] is None:  # a reboot after the trial's end
            self.steps.pop()
        times_ms, seen, readings = zip(*list(self.steps)[-len(commands) :], strict=True)
        assert list(seen) == commands
        assert np.diff(times_ms).max() <= 260
        # The loop may lose 2%, or one period; and the last command may come a period late.
        planned_ms = 100 * (len(commands) - 1)
        assert times_ms[-1] - times_ms[0] <= planned_ms + max(0.02 * planned_ms, 100) + 120
        # With no checksum, one digit turned into another passes. Anything else must not.
        for ours, theirs in zip(trace.proximity[0].astype(int).tolist(), readings, strict=True):
            assert sum(a != b for a, b in zip(ours, theirs, strict=True)) <= 1
            self.wrong_digits += ours != list(theirs)
        self.checked_trials += 1


def soak(
    path: Path, robot_minutes, chance, steps=240, after_each_trial=lambda: None, mishap_minutes=None
):
    """Returns the cable, the rig and the witness. Mishaps are counted with the cable's faults."""
    changes = {"task.steps": steps, "stop.robot_minutes": robot_minutes, "robot_retest_trials": 0}
    session, firmware = (
        begin(experiment(changes), path, "socket://test"),
        make_firmware(experiment()),
    )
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
        cable = Cable(firmware, 38400, seed=1)
        mishaps = Mishaps(port := UnreliablePort(cable), firmware, mishap_minutes or 1e9)
        async with khevo.Khepera("socket://test", opener=port, guarded=False) as robot:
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
