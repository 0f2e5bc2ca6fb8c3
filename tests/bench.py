"""What tests of protocols share."""

import os
import subprocess
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from khevo.host.link import EPuck, Khepera, Thymio, connect
from khevo.sim.cable import Cable
from khevo.sim.firmware import EPuckFirmware, KheperaFirmware, ThymioFirmware
from khevo.sim.virtual_time import SocketPairPort
from support import started

ROBOTS = {
    "khepera": {},
    "epuck": {"robot.profile": "epuck"},
    "thymio": {"robot.profile": "thymio"},
}
every_robot = pytest.mark.parametrize("kind", ROBOTS)
FIRMWARES = {Khepera: KheperaFirmware, EPuck: EPuckFirmware, Thymio: ThymioFirmware}
every_driver = pytest.mark.parametrize("driver", FIRMWARES)


class BenchRobot:
    """A robot on blocks, whose readings a test sets."""

    def __init__(self, **readings):
        self.readings, self.time_ms, self.pulses = {"speed": (0, 0)} | readings, 0, (0, 0)
        self.profile = SimpleNamespace(delay_ms=0, sensor_groups=readings)

    def read(self, group):
        return list(self.readings[group])

    def drive(self, speeds, _from_ms):
        self.readings["speed"] = [round(speed) for speed in speeds]

    def advance_to(self, time_ms):
        self.time_ms = max(self.time_ms, time_ms)


def on_the_bench(driver):
    sensors = 7 if driver is Thymio else 8
    return FIRMWARES[driver](BenchRobot(proximity=[0] * sensors, ambient=[0] * 8, floor=[0] * 3))


def say(firmware, data, time_ms=0):
    return b"".join(firmware.answer(request, time_ms) for request in firmware.hear(data))


@asynccontextmanager
async def wired(firmware, baud=115200, seed=0):
    cable = Cable(firmware, baud, seed)
    async with connect("socket://test", opener=SocketPairPort(cable), guarded=False) as robot:
        yield robot, cable


def aseba_loader(program: Path, tcp_port):
    """Aseba's own compiler and loader, which stays until the block ends.

    It insists on the locale en_US.UTF-8, so the C locale is offered under that name.
    """
    locales = Path(tempfile.mkdtemp(dir=program.absolute().parent))
    (locales / "en_US.UTF-8").symlink_to("/usr/lib/locale/C.utf8")
    env = {"LOCPATH": str(locales), "PATH": os.defpath}
    target = f"tcp:127.0.0.1;{tcp_port}"
    return started(program, target, program="asebamassloader", env=env, stderr=subprocess.DEVNULL)
