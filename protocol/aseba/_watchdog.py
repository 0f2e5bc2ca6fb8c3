"""A program for a Thymio's RAM that stops the wheels when the host falls silent.

In Aseba's language it reads:

    var fuse
    var mark = MARK
    timer.period[0] = TICK_MS
    onevent drive
        fuse = TICKS
        motor.left.target = event.args[0]
        motor.right.target = event.args[1]
    onevent timer0
        if fuse > 0 then
            fuse = fuse - 1
            if fuse == 0 then
                motor.left.target = 0
                motor.right.target = 0
            end
        end

Speeds reach the motors only through `drive`. So a robot that has rebooted, and lost the program,
cannot be set going without it.
"""

from dataclasses import dataclass

from ._bytecode import INIT_EVENT, OPERAND_LIMIT, Op, Operator, local_event
from ._description import Description
from ._frames import Kind, from_host

TARGET = "motor.left.target"  # the right wheel's is next to it
TICK_MS, TICKS = 50, 6
STACK_WORDS = 2
MARK = 0x6B7  # any number that a push can hold
FIRST_DRIVE_EVENT = 0x7000  # far above the events that people's programs define


@dataclass(frozen=True)
class Watchdog:
    """Raises ValueError for a node that could not run it."""

    description: Description
    node: int

    def __post_init__(self) -> None:
        description = self.description
        description.require([(TARGET, 2), ("event.args", 2), ("timer.period", 1)])
        if "timer0" not in description.events:
            raise ValueError("it lacks timer0")
        if (
            self.mark_address >= min(description.memory_words, OPERAND_LIMIT)
            or len(self._bytecode()) > description.bytecode_words
            or description.stack_words < STACK_WORDS
        ):
            raise ValueError("it has no room for the watchdog")

    @property
    def mark_address(self) -> int:
        return self._fuse + 1

    def is_loaded(self, mark: int) -> bool:
        return mark == MARK

    def upload(self) -> bytes:
        """It replaces the running program until the robot is next switched on."""
        program = from_host(Kind.SET_BYTECODE, self.node, 0, *self._bytecode())
        return program + from_host(Kind.RUN, self.node)

    def drive(self, left: int, right: int) -> bytes:
        return from_host(self._drive_event, left, right)

    def feed(self) -> bytes:
        """Keep the present speeds for another while."""
        return from_host(Kind.SET_VARIABLES, self.node, self._fuse, TICKS)

    @property
    def _fuse(self) -> int:
        return self.description.first_free_address

    @property
    def _drive_event(self) -> int:
        """Every robot on a radio network hears an event, so each has its own."""
        return FIRST_DRIVE_EVENT + self.node % 0x1000

    def _bytecode(self) -> list[int]:
        addresses, fuse = self.description.addresses, self._fuse
        left, arguments = addresses[TARGET].start, addresses["event.args"].start

        def assign(address: int, *expression: int) -> list[int]:
            return [*expression, Op.STORE | address]

        def if_fuse(operator: Operator, body: list[int]) -> list[int]:
            """Compare it with 0."""
            return [Op.LOAD | fuse, Op.PUSH | 0, Op.JUMP_UNLESS | operator, 2 + len(body), *body]

        start = assign(self.mark_address, Op.PUSH | MARK)
        start += assign(addresses["timer.period"].start, Op.PUSH | TICK_MS)
        drive, halt = assign(fuse, Op.PUSH | TICKS), []
        for wheel in (0, 1):
            drive += assign(left + wheel, Op.LOAD | arguments + wheel)
            halt += assign(left + wheel, Op.PUSH | 0)
        burn = assign(fuse, Op.LOAD | fuse, Op.PUSH | 1, Op.BINARY | Operator.SUBTRACT)
        tick = if_fuse(Operator.GREATER, burn + if_fuse(Operator.EQUAL, halt))

        timer_event = local_event(self.description.events.index("timer0"))
        handlers = {INIT_EVENT: start, self._drive_event: drive, timer_event: tick}
        table, code = [1 + 2 * len(handlers)], list[int]()
        for event, body in handlers.items():
            table += [event, table[0] + len(code)]
            code += [*body, Op.STOP]
        return table + code
