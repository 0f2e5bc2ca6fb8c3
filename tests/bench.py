"""A robot on blocks, whose readings a test sets, for tests of protocols alone."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from khevo.host.link import connect
from khevo.sim.cable import Cable
from khevo.sim.virtual_time import SocketPairPort


class BenchRobot:
    def __init__(self, **readings):
        self.readings, self.time_ms, self.pulses = {"speed": (0, 0)} | readings, 0, (0, 0)
        self.profile = SimpleNamespace(delay_ms=0, sensor_groups=readings)

    def read(self, group):
        return list(self.readings[group])

    def drive(self, speeds, _from_ms):
        self.readings["speed"] = [round(speed) for speed in speeds]

    def advance_to(self, time_ms):
        self.time_ms = max(self.time_ms, time_ms)


@asynccontextmanager
async def wired(firmware, baud=115200, seed=0):
    cable = Cable(firmware, baud, seed)
    async with connect("socket://test", opener=SocketPairPort(cable), guarded=False) as robot:
        yield robot, cable
