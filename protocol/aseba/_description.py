"""What a node says of itself. Addresses differ between firmwares, so all come from here."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import NamedTuple

from ._frames import Frame, Kind


class Function(NamedTuple):
    name: str
    parameters: tuple[tuple[int, str], ...]  # size and name; arrays of size -1 must be alike


@dataclass(frozen=True)
class Description:
    name: str
    protocol_version: int
    bytecode_words: int
    stack_words: int
    memory_words: int
    variables: tuple[tuple[int, str], ...]  # size and name, in the order of their addresses
    events: tuple[str, ...]
    functions: tuple[Function, ...]

    @cached_property
    def addresses(self) -> dict[str, range]:
        found, at = {}, 0
        for size, name in self.variables:
            found[name], at = range(at, at + size), at + size
        return found

    @property
    def first_free_address(self) -> int:
        return sum(size for size, _ in self.variables)

    def require(self, variables: Iterable[tuple[str, int]]) -> None:
        """Raises ValueError unless it has so many words of variables, from each name on."""
        for name, count in variables:
            if not (found := self.addresses.get(name)):
                raise ValueError(f"it lacks {name}")
            if found.start + count > min(self.first_free_address, self.memory_words):
                raise ValueError(f"its {name} lies outside its variables")

    def frames(self, node: int) -> Iterator[Frame]:
        sizes = self.bytecode_words, self.stack_words, self.memory_words
        counts = len(self.variables), len(self.events), len(self.functions)
        yield Frame.of(node, Kind.DESCRIPTION, self.name, self.protocol_version, *sizes, *counts)
        for size, name in self.variables:
            yield Frame.of(node, Kind.VARIABLE_DESCRIPTION, size, name)
        for name in self.events:  # the empty strings are help texts
            yield Frame.of(node, Kind.EVENT_DESCRIPTION, name, "")
        for name, parameters in self.functions:
            fields = (field for parameter in parameters for field in parameter)
            yield Frame.of(node, Kind.FUNCTION_DESCRIPTION, name, "", len(parameters), *fields)


class _Fields(BytesIO):
    """Raises struct.error past the payload's end."""

    def number(self, layout: str = "H") -> int:
        return int(struct.unpack(f"<{layout}", self.read(struct.calcsize(layout)))[0])

    def text(self) -> str:
        length = self.number("B")
        return bytes(struct.unpack(f"{length}s", self.read(length))[0]).decode(errors="replace")

    def function(self) -> Function:
        name, _help, count = self.text(), self.text(), self.number()
        return Function(name, tuple((self.number("h"), self.text()) for _ in range(count)))


def parse_description(frames: Iterable[Frame]) -> Description | None:
    """From one node's frames. None if a part is missing, repeated or malformed."""
    parts: dict[int, list[_Fields]] = {kind: [] for kind in Kind}
    for frame in frames:
        parts.setdefault(frame.kind, []).append(_Fields(frame.payload))
    if len(parts[Kind.DESCRIPTION]) != 1:
        return None
    [head] = parts[Kind.DESCRIPTION]
    try:
        name = head.text()
        version, bytecode, stack, memory, *counts = (head.number() for _ in range(7))
        variables = tuple((part.number(), part.text()) for part in parts[Kind.VARIABLE_DESCRIPTION])
        events = tuple(part.text() for part in parts[Kind.EVENT_DESCRIPTION])
        functions = tuple(part.function() for part in parts[Kind.FUNCTION_DESCRIPTION])
    except struct.error:
        return None
    if counts != [len(variables), len(events), len(functions)]:
        return None
    return Description(name, version, bytecode, stack, memory, variables, events, functions)
