"""A process that shares the port, and stops the motors if the host cannot.

Run as a script, with the port's descriptor as its argument and orders on standard input.
"""

import os
import select
import signal
import sys
import time

BEAT = b"."  # the control loop is running, and will beat again soon
REST = b"-"  # it is not, so silence is fine
STOP = b"!"
DISMISS = b"x"  # the motors are known to be stopped

SILENCE_SECONDS = 0.24  # by then the trial is spoiled anyway
STOP_REQUEST = b"\nD,0,0\n"  # the first line end closes any request that was cut off
TRIES, REPLY_SECONDS = 20, 0.1


def stop_and_confirm(port: int) -> None:
    """A `d` that was already on its way proves nothing, so ask for two."""
    heard = b"\n"
    for _ in range(TRIES):
        os.write(port, STOP_REQUEST)
        time.sleep(REPLY_SECONDS)
        if select.select([port], [], [], 0)[0]:
            heard += os.read(port, 4096)
        if heard.count(b"\nd\r") >= 2:
            return


def watch(port: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # a shutdown may signal every process at once
    os.write(1, REST)
    patience = None
    while True:
        orders = os.read(0, 4096) if select.select([0], [], [], patience)[0] else STOP
        if not orders:
            stop_and_confirm(port)
        if not orders or orders.endswith(DISMISS):
            return
        if STOP in orders:
            os.write(port, STOP_REQUEST)
        patience = SILENCE_SECONDS if orders.endswith(BEAT) else None


if __name__ == "__main__":
    try:  # noqa: SIM105 (contextlib would slow the start)
        watch(int(sys.argv[1]))
    except OSError:
        pass  # the port has gone, and nothing more can be done
