"""Aseba's instruction set. An instruction has its operation in the top 4 bits of a word.

A program opens with a table: the table's length, then each event and its handler's address.
"""

from enum import IntEnum

INIT_EVENT = 0xFFFF
OPERAND_LIMIT = 0x1000  # a larger one would change the operation


class Op(IntEnum):
    """The low 12 bits are the operand."""

    STOP = 0x0000
    PUSH = 0x1000
    PUSH_NEXT_WORD = 0x2000
    LOAD = 0x3000
    STORE = 0x4000
    LOAD_ELEMENT = 0x5000  # the next word is the array's size
    STORE_ELEMENT = 0x6000
    UNARY = 0x7000
    BINARY = 0x8000
    JUMP = 0x9000
    JUMP_UNLESS = 0xA000  # the next word is how far, from this one
    EMIT = 0xB000  # the next two words are the address and the count of its values
    CALL_NATIVE = 0xC000
    CALL = 0xD000
    RETURN = 0xE000


class Operator(IntEnum):
    """The operand of BINARY and of JUMP_UNLESS."""

    SHIFT_LEFT = 0
    SHIFT_RIGHT = 1
    ADD = 2
    SUBTRACT = 3
    MULTIPLY = 4
    DIVIDE = 5
    REMAINDER = 6
    BIT_OR = 7
    BIT_XOR = 8
    BIT_AND = 9
    EQUAL = 10
    UNEQUAL = 11
    GREATER = 12
    AT_LEAST = 13
    LESS = 14
    AT_MOST = 15
    OR = 16
    AND = 17


def local_event(index: int) -> int:
    """The number of a node's own event, from its place in the description."""
    return INIT_EVENT - 1 - index
