"""The serial line between a host and the firmware: its pace, and its faults."""

import asyncio
import math
import random
from collections import Counter, deque
from collections.abc import Callable

from ..protocol.timing import PERIOD_S
from .firmware import Firmware

FIFO_BYTES = 16  # a UART hands bytes over in bursts of about this many
PACKET_BYTES = 4096  # otherwise a reply comes whole, and thymiodirect relies on that
READ_BYTES = 256
MAX_BACKLOG_SECONDS = 1.0
LATE_SECONDS = 0.05, 0.4
UNPLUGGED_SECONDS = 1.0, 5.0
REBOOT_SECONDS = 0.2


class Cable:
    """With a baud rate of 0 it takes no time, as lock-step tests need."""

    def __init__(self, firmware: Firmware, baud: int = 0, seed: int = 0) -> None:
        self.firmware, self.baud = firmware, baud
        self.requests, self.faults_acted = 0, Counter[str]()
        self.misheard = False  # the last bytes came at another baud rate
        self.on_tick: Callable[[], object] = lambda: None
        self._loop, self._random = asyncio.get_running_loop(), random.Random(seed)
        self._epoch = self._loop.time() - firmware.robot.time_ms / 1000
        self._inward_free = self._outward_free = self._dead_until = -math.inf
        self._outgoing: deque[tuple[float, bytes]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self.attach(None)

    def attach(self, send: Callable[[bytes], object] | None) -> None:
        """Change hosts. What the last one left unread is lost."""
        self._send = send
        self.firmware.host_changed()
        self._outgoing.clear()
        self._outward_free = -math.inf

    @property
    def time_ms(self) -> int:
        return self._ms(self._loop.time())

    @property
    def busy_seconds(self) -> float:
        """Until all that was asked has been answered."""
        last_due = self._outgoing[-1][0] + 0.002 if self._outgoing else self._inward_free
        return max(last_due - self._loop.time(), 0)

    @property
    def wait_seconds(self) -> float:
        """How long to hold off reading, so that a flood of requests is not piled up here."""
        return max(self.busy_seconds - MAX_BACKLOG_SECONDS, 0)

    async def keep_time(self) -> None:
        """Keep the robot moving while nobody talks to it."""
        while True:
            await asyncio.sleep(PERIOD_S)
            self.firmware.catch_up(self.time_ms)
            if self._outward_free < self._loop.time() + PERIOD_S:  # or chatter would pile up
                self._transmit(self.firmware.unprompted(), self._loop.time())
            self.on_tick()

    def receive(self, data: bytes) -> None:
        began = max(self._loop.time() + self._one_way_seconds, self._inward_free)
        for count in range(1, len(data) + 1):
            arrival = self._inward_free = began + self._seconds(count)
            if arrival >= self._dead_until:
                for request in self.firmware.hear(data[count - 1 : count]):
                    self._answer(request, arrival)

    def _answer(self, request: object, arrival: float) -> None:
        self.requests += 1
        if self._happens("unplug"):
            self._dead_until = arrival + self._random.uniform(*UNPLUGGED_SECONDS)
            return
        if self._happens("reboot"):
            self._dead_until = arrival + REBOOT_SECONDS
            self.firmware.advance_to(self._ms(arrival))
            self._transmit(self.firmware.restart(), self._dead_until)
            return
        reply = self.firmware.answer(request, self._ms(arrival))
        if not reply or self._happens("drop"):
            return
        if self._happens("corrupt"):
            damaged = bytearray(reply)
            damaged[self._random.randrange(len(reply))] ^= self._random.randrange(1, 256)
            reply = bytes(damaged)
        if self._happens("late"):
            arrival += self._random.uniform(*LATE_SECONDS)
        self._transmit(reply * (2 if self._happens("double") else 1), arrival)

    def _happens(self, fault: str) -> bool:
        chance = getattr(self.firmware.faults, fault)
        happens = bool(chance) and self._random.random() < chance
        if happens:
            self.faults_acted[fault] += 1
        return happens

    def _transmit(self, data: bytes, ready: float) -> None:
        timer_seconds = self.firmware.faults.usb_latency / 1000
        ready += self._one_way_seconds
        size = FIFO_BYTES if self.firmware.has_uart else PACKET_BYTES
        for first in range(0, len(data), size):
            burst = data[first : first + size]
            due = self._outward_free = max(ready, self._outward_free) + self._seconds(len(burst))
            if timer_seconds:  # the adapter passes on what it has at each tick of its timer
                due = (due // timer_seconds + 1) * timer_seconds
            self._outgoing.append((due, burst))
        self._deliver()

    def _deliver(self) -> None:
        if self._timer:
            self._timer.cancel()
        due_now = b""
        while self._outgoing and self._outgoing[0][0] <= self._loop.time() + 1e-6:
            due_now += self._outgoing.popleft()[1]
        if due_now and self._send:
            self._send(due_now)
        if self._outgoing:
            self._timer = self._loop.call_at(self._outgoing[0][0], self._deliver)

    def _seconds(self, byte_count: int) -> float:
        return byte_count * self.firmware.bits_per_byte / self.baud if self.baud else 0.0

    @property
    def _one_way_seconds(self) -> float:
        return self.firmware.faults.round_trip / 2000

    def _ms(self, time: float) -> int:
        return round((time - self._epoch) * 1000)
