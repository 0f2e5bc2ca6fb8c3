"""The simulated Thymio II: an Aseba node whose variables are wired to a robot."""

from collections.abc import Sequence

from ...protocol import signed
from ...protocol.aseba import (
    FIRST_SYSTEM_KIND,
    INIT_EVENT,
    MAX_WORDS,
    PROTOCOL_VERSION,
    TARGET,
    Description,
    Frame,
    FrameSplitter,
    Function,
    Kind,
    local_event,
)
from ...protocol.timing import PERIOD_MS
from ..faults import Faults
from ..robot import Robot
from .aseba_machine import MATHS, Machine
from .base import Firmware

# Firmware 14's variables, in its order (skel-usb-user.c). A size other than 1 follows a colon.
VARIABLES = """
    _id event.source event.args:32 _fwversion:2 _productId buttons._raw:5 button.backward
    button.left button.center button.forward button.right buttons._mean:5 buttons._noise:5
    prox.horizontal:7 prox.comm.rx._payloads:7 prox.comm.rx._intensities:7 prox.comm.rx prox.comm.tx
    prox.ground.ambiant:2 prox.ground.reflected:2 prox.ground.delta:2 motor.left.target
    motor.right.target _vbat:2 _imot:2 motor.left.speed motor.right.speed motor.left.pwm
    motor.right.pwm _integrator:2 acc:3 leds.top:3 leds.bottom.left:3 leds.bottom.right:3
    leds.circle:8 temperature rc5.address rc5.command mic.intensity mic.threshold mic._mean
    timer.period:2 acc._tap sd.present
"""
EVENTS = """
    button.backward button.left button.center button.forward button.right buttons prox prox.comm tap
    acc mic sound.finished temperature rc5 motor timer0 timer1
"""
COLOUR = (1, "red"), (1, "green"), (1, "blue")
DESCRIPTION = Description(
    name="thymio-II",
    protocol_version=PROTOCOL_VERSION,
    bytecode_words=1534,
    stack_words=32,
    memory_words=640,
    variables=tuple(
        (int(size or 1), name)
        for name, _, size in (word.partition(":") for word in VARIABLES.split())
    ),
    events=tuple(EVENTS.split()),
    functions=(*MATHS, Function("leds.top", COLOUR)),
)
AT_BOOT = {"_fwversion": (14, 0), "_productId": (8,), "_vbat": (796, 796), "temperature": (220,)}
SENSOR_PERIODS_MS = {"prox": 100, "buttons": 50, "motor": 10}
SPEED_LIMIT = 1000
PAUSED_FLAG = 2
MAX_UNSENT_BYTES = 1024  # of a program's own messages: the line carries that in a period
MAX_EVENT_WORDS = 32
# Ours. Timers wait for a busy machine, or an endless loop would leave it ever further behind.
WORK_PER_MS = 100


