"""The person at the workstation: what they ask for, and what they are told."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ..base.errors import KhevoError
from ..runs import Phase, Recorder, Telemetry


class Attendant:
    """Call `press` on the event loop."""

    def __init__(self, announce: Callable[[str], object], has_keyboard: bool = False) -> None:
        self.announce, self.has_keyboard = announce, has_keyboard
        self.recorder: Recorder | None = None
        self.telemetry = Telemetry()
        self.wants_pause = self.wants_redo = self.wants_stop = False
        self._enters = 0  # from a pipe they may come early, and each counts
        self._keys_ended = False
        self._waiting = False
        self._pressed = asyncio.Event()

    def report_to(self, recorder: Recorder) -> None:
        """From now on, news goes to the run file, and so to every display."""
        self.recorder, self.announce = recorder, recorder.add_event
        recorder.share_telemetry(self.telemetry)

    def press(self, key: str) -> None:
        """A key, or "" when no more can come."""
        key = key.lower()
        if not key:
            self._keys_ended = True
        elif key == "\r" and not self.has_keyboard:
            return  # half of a Windows line end
        elif (self._waiting and key in "p \r\n") or (key == "\n" and not self.has_keyboard):
            self._enters += 1
        elif key in "p ":
            self.wants_pause = True
        elif key == "r":
            self.wants_redo = True
        elif key == "s":
            self.wants_stop = not self.wants_stop
            self.announce("will stop after this generation" if self.wants_stop else "will not stop")
        self._pressed.set()

    def set_phase(self, phase: Phase, message: str = "") -> None:
        if self.recorder:
            self.recorder.set_phase(phase, message)
        if message:
            self.announce(f"{phase}: {message}")

    async def wait(self, message: str, seconds: float | None = None) -> None:
        """Pause until Enter is pressed, or for at most `seconds`."""
        self.set_phase("paused", message)
        self._waiting = True
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not self._enters:
                        if self._keys_ended and seconds is None:
                            raise KhevoError("the run waits for Enter, but its input has ended")
                        self._pressed.clear()
                        await self._pressed.wait()
                self._enters = 0 if self.has_keyboard else self._enters - 1
        finally:
            self._waiting = self.wants_pause = False
        self.set_phase("running")
