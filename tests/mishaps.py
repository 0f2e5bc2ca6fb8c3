"""What befalls an endurance run beyond its cable: at the port, file, computer and process."""

import asyncio
import random
import sqlite3
import threading
import time
from collections import Counter
from unittest.mock import patch

from khevo.host.link import PortError
from khevo.sim.virtual_time import SocketPairPort

FILE_SECONDS = 0.15  # of real time, by which the file's writer goes


class UnreliablePort(SocketPairPort):
    """While `absent`, it cannot be opened, or is lost again at once."""

    absent = False
    opened = 0

    async def __call__(self, port, baud, protocol):
        self.opened += 1
        if self.absent and self.opened % 2:
            raise PortError("there is no such port")
        await super().__call__(port, baud, protocol)
        self.transport = protocol.transport
        if self.absent:
            self.transport.abort()


class Mishaps:
    """Each kind in turn, at random times. Set `recorder` and `work` whenever they change."""

    def __init__(self, port, firmware, every_minutes):
        self._port, self._firmware, self._every_seconds = port, firmware, 60 * every_minutes
        self._random, self.acted = random.Random(1), Counter()
        self.recorder = self.work = None
        self.kinds = [
            self.vanished_adapter,
            self.locked_file,
            self.silent_bridge,
            self.full_disk,
            self.busy_computer,
            self.deleted_file,
            self.sleeping_computer,
            self.interruption,
        ]

    async def befall(self):
        while True:
            for mishap in self.kinds:
                await asyncio.sleep(self._random.uniform(0.5, 1.5) * self._every_seconds)
                await mishap()
                self.acted[mishap.__name__.replace("_", " ")] += 1

    async def vanished_adapter(self):
        self._port.absent = True
        self._port.transport.abort()
        try:
            await asyncio.sleep(self._random.uniform(1, 20))
        finally:
            self._port.absent = False

    async def silent_bridge(self):
        self._port.transport.write = lambda _: None  # this connection never carries another byte

    async def busy_computer(self):
        """For some seconds every step starts late, though none so late as to spoil it alone."""
        for _ in range(40):
            await asyncio.sleep(0.09)
            asyncio.get_running_loop()._clock.now += 0.06

    async def sleeping_computer(self):
        """The robot lives through ten seconds that the event loop's clock leaves out."""
        self._port.cable._epoch -= 10
        with patch.object(time, "time", lambda now=time.time: now() + 10):
            await asyncio.sleep(1)

    async def interruption(self):
        self.work.cancel()

    async def deleted_file(self):
        with self.recorder._file_lock:
            self.recorder.path.unlink(missing_ok=True)

    async def locked_file(self):
        self.recorder.flush()  # it may have been deleted
        outsider = sqlite3.connect(self.recorder.path, check_same_thread=False)
        outsider.executescript("BEGIN IMMEDIATE")
        await self._until_waited_out(outsider.close)

    async def full_disk(self):
        recorder, full = self.recorder, threading.Event()
        full.set()

        def needs_room(connection):
            connection.execute(f"PRAGMA max_page_count = {1 if full.is_set() else 10**9}")
            connection.execute("CREATE TABLE ballast AS SELECT zeroblob(1e6)")
            connection.execute("DROP TABLE ballast")

        recorder.queue_change(needs_room)
        await self._until_waited_out(full.clear)

    async def _until_waited_out(self, mend):
        """The trouble lasts until the run has had to wait for it, with the robot at rest."""
        recorder, commanded = self.recorder, []

        def flush():
            del recorder.flush
            commanded.append(self._firmware.commanded)
            threading.Timer(FILE_SECONDS, mend).start()
            recorder.flush()

        recorder.flush = flush
        try:
            while not commanded:
                await asyncio.sleep(1)
        finally:
            if not commanded:  # the run has ended
                del recorder.flush
                mend()
        assert commanded == [(0, 0)]