class ThymioFirmware(Firmware):
    """`flash` is the stored program, which starts at each boot."""

    name, infrared_count, ceiling = "Thymio II", 7, 8191

    def __init__(self, robot: Robot, faults: Faults | None = None, node: int = 1) -> None:
        self.node, self.flash = node, [0]
        super().__init__(robot, faults)

    def restart(self) -> bytes:
        self.machine, self._unsent = Machine(DESCRIPTION, self._program_says), b""
        self._time_ms = self.robot.time_ms
        self.host_changed()
        self._load(0, self.flash)
        self._run()
        self._obey_targets()
        return b""

    def hear(self, data: bytes) -> list[Frame]:
        return self._splitter.feed(data)

    def host_changed(self) -> None:
        self._splitter = FrameSplitter()

    def unprompted(self) -> bytes:
        said, self._unsent = self._unsent, b""
        return said

    def answer(self, frame: Frame, time_ms: int) -> bytes:
        self.advance_to(time_ms)
        words = frame.words
        if frame.kind < FIRST_SYSTEM_KIND:
            self._set("event.source", [frame.source])
            self._set("event.args", words)
            self._handle(frame.kind)
        elif frame.kind == Kind.LIST_NODES:
            self._say(Kind.NODE_PRESENT, PROTOCOL_VERSION)
        elif frame.kind == Kind.DESCRIBE_ALL and words and words[0] < PROTOCOL_VERSION:
            self._obey(Kind.DESCRIBE, ())
        elif words[:1] == (self.node,):
            self._obey(frame.kind, words[1:])
        self._obey_targets(commanded=frame.kind < FIRST_SYSTEM_KIND)
        return self.unprompted()

    def advance_to(self, time_ms: int) -> None:
        """Timers move the body only if they need fresh readings, so that it rounds as a batch."""
        while (due := self._next_event()) and due[0] <= time_ms:
            self._time_ms, event = due
            self._fired_ms[event] = self._time_ms
            if event == "prox":
                self._sense()
            self._handle(local_event(DESCRIPTION.events.index(event)))
            self._obey_targets()
        self._time_ms = max(self._time_ms, time_ms)
        self.robot.advance_to(time_ms)

    def _next_event(self) -> tuple[int, str] | None:
        first, second = self._get("timer.period")
        periods_ms = SENSOR_PERIODS_MS | {"timer0": first & 0xFFFF, "timer1": second & 0xFFFF}
        coming = [
            (fired_ms + periods_ms[event], event)
            for event, fired_ms in self._fired_ms.items()
            if periods_ms[event]
        ]
        if self.machine.paused or not coming:
            return None
        due_ms, event = min(coming)
        return max(due_ms, self._time_ms, self._busy_until_ms), event

    def _obey(self, kind: int, words: Sequence[int]) -> None:
        machine = self.machine
        match kind, *words:
            case Kind.DESCRIBE, *_:
                self._unsent += b"".join(frame.encode() for frame in DESCRIPTION.frames(self.node))
            case Kind.GET_VARIABLES, start, count:
                self._tell_variables(start, count)
            case Kind.SET_VARIABLES, start, *values if start + len(values) <= len(machine.memory):
                machine.memory[start : start + len(values)] = map(signed, values)
            case Kind.SET_BYTECODE, start, *code if start + len(code) <= len(machine.bytecode):
                self._load(start, code)
            case (Kind.RESET,):
                self._load(0, [])
            case (Kind.RUN,):
                self._run()
            case ((Kind.PAUSE | Kind.STOP),):  # the wheels go on
                machine.paused = True
            case (Kind.WRITE_FLASH,):
                self.flash = list(machine.bytecode)
            case (Kind.REBOOT,):
                self.restart()
        if Kind.SET_BYTECODE <= kind <= Kind.GET_EXECUTION_STATE:
            self._say(Kind.EXECUTION_STATE, machine.at, PAUSED_FLAG if machine.paused else 0)

    def _tell_variables(self, start: int, count: int) -> None:
        if count:
            self._sense()
        values = self.machine.memory[start : start + count]
        for first in range(0, max(len(values), 1), MAX_WORDS):
            self._say(Kind.VARIABLES, start + first, *values[first : first + MAX_WORDS])

    def _load(self, start: int, code: Sequence[int]) -> None:
        """It zeroes every variable, and so stops the wheels."""
        machine = self.machine
        machine.bytecode[start : start + len(code)] = code
        machine.memory[:] = [0] * len(machine.memory)
        machine.paused = self._must_init = True
        self._busy_until_ms = self._time_ms
        for name, values in (AT_BOOT | {"_id": (self.node,)}).items():
            self._set(name, values)
        self._fired_ms = {
            event: self._time_ms
            for event in (*SENSOR_PERIODS_MS, "timer0", "timer1")
            if machine.handler(local_event(DESCRIPTION.events.index(event)))
        }

    def _run(self) -> None:
        self.machine.paused, must_init, self._must_init = False, self._must_init, False
        if must_init:
            self._handle(INIT_EVENT)

    def _handle(self, event: int) -> None:
        if self._time_ms - self._sensed_ms > PERIOD_MS and self.machine.handler(event):
            self._sense()
        self.machine.handle(event)
        done_ms = self._time_ms + self.machine.work // WORK_PER_MS
        self._busy_until_ms = max(self._busy_until_ms, done_ms)

    def _sense(self) -> None:
        self.robot.advance_to(self._time_ms)
        left, right = self.robot.read("speed")
        floor = self._read("floor", 2)
        self._set("prox.horizontal", self.read_proximity())
        self._set("prox.ground.reflected", floor)
        self._set("prox.ground.delta", floor)
        self._set("motor.left.speed", [left])
        self._set("motor.right.speed", [right])

    def _obey_targets(self, commanded: bool = False) -> None:
        first = DESCRIPTION.addresses[TARGET].start
        left, right = (
            min(max(target, -SPEED_LIMIT), SPEED_LIMIT)
            for target in self.machine.memory[first : first + 2]
        )
        if (left, right) != self.commanded or commanded:
            self._command(left, right, self._time_ms)

    def _get(self, name: str) -> list[int]:
        return [self.machine.memory[address] for address in DESCRIPTION.addresses[name]]

    def _set(self, name: str, values: Sequence[int]) -> None:
        for address, value in zip(DESCRIPTION.addresses[name], values, strict=False):
            self.machine.memory[address] = signed(value)

    def _program_says(self, kind: int, *fields: int | str) -> None:
        if len(self._unsent) < MAX_UNSENT_BYTES:
            self._say(kind, *fields[:MAX_EVENT_WORDS])

    def _say(self, kind: int, *fields: int | str) -> None:
        self._unsent += Frame.of(self.node, kind, *fields).encode()
