"""Merge an experiment's layers: its bases, the file itself, then each override."""

import secrets
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from ...sim import Arena
from ..base.errors import InputError
from ..base.files import Table, read_toml
from ..base.validation import choices, spelled, type_info, validate, with_tidy_keys
from .catalogue import ARENAS, EXPERIMENTS, PROFILES, Catalogue, user_path
from .schema import Experiment, Robot

MAX_EXTENDS = 16
DRAWN_SEEDS = 1_000_000  # short enough to read out


@dataclass(frozen=True)
class Layer:
    table: Mapping[str, Any]
    origin: str  # for messages
    folder: Path = Path()  # what its paths are relative to


def load_experiment(reference: str, overrides: Iterable[Layer] = ()) -> Experiment:
    """A built-in name or a TOML file, with changes."""
    return resolve([*file_layers(reference), *overrides])


def amend(experiment: Experiment, overrides: Iterable[Layer]) -> Experiment:
    """A resolved experiment, with changes."""
    draft = _Draft("the run")
    draft.table = msgspec.to_builtins(experiment)
    return draft.finish(overrides)


def resolve(layers: list[Layer]) -> Experiment:
    draft = _Draft(next(layer.origin for layer in reversed(layers) if "name" in layer.table))
    draft.table["seed"] = secrets.randbelow(DRAWN_SEEDS)
    return draft.finish(layers)


def file_layers(reference: object, folder: Path = Path(), origin: str = "") -> list[Layer]:
    """A file and those that it extends, the base first."""
    layers: list[Layer] = []
    seen: list[Path] = []
    while reference is not None:
        path = EXPERIMENTS.find(reference, folder, origin)
        table = _tidy_keys(read_toml(path), str(path))
        if path.resolve() in seen:
            raise InputError(f"{origin}: {path} extends itself, directly or through others")
        if len(seen) > MAX_EXTENDS:
            raise InputError(f"{origin}: files may extend one another at most {MAX_EXTENDS} deep")
        seen.append(path.resolve())
        label = path.stem if path.parent == EXPERIMENTS.folder else str(path)
        reference, folder, origin = table.pop("extends", None), path.parent, f"{label}: extends"
        layers.insert(0, Layer({"name": path.stem, "description": ""} | table, label, folder))
    return layers


def assignment_layer(assignment: str) -> Layer:
    """`--set KEY=VALUE`. The value is TOML, and bare words are text."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals and text):
        raise InputError(f"--set {assignment}: expected KEY=VALUE, such as task.steps=120")
    try:
        [value] = tomllib.loads(f"value = {text}").values()
    except (ValueError, RecursionError):
        value = {"true": True, "false": False}.get(text.lower(), text)
    return dotted_layer({key: value}, "--set")


def dotted_layer(changes: Mapping[str, Any], origin: str, folder: Path = Path()) -> Layer:
    """Changes given as {"task.steps": 120}, as {"task": {"steps": 120}}, or both ways."""
    table: Table = {}
    for key, value in changes.items():
        section, dot, rest = key.partition(".")
        value = {rest: value} if dot else value
        if isinstance(value, Mapping) and isinstance(table.get(section), Mapping):
            value = {**table[section], **value}
        table[section] = value
    return Layer(table, origin, folder)


def _tidy_keys(table: Mapping[str, Any], origin: str) -> Table:
    try:
        return with_tidy_keys(table)
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None


class _Draft:
    def __init__(self, origin: str) -> None:
        self.table: Table = {}
        self.origins = {"": origin}
        schema = type_info(Experiment)
        assert isinstance(schema, inspect.StructType)
        self.choices = {field.name: choices(field.type) for field in schema.fields}

    def finish(self, layers: Iterable[Layer]) -> Experiment:
        for layer in layers:
            for key, value in _tidy_keys(layer.table, layer.origin).items():
                self.origins[key] = layer.origin
                if isinstance(value, Mapping):
                    value = _tidy_keys(value, layer.origin)
                    self.origins |= {f"{key}.{name}": layer.origin for name in value}
                self.table[key] = self._merged(key, value, layer)
        task = self.table.get("task", {})
        if isinstance(task, dict) and spelled(str(task.get("name", "khepera"))) == "khepera":
            for key in ("arena", "robot"):
                self.table[key] = self.table.get(key) or self._merged(key, {}, Layer({}, ""))
        return validate(self.table, Experiment, self._origin)

    def _origin(self, key: str) -> str:
        parts = key.split("[")[0].split(".")
        return self.origins.get(".".join(parts[:2])) or self.origins.get(parts[0], self.origins[""])

    def _merged(self, key: str, value: Any, layer: Layer) -> Any:
        old = self.table.get(key)
        if key == "start_from" and isinstance(value, str):
            return _ancestor(user_path(value, layer.folder))
        if key == "more_arenas" and isinstance(value, list):
            return [
                _arena(None, _tidy_keys(item, layer.origin), layer)
                if isinstance(item, dict)
                else item
                for item in value
            ]
        if not isinstance(value, dict) or key == "stop":
            return value
        old = old if isinstance(old, dict) else None
        if key == "arena":
            return _arena(old, value, layer)
        if key == "robot":
            if "profile" in value or old is None:
                old = _stock(PROFILES, value.get("profile", "paper"), layer, "robot.profile")
                old = {"profile": "paper"} | old
            return old | value
        if key == "task" and isinstance(fitness := value.get("fitness"), str) and ":" in fitness:
            file, _, function = fitness.rpartition(":")
            value = value | {"fitness": f"{user_path(file, layer.folder).absolute()}:{function}"}
        return self._kept(key, old or {}, value) | value

    def _kept(self, key: str, old: Table, new: Table) -> Table:
        """A new name drops the inherited keys that only the old choice had."""
        named = self.choices.get(key)
        if not named or "name" not in new:
            return old
        before, after = (
            named.get(spelled(str(table.get("name", next(iter(named)))))) for table in (old, new)
        )
        if before is None or after is None or before is after:
            return old
        if key == "task":  # the robot and arena were the old task's
            self.table.update({part: None for part in ("robot", "arena") if self._inherited(part)})
            self.table.update({"more_arenas": ()} if self._inherited("more_arenas") else {})
        lost = {field.name for field in before.fields} - {field.name for field in after.fields}
        return {name: value for name, value in old.items() if name not in lost}

    def _inherited(self, key: str) -> bool:
        return self.origins.get(key) != self.origins["task"]


def _arena(old: Table | None, new: Table, layer: Layer) -> Table:
    """Walls begin a new arena, and so does a name. Other keys change the inherited one."""
    if "walls" in new and spelled(str(new.get("name", ""))) not in ARENAS.names():
        return new
    if "name" in new or old is None:
        old = {"name": "corridor"} | _stock(
            ARENAS, new.get("name", "corridor"), layer, "arena.name"
        )
    return old | new


def _stock(catalogue: Catalogue, reference: object, layer: Layer, key: str) -> Table:
    path = catalogue.find(reference, layer.folder, f"{layer.origin}: {key}")
    table = _tidy_keys(read_toml(path), str(path))
    if path.parent != catalogue.folder:  # so that a fault is reported against that file
        validate(table, Robot if catalogue is PROFILES else Arena, lambda _: str(path))
    return table


def _ancestor(path: Path) -> Table:
    from ..runs.champions import open_champion  # which reads experiments in turn

    table: Table = msgspec.to_builtins(open_champion(path).as_ancestor(path.name))
    return table
