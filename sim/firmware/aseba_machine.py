"""Aseba's virtual machine: 16-bit words, a stack, and one event's handler at a time."""

import operator
from collections.abc import Callable, Sequence

from ...protocol import signed
from ...protocol.aseba import Description, Function, Kind, Op, Operator

MAX_STEPS = 1000  # for one event; a slower handler is killed
WHEN, WAS_TRUE = 1 << 8, 1 << 9  # in a JUMP_UNLESS: `when` acts only as its condition turns true


def _divide(a: int, b: int) -> int:
    return int(a / b)  # toward zero, as in C


UNARY: Sequence[Callable[[int], int]] = operator.neg, abs, operator.invert
BINARY: dict[int, Callable[[int, int], int]] = {
    Operator.SHIFT_LEFT: lambda a, b: a << b % 32,
    Operator.SHIFT_RIGHT: lambda a, b: a >> b % 32,
    Operator.ADD: operator.add,
    Operator.SUBTRACT: operator.sub,
    Operator.MULTIPLY: operator.mul,
    Operator.DIVIDE: _divide,
    Operator.REMAINDER: lambda a, b: a - b * _divide(a, b),
    Operator.BIT_OR: operator.or_,
    Operator.BIT_XOR: operator.xor,
    Operator.BIT_AND: operator.and_,
    Operator.EQUAL: operator.eq,
    Operator.UNEQUAL: operator.ne,
    Operator.GREATER: operator.gt,
    Operator.AT_LEAST: operator.ge,
    Operator.LESS: operator.lt,
    Operator.AT_MOST: operator.le,
    Operator.OR: lambda a, b: bool(a or b),
    Operator.AND: lambda a, b: bool(a and b),
}
# Native functions that fill their first array from the others, element by element.
ELEMENTWISE: dict[str, tuple[str, Callable[..., int]]] = {
    "math.copy": ("src", lambda value: value),
    "math.add": ("src1 src2", operator.add),
    "math.sub": ("src1 src2", operator.sub),
    "math.mul": ("src1 src2", operator.mul),
    "math.div": ("src1 src2", _divide),
    "math.min": ("src1 src2", min),
    "math.max": ("src1 src2", max),
    "math.clamp": ("src low high", lambda x, low, high: high if x > high else max(x, low)),
    "math.muldiv": ("a b c", lambda a, b, c: _divide(a * b, c)),
}
MATHS = (
    *(
        Function(name, tuple((-1, parameter) for parameter in ["dest", *sources.split()]))
        for name, (sources, _) in ELEMENTWISE.items()
    ),
    Function("math.fill", ((-1, "dest"), (1, "value"))),
    Function("math.addscalar", ((-1, "dest"), (-1, "src"), (1, "scalar"))),
    Function("math.dot", ((1, "dest"), (-1, "src1"), (-1, "src2"), (1, "shift"))),
)


class _Fault(Exception):
    """Its arguments are a frame's kind, and the fields that follow the instruction's address."""


