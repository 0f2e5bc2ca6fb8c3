"""Open a serial device or a socket. Only this module knows pyserial."""

import asyncio
import errno
import os
import re
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

import serial
import serial_asyncio

from .errors import LinkLost, PortError
from .rivals import rival

# What pyserial lets out, at any call, once a device has vanished.
if sys.platform == "win32":
    DEVICE_ERRORS = OSError, ValueError
else:
    import fcntl
    import termios

    DEVICE_ERRORS = OSError, ValueError, termios.error

SOCKET_SCHEME = "socket://"
CONNECT_SECONDS = 5.0
READ_BYTES = 1024

Opener = Callable[[str, int, asyncio.Protocol], Awaitable[None]]

IN_USE = "another program has it open. Close that one first."
CURES = {
    errno.ENOENT: "there is no such port. `khevo probe` lists likely ones, and "
    "`khevo sim` makes a simulated one.",
    errno.EACCES: IN_USE  # Windows lets one program have a port, and denies access to the next
    if sys.platform == "win32"
    else "permission denied. On Linux, join the dialout group and log in again.",
    errno.EBUSY: IN_USE,
    errno.EAGAIN: IN_USE,
}


class _SerialTransport(serial_asyncio.SerialTransport):  # type: ignore[misc]
    def _fatal_error(self, exc: Exception, message: str = "") -> None:
        self._abort(exc)  # an unplugged adapter is no cause for a traceback

    def _read_ready(self) -> None:
        try:
            data = self.serial.read(READ_BYTES)
        except DEVICE_ERRORS:  # its own would wait to send what can no longer be sent
            self.abort()
        else:
            if data:
                self._protocol.data_received(data)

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
        with ExitStack() as on_failure:
            device = await loop.run_in_executor(None, _open_device, port, baud)
            on_failure.callback(device.close)
            _SerialTransport(loop, protocol, device)  # it sets the device up once more
            on_failure.pop_all()
    except DEVICE_ERRORS as error:
        raise PortError(f"cannot open {port}: {_cure(port, error)}") from None
    await asyncio.sleep(0)  # lets the transport announce itself


def _cure(port: str, error: Exception) -> str:
    quoted = re.search(r"Error\((\d+),", str(error))  # on Windows, the number is only in the text
    number = getattr(error, "errno", None) or (int(quoted[1]) if quoted else 0)
    cure = CURES.get(number, f"it is not a usable serial port ({error})")
    return f"{cure} It is {other}." if cure == IN_USE and (other := rival(port)) else cure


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
    except socket.gaierror:
        raise PortError(f"cannot open {url}: no computer of that name can be found") from None
    except TimeoutError:
        raise PortError(
            f"cannot open {url}: it does not answer. Check the bridge's power and the network."
        ) from None
    except OSError as error:
        # With several addresses to try, asyncio gives no number.
        refused = isinstance(error, ConnectionRefusedError) or not error.errno
        cause = "nothing is listening there" if refused else os.strerror(error.errno or 0)
        raise PortError(f"cannot open {url}: {cause}") from None


def _open_device(path: str, baud: int) -> serial.Serial:
    device = serial.Serial(
        path, baud, stopbits=serial.STOPBITS_TWO, timeout=0, write_timeout=0, exclusive=True
    )
    _set_exclusive(device, True)
    # A USB adapter otherwise holds each reply for up to 16 ms. Few other ports have the setting.
    with suppress(AttributeError, NotImplementedError, *DEVICE_ERRORS):
        device.set_low_latency_mode(True)
    return device


def _set_exclusive(device: Any, exclusive: bool) -> None:
    """pyserial's lock is advisory; this also keeps out programs that ignore it."""
    if sys.platform != "win32":
        with suppress(OSError):
            fcntl.ioctl(device.fileno(), termios.TIOCEXCL if exclusive else termios.TIOCNXCL)


def descriptor(transport: asyncio.BaseTransport) -> int:
    endpoint = transport.get_extra_info("serial") or transport.get_extra_info("socket")
    if sys.platform == "win32" and isinstance(endpoint, serial.Serial):
        return int(endpoint._port_handle)  # pyserial has no public name for it
    return int(endpoint.fileno())


def set_baud(transport: asyncio.BaseTransport, baud: int) -> None:
    if device := transport.get_extra_info("serial"):
        try:
            device.baudrate = baud
        except ValueError:  # the adapter lacks this rate, so nothing will answer at it
            pass
        except DEVICE_ERRORS:
            raise LinkLost("the port has closed") from None


def usb_id(port: str) -> tuple[int, int]:
    """The vendor's and the product's numbers, or zeros. The port is not opened."""
    if not port.startswith(SOCKET_SCHEME):
        # The listing fails when a device leaves meanwhile, and under Wine.
        with suppress(AttributeError, OSError, TypeError, ValueError):
            from serial.tools.list_ports import comports

            for found in comports():
                if os.path.realpath(found.device) == os.path.realpath(port):
                    return found.vid or 0, found.pid or 0
    return 0, 0


def likely_ports() -> list[tuple[str, str]]:
    """Serial devices and their descriptions, USB adapters first. None is opened."""
    from serial.tools.list_ports import comports

    found = sorted(comports(), key=lambda port: (port.vid is None, port.device))
    return [(port.device, port.description) for port in found]
