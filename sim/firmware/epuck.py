"""The simulated e-puck, with the traps of the real firmware."""

import struct
from collections.abc import Sequence

from ...protocol import signed
from ...protocol.epuck import (
    BANNER,
    COMMANDS,
    FULL_SCALE,
    MODELS,
    NOT_FOUND,
    EndOfFrame,
    Model,
    Request,
    RequestSplitter,
    text_reply,
)
from ..faults import Faults
from ..robot import Robot
from .base import Firmware

RING_LEDS = 8
RAW_BATTERY = {"e-puck2": 3276}  # 4.0 V
OLDER_RAW_BATTERY = 2438
MAX_FRAME_ANSWER_BYTES = 4096


class EPuckFirmware(Firmware):
    """Each command in the protocol's table is the method of the same name.

    A method returns the values of its answer, or the whole text if that has another form.
    """

    name, infrared_count, ceiling = "e-puck", 8, FULL_SCALE

    def __init__(
        self, robot: Robot, faults: Faults | None = None, model: Model = MODELS["2"]
    ) -> None:
        self.model = model
        super().__init__(robot, faults)

    def restart(self) -> bytes:
        self._splitter, self._answers = RequestSplitter(), b""
        self._arguments: dict[str, tuple[int, ...]] = dict.fromkeys("DLP", (0, 0))
        self.leds = [False] * RING_LEDS
        self.set_counters(0, 0)
        self._command(0, 0)
        return BANNER

    def hear(self, data: bytes) -> list[Request | EndOfFrame]:
        return self._splitter.feed(data)

    def host_changed(self) -> None:
        """It cannot tell, so a half-sent frame stays half sent."""

    def answer(self, request: Request | EndOfFrame, time_ms: int) -> bytes:
        self.advance_to(time_ms)
        if isinstance(request, EndOfFrame):
            answers, self._answers = self._answers, b""
            return answers
        command = None if request.letter in self.model.lacks else COMMANDS.get(request.letter)
        if command is None or not (request.binary or command.in_text):
            return b"" if request.binary or request.letter == "R" else NOT_FOUND
        result = getattr(self, command.name)(*self._complete(request)) or ()
        if not request.binary:
            return result if isinstance(result, bytes) else self._as_text(request.letter, result)
        layout = command.results
        if request.letter == "M":
            layout, result = f"{self.model.floor_in_binary}h", result[: self.model.floor_in_binary]
        answer = struct.pack(f"<{layout}", *map(signed, result))
        self._answers = (self._answers + answer)[:MAX_FRAME_ANSWER_BYTES]
        return b""

    def _complete(self, request: Request) -> tuple[int, ...]:
        """A missing argument is what it was last time, so a bare D starts the motors again."""
        letter = "D" if COMMANDS[request.letter].name == "set_speeds" else request.letter
        if (old := self._arguments.get(letter)) is None:
            return ()
        self._arguments[letter] = (*request.values, *old[len(request.values) :])[:2]
        return self._arguments[letter]

    def _as_text(self, letter: str, values: Sequence[int]) -> bytes:
        if letter == "b":
            return text_reply(letter, [f"{values[0]} (75%)"])
        return text_reply(letter, values[: self.model.floor_in_text] if letter == "M" else values)

    def set_speeds(self, *speeds: int) -> None:
        self.set_counters(*self._steps())
        limit = self.model.speed_limit
        left, right = (min(max(signed(speed), -limit), limit) for speed in speeds)
        self._command(left, right)

    def stop(self) -> None:
        self.set_speeds(0, 0)
        self.leds = [False] * RING_LEDS

    def read_speeds(self) -> Sequence[int]:
        """Only an echo of the last request: not clamped, and not changed by S."""
        return self._arguments["D"]

    def set_counters(self, *steps: float) -> None:
        self._counted, self._counted_ms = steps, self.robot.time_ms

    def _steps(self) -> list[float]:
        """Steps that were commanded. A blocked wheel skids, and nothing shows it."""
        seconds = (self.robot.time_ms - self._counted_ms) / 1000
        wheels = zip(self._counted, self.commanded, strict=True)
        return [counted + speed * seconds for counted, speed in wheels]

    def read_counters(self) -> list[int]:
        return [signed(round(steps), self.model.counter_bits) for steps in self._steps()]

    def read_ambient(self) -> list[int]:
        return self._read("ambient", self.infrared_count)

    def read_floor(self) -> list[int]:
        """The last two are of cliff sensors, which it lacks."""
        return [*self._read("floor", 3), 0, 0]

    def read_battery(self) -> list[int]:
        return [RAW_BATTERY.get(self.model.name, OLDER_RAW_BATTERY)]

    def read_everything(self) -> list[int]:
        counters, floor = self.read_counters(), self._read("floor", 3)
        return self.read_proximity() + self.read_ambient() + counters + self.read_battery() + floor

    def read_version(self) -> bytes:
        hardware = b"HW version: FFFF\r\n" if self.model.tells_hardware else b""
        return text_reply("V", [self.model.version]) + hardware

    def set_led(self, led: int, action: int) -> None:
        for number in [led] if led in range(RING_LEDS) else range(RING_LEDS):
            self.leds[number] = not self.leds[number] if action > 1 else bool(action)

    def zero_proximity(self) -> bytes:
        """Without effect: the profile's floors are what is left after zeroing."""
        return b"k, Starting calibration\r\nk, Calibration finished\r\n"

    def reset(self) -> bytes:
        return text_reply("R") + self.restart()

    def read_nothing(self) -> None:
        """A part that is not simulated."""

    set_body_led = set_front_led = read_nothing