class Machine:
    """`send` takes a frame's kind and fields. Native functions outside MATHS do nothing."""

    def __init__(self, description: Description, send: Callable[..., object]) -> None:
        self.description, self._send = description, send
        self.bytecode = [0] * description.bytecode_words
        self.memory = [0] * description.memory_words
        self.paused, self.at = False, 0
        self.work = 0  # instructions and arrays' elements, in the last event
        self._stack: list[int] = []

    def handler(self, event: int) -> int:
        """Its address, or 0."""
        table = self.bytecode[1 : self.bytecode[0]]
        return next(
            (at for key, at in zip(table[::2], table[1::2], strict=False) if key == event), 0
        )

    def handle(self, event: int) -> None:
        """Run the event's handler to its end. An error is reported, and pauses the machine."""
        self.work = 0
        if self.paused or not (address := self.handler(event)):
            return
        self.at, self._stack = address, []
        try:
            for _ in range(MAX_STEPS):
                if (word := self.bytecode[self.at]) & 0xF000 == Op.STOP:
                    return
                self.work += 1
                self.at = (self.at + self._execute(word & 0xF000, word & 0x0FFF)) & 0xFFFF
                if len(self._stack) > self.description.stack_words:
                    raise _Fault(Kind.NODE_ERROR, "stack overflow")
            self._send(Kind.EVENT_KILLED, self.at)
        except ZeroDivisionError:
            self._fail(Kind.DIVISION_BY_ZERO)
        except (LookupError, ValueError):
            self._fail(Kind.NODE_ERROR, "bad bytecode")
        except _Fault as fault:
            self._fail(*fault.args)

    def _fail(self, kind: Kind, *fields: int | str) -> None:
        self.paused = True
        self._send(kind, self.at, *fields)

    def _execute(self, op: int, operand: int) -> int:
        """One instruction. Returns how far away the next is."""
        stack, memory, code, at = self._stack, self.memory, self.bytecode, self.at
        match op:
            case Op.PUSH:
                stack.append(signed(operand, 12))
            case Op.PUSH_NEXT_WORD:
                stack.append(signed(code[at + 1]))
                return 2
            case Op.LOAD:
                stack.append(memory[operand])
            case Op.STORE:
                memory[operand] = stack.pop()
            case Op.LOAD_ELEMENT:
                stack.append(memory[operand + self._pop_index(code[at + 1])])
                return 2
            case Op.STORE_ELEMENT:
                address = operand + self._pop_index(code[at + 1])
                memory[address] = stack.pop()
                return 2
            case Op.UNARY:
                stack.append(signed(UNARY[operand & 0xFF](stack.pop())))
            case Op.BINARY:
                stack.append(self._pop_operation(operand))
            case Op.JUMP:
                return signed(operand, 12)
            case Op.JUMP_UNLESS:
                true = self._pop_operation(operand)
                code[at] = code[at] | WAS_TRUE if true else code[at] & ~WAS_TRUE
                already_acted = operand & WHEN and operand & WAS_TRUE
                return 2 if true and not already_acted else signed(code[at + 1])
            case Op.EMIT:
                self._send(operand, *memory[code[at + 1] :][: code[at + 2]])
                return 3
            case Op.CALL_NATIVE:
                self._call(self.description.functions[operand])
            case Op.CALL:
                stack.append(at + 1)
                return operand - at
            case Op.RETURN:
                return stack.pop() - at
            case _:
                raise ValueError(op)
        return 1

    def _pop_unsigned(self) -> int:
        return self._stack.pop() & 0xFFFF

    def _pop_index(self, size: int) -> int:
        if (index := self._pop_unsigned()) >= size:
            raise _Fault(Kind.OUT_OF_BOUNDS, size, index)
        return index

    def _pop_operation(self, operand: int) -> int:
        second, first = self._stack.pop(), self._stack.pop()
        return signed(BINARY[operand & 0xFF](first, second))

    def _call(self, function: Function) -> None:
        """The stack has each argument's address, and under them the length of the arrays."""
        memory = self.memory
        target, *sources = (self._pop_unsigned() for _ in function.parameters)
        has_arrays = any(size < 0 for size, _ in function.parameters)
        elements = range(self._pop_unsigned() if has_arrays else 0)
        self.work += min(len(elements), len(memory))
        if function.name == "math.dot":
            first, second, shift = sources
            total = sum(memory[first + index] * memory[second + index] for index in elements)
            memory[target] = signed(signed(total, 32) >> memory[shift])
        elif function.name == "math.fill":
            for index in elements:
                memory[target + index] = memory[sources[0]]
        elif function.name == "math.addscalar":
            for index in elements:
                memory[target + index] = signed(memory[sources[0] + index] + memory[sources[1]])
        elif function.name in ELEMENTWISE:
            for index in elements:
                values = (memory[source + index] for source in sources)
                memory[target + index] = signed(ELEMENTWISE[function.name][1](*values))
