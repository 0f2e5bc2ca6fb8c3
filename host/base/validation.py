"""From a table as a person typed it to checked settings, or to one message that names the cause."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from .errors import InputError
from .settings import OpenChoice
from .text import suggestion

T = TypeVar("T")
Record = inspect.StructType | inspect.DataclassType

PLAIN_WORDS = {
    "`int`": "a whole number",
    "`float`": "a number",
    "`str`": "text",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
    " | null`": "`",
    "Object missing required field": "this key is missing:",
    "Expected": "expected",
}


class _Fault(Exception):
    def __init__(self, key: str, cause: str, value: object = None) -> None:
        self.key, self.cause, self.value = key, cause, value


def validate(table: Mapping[str, Any], kind: type[T], origin: Callable[[str], str]) -> T:
    """Convert `table`. `origin` says which file or option a dotted key came from."""
    try:
        return _convert(_tidy(table, type_info(kind), ""), kind, "")
    except _Fault as fault:
        where = fault.key if fault.value is None else f"{fault.key} = {_shown(fault.value)}"
        raise InputError(": ".join(filter(None, (origin(fault.key), where, fault.cause)))) from None


def _convert(table: Any, kind: type[T], key: str) -> T:
    try:  # an open choice has been converted already
        return msgspec.convert(table, kind, dec_hook=lambda _, converted: converted)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$")
    cause, where = cause.replace(" | null`", "`"), where.strip(".`")
    for jargon, plain in PLAIN_WORDS.items():
        cause = cause.replace(jargon, plain)
    value = _value_at(table, where)
    raise _Fault(
        f"{key}.{where}".strip("."),
        cause.replace("`", ""),
        None if isinstance(value, dict) else value,
    )


def spelled(name: str) -> str:
    """A name as we spell it: `Three_Layer` is `three-layer`."""
    return re.sub(r"[\s_]+", "-", name.strip().lower())


def key_spelled(key: str) -> str:
    return spelled(key).replace("-", "_")


def with_tidy_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Raises ValueError if two keys differ only in their spelling."""
    spellings: dict[str, str] = {}
    for key in table:
        if (other := spellings.setdefault(key_spelled(key), key)) != key:
            raise ValueError(f"{other} and {key} are the same key; keep one")
    return {tidy: table[key] for tidy, key in spellings.items()}


type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def alternatives(kind: inspect.Type) -> list[inspect.Type]:
    """The types that a key accepts, without their annotations and without None."""
    if isinstance(kind, inspect.Metadata):
        return alternatives(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [option for member in kind.types for option in alternatives(member)]
    if isinstance(kind, inspect.CustomType) and issubclass(kind.cls, OpenChoice):
        return [type_info(choice) for choice in kind.cls.REGISTRY.values()]
    return [] if isinstance(kind, inspect.NoneType) else [kind]


def choices(kind: inspect.Type) -> dict[str, inspect.StructType]:
    """The tables that can stand in one place, by name."""
    structs = [option for option in alternatives(kind) if isinstance(option, inspect.StructType)]
    return {str(struct.tag): struct for struct in structs if struct.tag}


def _tidy(value: Any, kind: inspect.Type, key: str) -> Any:
    """Accept the unambiguous slips, and refuse unknown keys and names with the nearest one."""
    first = alternatives(kind)[0]
    if isinstance(value, Mapping) and isinstance(first, Record):
        table = _tidy_table(value, first, choices(kind), key)
        is_open = isinstance(kind, inspect.CustomType)
        return _convert(table, choices(kind)[table["name"]].cls, key) if is_open else table
    if isinstance(kind, inspect.CustomType):
        raise _Fault(key, "expected a table", value)
    if isinstance(value, Mapping) and isinstance(first, inspect.DictType):
        return {
            name: _tidy(item, first.value_type, f"{key}.{name}") for name, item in value.items()
        }
    if isinstance(value, list | tuple) and isinstance(first, inspect.CollectionType):
        return [_tidy(item, first.item_type, f"{key}[{i}]") for i, item in enumerate(value)]
    if isinstance(value, list | tuple) and isinstance(first, inspect.TupleType):
        if len(value) != len(first.item_types):
            raise _Fault(key, f"expected a list of {len(first.item_types)}, got {_shown(value)}")
        return [_tidy(item, first.item_types[i], f"{key}[{i}]") for i, item in enumerate(value)]
    if isinstance(value, str) and isinstance(first, inspect.LiteralType):
        return _one_of(value, [str(name) for name in first.values], key)
    if isinstance(value, float) and not math.isfinite(value):
        raise _Fault(key, f"expected a finite number, got {value}")
    if isinstance(value, float) and isinstance(first, inspect.IntType) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and abs(value) >= 2**63:
        raise _Fault(key, "that number is too large")
    return value


def _tidy_table(
    table: Mapping[str, Any], record: Record, named: dict[str, inspect.StructType], key: str
) -> dict[str, Any]:
    prefix, tidy = f"{key}." if key else "", {}
    try:
        table = with_tidy_keys(table)
    except ValueError as error:
        raise _Fault(key, str(error)) from None
    if named:
        tidy["name"] = _one_of(
            str(table.get("name", next(iter(named)))),
            list(named),
            f"{prefix}name",
            offered=[
                name for name, choice in named.items() if getattr(choice.cls, "OFFERED", True)
            ],
        )
        record = named[tidy["name"]]
    fields = {field.name: field.type for field in record.fields}
    for name, value in table.items():
        if name in fields:
            tidy[name] = _tidy(value, fields[name], prefix + name)
        elif not (named and name == "name"):
            raise _Fault(prefix + name, _unknown_key(name, record, named))
    return tidy


def _unknown_key(name: str, record: Record, named: dict[str, inspect.StructType]) -> str:
    owners = [tag for tag, other in named.items() if _has(other, name)]
    if owners and isinstance(record, inspect.StructType):
        return f"this is a setting of {' and '.join(owners)}, not of {record.tag}; remove it"
    for field in record.fields:
        if any(_has(option, name) for option in alternatives(field.type)):
            return f"no such key here. It belongs in [{field.name}], as {field.name}.{name}."
    valid = [field.name for field in record.fields] + ["name"] * bool(named)
    return f"no such key. {suggestion(name, valid)}"


def _has(kind: inspect.Type, name: str) -> bool:
    return isinstance(kind, Record) and any(field.name == name for field in kind.fields)


def _one_of(name: str, valid: list[str], key: str, offered: list[str] | None = None) -> str:
    if spelled(name) not in valid:
        raise _Fault(key, f"{_shown(name)} is unknown. {suggestion(name, offered or valid)}")
    return spelled(name)


def _value_at(table: Any, key: str) -> Any:
    for part in re.findall(r"\w+", key):
        table = table.get(part) if isinstance(table, Mapping) else table[int(part)]
    return table


def _shown(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
