"""The digest of a function that has no file of its own, such as one from a notebook's cell."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType

from .user_modules import is_library

CONSTANTS = bool, int, float, complex, str, bytes, type(None)


def function_digest(function: object) -> str:
    """Of its bytecode, with the constants and the user's other functions that it names.

    Lists, arrays and other objects that it may itself change are left out.
    """
    digest = hashlib.sha256(ascii(list(_parts(function, set()))).encode()).hexdigest()
    return f"{sys.implementation.cache_tag} {digest}"


def _parts(value: object, seen: set[object]) -> Iterator[object]:
    if isinstance(value, CONSTANTS):
        yield value
    elif isinstance(value, tuple):
        yield [list(_parts(item, seen)) for item in value]
    elif isinstance(value, frozenset):
        yield sorted(ascii(list(_parts(item, seen))) for item in value)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, list(_parts(value.co_consts, seen))
    elif isinstance(value, partial):
        yield from _parts((value.func, value.args, tuple(value.keywords.items())), seen)
    elif isinstance(value, MethodType):
        yield from _parts(value.__func__, seen)
    elif isinstance(value, FunctionType):
        if is_library(str(value.__module__).partition(".")[0]):
            yield from _parts((value.__name__, getattr(value, "__wrapped__", None)), seen)
        elif value not in seen:
            seen.add(value)
            defaults = value.__defaults__, tuple((value.__kwdefaults__ or {}).items())
            yield from _parts((value.__code__, defaults, tuple(_named_by(value))), seen)
    elif callable(value) and isinstance(call := type(value).__call__, FunctionType):
        yield from _parts(call, seen)


def _named_by(function: FunctionType) -> Iterator[object]:
    """The outer variables that it reads and never sets."""
    outer = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            outer[name] = cell.cell_contents
    steps = list(_instructions(function.__code__))
    read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")}
    written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    return (outer.get(name) for name in sorted(read - written))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
