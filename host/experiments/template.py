"""An experiment written out as a commented file to start from."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import msgspec
from msgspec import inspect

from ...sim import Arena
from ..base.files import read_toml
from ..base.settings import Choice, Settings
from ..base.validation import alternatives, choices, type_info, validate
from ..tasks import Robot
from .catalogue import ARENAS, PROFILES
from .schema import Experiment

COMMENT_COLUMN = 28
ARENA_COMMENTS = {
    "start": "x and y in mm, and the heading in degrees",
    "walls": "each a line through points",
    "cylinders": "each x, y and radius",
    "lights": "each x, y and the distance at which it halves a reading",
    "more_starts": "trials take turns among all the starts",
    "start_region": "x and y of two corners; trials start anywhere free between them",
    "goal": "x, y and radius",
    "trap": "x, y and radius; it ends a trial",
    "zones": "each a disc or a box, with a shade from 0 to 1, that perhaps charges",
    "lines": "on the floor: each its points and width_mm",
    "drawn": "for each trial: a region, and the size of a cylinder, light or goal in it",
    "variants": "trials take turns: each a name, start, goal, trap, lights or cylinders",
    "lap_centre": "laps are counted around this point",
}


def toml_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, Settings):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        pairs = (f"{key} = {toml_value(item)}" for key, item in value.items() if item is not None)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, str):  # TOML has no surrogate pairs, so escape by code point
        return '"{}"'.format(
            "".join(c if " " <= c <= "~" and c not in '"\\' else f"\\U{ord(c):08X}" for c in value)
        )
    return json.dumps(value)


def template(experiment: Experiment) -> str:
    """A file that gives this experiment, but draws a new seed. Unset keys are commented out."""
    lines = ["# A khevo experiment. Run it with: khevo evolve FILE"]
    lines += [toml_line("description", experiment.description), "# seed = 1"]
    source = experiment.start_from.source if experiment.start_from else None
    lines += [toml_line("start_from", source, "a run or controller file to begin from")]
    lines += _keys(experiment, ["rotate", "retest_trials", "robot_retest_trials"])
    for section in ("task", "controller", "algorithm", "stop"):
        lines += ["", f"[{section}]", *_section(experiment, section)]
    if experiment.robot:
        lines += ["", "[robot]", *_robot(experiment.robot)]
    for number, arena in enumerate(experiment.arenas):
        lines += ["", "[[more_arenas]]" if number else "[arena]", *_arena(arena)]
    if rivals := experiment.rivals:
        keys = ["robots", "top_speed", "inputs", "start", "start_region", "weights"]
        lines += ["", "[rivals]", *_keys(rivals, keys + (["swapped"] if rivals.swapped else []))]
        lines += ["", "[rivals.controller]", *_section(rivals, "controller")]
        lines += ["", "[rivals.robot]", *_robot(rivals.robot)]
    return "\n".join(lines) + "\n"


def _section(parent: Settings, key: str) -> Iterator[str]:
    table = getattr(parent, key)
    if isinstance(table, Choice):
        named = choices(_field(parent, key)).items()
        names = [name for name, choice in named if getattr(choice.cls, "OFFERED", True)]
        yield toml_line("name", table.name, ", ".join(names))
    yield from _keys(table, list(table.__struct_fields__))


def _field(table: Settings, key: str) -> inspect.Type:
    info = type_info(type(table))
    assert isinstance(info, inspect.StructType)
    return next(field.type for field in info.fields if field.name == key)


def _keys(table: Settings, keys: list[str]) -> Iterator[str]:
    for key in keys:
        kind = _field(table, key)
        annotated = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
        comment = (getattr(annotated, "extra_json_schema", None) or {}).get("description", "")
        if isinstance(option := alternatives(kind)[0], inspect.LiteralType):
            comment = f"{', '.join(map(str, option.values))}: {comment}"
        yield toml_line(key, getattr(table, key), comment)


def toml_line(key: str, value: object, comment: str = "") -> str:
    setting = f"# {key} =" if value is None else f"{key} = {toml_value(value)}"
    return f"{setting:<{COMMENT_COLUMN - 1}} # {comment}" if comment else setting


def _robot(robot: Robot) -> Iterator[str]:
    stock = robot.profile if robot.profile in PROFILES.names() else "paper"
    yield toml_line(
        "profile", stock, f"{', '.join(PROFILES.names())}, or a file from `khevo calibrate`"
    )
    yield toml_line("spread", robot.spread, "offline, each trial's robot differs by this much")
    usual = _stock(Robot, PROFILES.folder / f"{stock}.toml")
    for key, value in asdict(robot).items():
        if key not in ("profile", "spread") and value != usual[key]:
            yield toml_line(key, value)


def _arena(arena: Arena) -> Iterator[str]:
    """A built-in arena's own keys are commented out, ready to be changed."""
    yield toml_line("name", arena.name, ", ".join(ARENAS.names()))
    usual = (
        _stock(Arena, ARENAS.folder / f"{arena.name}.toml") if arena.name in ARENAS.names() else {}
    )
    for key, value in asdict(arena).items():
        if key != "name":
            line = toml_line(key, value, ARENA_COMMENTS.get(key, ""))
            yield f"# {line}" if value is not None and usual.get(key) == value else line


def _stock(kind: type[Any], path: Any) -> dict[str, Any]:
    return asdict(validate(read_toml(path), kind, lambda _: str(path)))
