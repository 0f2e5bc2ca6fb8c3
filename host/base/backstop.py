"""A process that kills its parent if a signal goes unnoticed there. POSIX only.

Compiled code that never lets go of the GIL halts every Python thread, so nothing inside can act.
Python still writes each signal's number to a socket. This process sees it lie there unread.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

LOOK_SECONDS = 0.5
UNNOTICED_LOOKS = 10


def start(ear: socket.socket, signal_numbers: list[int]) -> "subprocess.Popen[bytes]":
    numbers = os.getpid(), ear.fileno(), *map(int, signal_numbers)
    return subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, *map(str, numbers)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[ear.fileno()],
        start_new_session=True,
    )


def watch(parent: int, descriptor: int, *signal_numbers: int) -> None:
    ear, looks = socket.socket(fileno=descriptor), 0
    for number in signal_numbers:
        signal.signal(number, signal.SIG_IGN)  # a shutdown may signal every process at once
    while os.getppid() == parent:
        unread = b""
        with suppress(BlockingIOError):
            unread = ear.recv(4096, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        looks = looks + 1 if set(unread) & set(signal_numbers) else 0
        if looks > UNNOTICED_LOOKS:
            os.kill(parent, signal.SIGKILL)
        time.sleep(LOOK_SECONDS)


if __name__ == "__main__":
    watch(*map(int, sys.argv[1:]))
