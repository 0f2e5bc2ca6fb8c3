"""A process that shares the port, and stops the motors if the host cannot.

Run as a script, with orders on standard input. Its arguments are the port's descriptor (on Windows,
its handle), then in hexadecimal the request that stops the robot and the robot's confirmation.
"""

import os
import select
import signal
import sys
import time

BEAT = b"."  # the control loop is running, and will beat again soon
REST = b"-"  # it is not, so silence is fine
STOP = b"!"
LEAVE = b"q"  # after a last try at stopping the motors
DISMISS = b"x"  # they are known to be stopped

SILENCE_SECONDS = 0.24  # by then the trial is spoiled anyway
LOOK_SECONDS = 0.04  # between looks at whether the host lives
TRIES, UNCONFIRMED_TRIES, REPLY_SECONDS = 20, 5, 0.1


def send_stop(port: int, request: bytes) -> None:
    if select.select([], [port], [], REPLY_SECONDS)[1]:
        os.write(port, request)


def stop_and_confirm(port: int, request: bytes, confirmation: bytes) -> None:
    """A confirmation that was already on its way proves nothing, so ask for two."""
    heard = b"\n"
    for _ in range(TRIES):
        send_stop(port, request)
        time.sleep(REPLY_SECONDS)
        try:
            heard += os.read(port, 4096)
        except BlockingIOError:
            continue
        if heard.count(confirmation) >= 2:
            return


def watch(port: int, request: bytes, confirmation: bytes) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)  # a shutdown may signal every process at once
    host, beat_due = os.getppid(), None
    os.write(1, REST)
    while True:
        if select.select([0], [], [], LOOK_SECONDS)[0]:
            orders = os.read(0, 4096) or LEAVE
        elif os.getppid() != host:  # a child that it forked is keeping the pipe open
            orders = LEAVE
        elif beat_due and time.monotonic() > beat_due:
            orders = STOP
        else:
            continue
        if orders.endswith(LEAVE):
            stop_and_confirm(port, request, confirmation)
        if orders.endswith((LEAVE, DISMISS)):
            return
        if STOP in orders:
            send_stop(port, request)
        beat_due = time.monotonic() + SILENCE_SECONDS if orders.endswith(BEAT) else None


def watch_on_windows(port: int, request: bytes, _confirmation: bytes) -> None:
    """Nothing is forked or suspended there, so it only waits for the host's end."""
    os.write(1, REST)
    while (orders := os.read(0, 4096)) and not orders.endswith((LEAVE, DISMISS)):
        pass
    for _ in range(0 if orders.endswith(DISMISS) else UNCONFIRMED_TRIES):
        if sys.platform == "win32":
            from _winapi import WriteFile

            writing, _ = WriteFile(port, request, overlapped=True)  # as the host opened it
            time.sleep(REPLY_SECONDS)
            writing.cancel()


if __name__ == "__main__":
    try:
        guard = watch_on_windows if sys.platform == "win32" else watch
        guard(int(sys.argv[1]), *map(bytes.fromhex, sys.argv[2:]))
    except OSError:
        pass  # the port has gone, and nothing more can be done
