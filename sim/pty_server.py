"""Put a cable's end on a pty. POSIX only."""

import asyncio
import os
import termios
import tty
from collections.abc import Callable
from contextlib import suppress

from ..protocol import BAUD_RATES
from .cable import READ_BYTES, Cable

RATES = {getattr(termios, f"B{baud}"): baud for baud in BAUD_RATES}


class PtyServer:
    """A pty that hosts may open one after another.

    With `follow_baud` the cable takes the rate that the host sets. Otherwise a host at another
    rate gets no answer, as from a real robot's UART.
    """

    def __init__(self, cable: Cable, follow_baud: bool, renamed: Callable[[str], object]) -> None:
        self._cable, self._follow_baud, self._renamed = cable, follow_baud, renamed
        self._loop = asyncio.get_running_loop()
        self._pause: asyncio.TimerHandle | None = None
        self._create()

    def _create(self) -> None:
        self._master, slave = os.openpty()
        self._held: int | None = slave  # while no slave is open, the master gives only EIO
        tty.setraw(slave)
        settings = termios.tcgetattr(slave)
        settings[4] = settings[5] = getattr(termios, f"B{self._cable.baud or BAUD_RATES[0]}")
        termios.tcsetattr(slave, termios.TCSANOW, settings)
        os.set_blocking(self._master, False)
        self.device = os.ttyname(slave)
        self._cable.attach(self._write)
        self._loop.add_reader(self._master, self._read)
        try:
            self._renamed(self.device)
        except BaseException:
            self.close()
            raise

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # a host that does not read loses bytes, as on a real port
            os.write(self._master, data)

    def _read(self) -> None:
        try:
            data = os.read(self._master, READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._host_left()
            return
        self._release()  # so that this host's leaving shows
        cable, host_baud = self._cable, RATES.get(termios.tcgetattr(self._master)[5])
        if cable.firmware.has_uart:
            if self._follow_baud:
                cable.baud = host_baud or cable.baud
            cable.misheard = not self._follow_baud and cable.baud not in (0, host_baud)
        if not cable.misheard:
            cable.receive(data)
        if wait_seconds := self._cable.wait_seconds:
            self._loop.remove_reader(self._master)
            self._pause = self._loop.call_later(
                wait_seconds, self._loop.add_reader, self._master, self._read
            )

    def _host_left(self) -> None:
        self._cable.attach(self._write)
        try:
            self._held = os.open(self.device, os.O_RDWR | os.O_NOCTTY)
        except OSError:  # it left the pty marked exclusive
            self.close()
            self._create()
        else:
            termios.tcflush(self._held, termios.TCIFLUSH)

    def _release(self) -> None:
        if self._held is not None:
            os.close(self._held)
            self._held = None

    def close(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._cable.attach(None)
        self._loop.remove_reader(self._master)
        self._release()
        os.close(self._master)
