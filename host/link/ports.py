"""Open a serial device or a socket. Only this module knows pyserial."""

import asyncio
import errno
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import serial
import serial_asyncio

from .errors import PortError

SOCKET_SCHEME = "socket://"
CONNECT_SECONDS = 5.0

Opener = Callable[[str, int, asyncio.Protocol], Awaitable[None]]

CURES = {
    errno.ENOENT: "there is no such port. `khevo probe` lists likely ones, and "
    "`khevo sim --link robot` makes a simulated one.",
    errno.EACCES: "permission denied. On Linux, join the dialout group and log in again.",
    errno.EBUSY: "another program has it open. Close that one first.",
    errno.EAGAIN: "another program has it open. Close that one first.",
}


class _SerialTransport(serial_asyncio.SerialTransport):  # type: ignore[misc]
    def _fatal_error(self, exc: Exception, message: str = "") -> None:
        self._abort(exc)  # an unplugged adapter is no cause for a traceback

    def abort(self) -> None:
        if not self.is_closing():
            _set_exclusive(self.serial, False)  # a pty would keep the mark
            super().abort()


async def open_port(port: str, baud: int, protocol: asyncio.Protocol) -> None:
    """Connect `protocol` to a device path or to socket://HOST:PORT."""
    loop = asyncio.get_running_loop()
    if port.startswith(SOCKET_SCHEME):
        await _open_socket(port, protocol)
        return
    try:
        device = await loop.run_in_executor(None, _open_device, port, baud)
    except (OSError, ValueError) as error:
        cure = CURES.get(getattr(error, "errno", 0), f"it is not a usable serial port ({error})")
        raise PortError(f"cannot open {port}: {cure}") from None
    _SerialTransport(loop, protocol, device)
    await asyncio.sleep(0)  # lets the transport announce itself


async def _open_socket(url: str, protocol: asyncio.Protocol) -> None:
    try:
        address = urlsplit(url)
        if not (address.hostname and address.port):
            raise ValueError("write it as socket://HOST:PORT")
        async with asyncio.timeout(CONNECT_SECONDS):
            loop = asyncio.get_running_loop()
            await loop.create_connection(lambda: protocol, address.hostname, address.port)
    except ValueError as error:
        raise PortError(f"cannot open {url}: {error}") from None
    except OSError:
        raise PortError(f"cannot open {url}: nothing is listening there") from None


def _open_device(path: str, baud: int) -> serial.Serial:
    device = serial.Serial(
        path, baud, stopbits=serial.STOPBITS_TWO, timeout=0, write_timeout=0, exclusive=True
    )
    _set_exclusive(device, True)
    # A USB adapter otherwise holds each reply for up to 16 ms. Few other ports have the setting.
    with suppress(AttributeError, NotImplementedError, ValueError):
        device.set_low_latency_mode(True)
    return device


def _set_exclusive(device: Any, exclusive: bool) -> None:
    """pyserial's lock is advisory; this also keeps out programs that ignore it."""
    if os.name == "posix":
        import fcntl
        import termios

        with suppress(OSError):
            fcntl.ioctl(device.fileno(), termios.TIOCEXCL if exclusive else termios.TIOCNXCL)


def descriptor(transport: asyncio.BaseTransport) -> int:
    endpoint = transport.get_extra_info("serial") or transport.get_extra_info("socket")
    return int(endpoint.fileno())


def set_baud(transport: asyncio.BaseTransport, baud: int) -> None:
    if device := transport.get_extra_info("serial"):
        device.baudrate = baud


def likely_ports() -> list[tuple[str, str]]:
    """Serial devices and their descriptions, USB adapters first. None is opened."""
    from serial.tools.list_ports import comports

    found = sorted(comports(), key=lambda port: (port.vid is None, port.device))
    return [(port.device, port.description) for port in found]
