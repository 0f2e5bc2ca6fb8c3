"""The base of every table in a file that users write."""

from typing import Annotated, Any, ClassVar, TypeVar

import msgspec

T = TypeVar("T")

MAX_POPULATION = 100_000


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table. Raise ValueError from `__post_init__` to refuse a combination of values."""


class Choice(Settings, frozen=True, tag_field="name"):
    """One of several tables that can stand in the same place, told apart by `name`."""

    OFFERED: ClassVar[bool] = True  # to users; otherwise only khevo writes it

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)


class OpenChoice:
    """Stands for any `Choice` in its `REGISTRY`, to which other modules may add."""

    __slots__ = ()
    REGISTRY: ClassVar[dict[str, type[Any]]]


def _chosen(kind: type[OpenChoice], table: Any) -> OpenChoice:
    if (name := table["name"]) not in kind.REGISTRY:
        raise ValueError(f"Invalid value {name!r}")  # as msgspec says of a closed choice
    choice: OpenChoice = msgspec.convert(table, kind.REGISTRY[name])
    return choice


def about(description: str, **limits: Any) -> msgspec.Meta:
    """A key's limits, and the comment that `khevo init` gives it."""
    return msgspec.Meta(description=description, **limits)


def from_stored(json: str | bytes, kind: type[T]) -> T:
    """Settings that khevo itself wrote. A key that they lack takes its default."""
    return msgspec.json.decode(json, type=kind, dec_hook=_chosen)


Population = Annotated[int, about("candidates in a generation", ge=2, le=MAX_POPULATION)]
