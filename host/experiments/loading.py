"""Merge an experiment's overlays: its bases, the file itself, then each override."""

import secrets
import tomllib
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from ..base.errors import InputError
from ..base.files import Table, read_toml
from ..base.settings import Settings
from ..base.validation import choices, spelled, type_info, validate
from ..controllers.controller import describe
from ..tasks import Robot, Task
from .catalogue import EXPERIMENTS, user_path
from .objections import refuse_objections
from .schema import Ancestor, Experiment
from .tables import ArenaDraft, RobotDraft, tidy_keys
from .teams import swapped

MAX_EXTENDS = 16
SHAPING_KEYS = "reward", "guard_mm", "stall_steps", "stall_fitness", "end_on_contact"
EXPERIMENT_KEYS = {"extends", *Experiment.__struct_fields__} - {"name"}
PACED_KEYS = "first_steps", "added_steps"
DRAWN_SEEDS = 1_000_000  # short enough to read out


@dataclass(frozen=True)
class Overlay:
    table: Mapping[str, Any]
    origin: str  # for messages
    folder: Path = Path()  # what its paths are relative to


class RivalChanges(list[Overlay]):
    """To one of the first team's tables, which is known only once all overlays are in."""


AncestorReader = Callable[[Path], Ancestor]  # for `start_from`, which names a run or a controller


def amend(
    experiment: Experiment, overrides: Iterable[Overlay], read_ancestor: AncestorReader
) -> Experiment:
    """A resolved experiment, with changes. Only what they bring in is objected to."""
    draft = _Draft("the run", read_ancestor)
    draft.table = table = msgspec.to_builtins(experiment)
    if robot := experiment.robot:
        kept = {"spread": robot.spread}  # which is the experiment's, and no profile's
        table["robot"] = RobotDraft(table["robot"], kept, {"spread": "the run"})
        table["arena"] = ArenaDraft({}, table["arena"])
        if experiment.rivals:
            for key in ("robot", "controller"):
                table["rivals"][key] = RivalChanges([Overlay(table["rivals"][key], "the run")])
        for key, usual in experiment.task.defaults_for(robot).items():
            if table["task"][key] == usual:  # so that it follows another robot
                del table["task"][key]
    return draft.checked(draft.finish(overrides), excused={*experiment.objections()})


def resolve(
    overlays: list[Overlay], read_ancestor: AncestorReader, *, stored: bool = False
) -> Experiment:
    """With `stored`, khevo itself wrote these settings, and they stand as they are."""
    origin = next(overlay.origin for overlay in reversed(overlays) if "name" in overlay.table)
    draft = _Draft(origin, read_ancestor)
    draft.table["seed"] = secrets.randbelow(DRAWN_SEEDS)
    experiment = draft.finish(overlays)
    return experiment if stored else draft.checked(experiment)


def file_overlays(reference: object, folder: Path = Path(), origin: str = "") -> list[Overlay]:
    """A file and those that it extends, the base first."""
    overlays: list[Overlay] = []
    seen: list[Path] = []
    while reference is not None:
        path = EXPERIMENTS.find(reference, folder, origin)
        table = tidy_keys(read_toml(path), str(path))
        if table.keys() & {"start", "walls", "drawing"} and not table.keys() & EXPERIMENT_KEYS:
            table = {"arena": {"name": f"./{path.name}"}}  # it is an arena's own file
        if path.resolve() in seen:
            raise InputError(f"{origin}: {path} extends itself, directly or through others")
        if len(seen) > MAX_EXTENDS:
            raise InputError(f"{origin}: files may extend one another at most {MAX_EXTENDS} deep")
        seen.append(path.resolve())
        label = path.stem if path.parent == EXPERIMENTS.folder else str(path)
        reference, folder, origin = table.pop("extends", None), path.parent, f"{label}: extends"
        overlays.insert(0, Overlay({"name": path.stem, "description": ""} | table, label, folder))
    return overlays


def assignment_overlay(assignment: str) -> Overlay:
    """`--set KEY=VALUE`. The value is TOML, and bare words are text."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals and text):
        raise InputError(f"--set {assignment}: expected KEY=VALUE, such as task.steps=120")
    try:
        [value] = tomllib.loads(f"value = {text}").values()
    except (ValueError, RecursionError):
        value = {"true": True, "false": False}.get(text.lower(), text)
    return dotted_overlay({key: value}, "--set")


def dotted_overlay(changes: Mapping[str, Any], origin: str, folder: Path = Path()) -> Overlay:
    """Changes given as {"task.steps": 120}, as {"task": {"steps": 120}}, or both ways."""
    table: Table = {}
    for key, value in changes.items():
        section, dot, rest = key.partition(".")
        for part in reversed(rest.split(".") if dot else ()):
            value = {part: value}
        if isinstance(value, Mapping) and isinstance(table.get(section), Mapping):
            value = {**table[section], **value}
        table[section] = value
    return Overlay(table, origin, folder)


def _joined(overlays: Iterable[Overlay]) -> list[Overlay]:
    """Several `--set` options count as one table, so that their order loses no key."""

    def union(old: Mapping[str, Any], new: Mapping[str, Any]) -> Table:
        both = (
            key
            for key in new
            if isinstance(old.get(key), Mapping) and isinstance(new[key], Mapping)
        )
        return {**old, **new} | {key: union(old[key], new[key]) for key in both}

    joined: list[Overlay] = []
    for overlay in overlays:
        if joined and (joined[-1].origin, overlay.origin) == ("--set", "--set"):
            overlay = replace(overlay, table=union(joined.pop().table, overlay.table))
        joined.append(overlay)
    return joined


class _RobotOnly(Settings, frozen=True):
    robot: Robot


class _Draft:
    def __init__(self, origin: str, read_ancestor: AncestorReader) -> None:
        self._read_ancestor = read_ancestor
        self.table: Table = {}
        self._network_table: Any = {}  # [controller], before any policy took its place
        self._opponent: Ancestor | None = None  # if rivals.weights named a file
        self.origins = {"": origin}
        schema = type_info(Experiment)
        assert isinstance(schema, inspect.StructType)
        self.choices = {field.name: choices(field.type) for field in schema.fields}

    def finish(self, overlays: Iterable[Overlay]) -> Experiment:
        for overlay in _joined(overlays):
            for key, value in tidy_keys(overlay.table, overlay.origin).items():
                self.origins[key] = overlay.origin
                if isinstance(value, Mapping):
                    value = tidy_keys(value, overlay.origin)
                    for name in value:  # the latest goes last
                        self.origins.pop(f"{key}.{name}", None)
                        self.origins[f"{key}.{name}"] = overlay.origin
                self.table[key] = merged = self._merged(key, value, overlay)
                is_policy = isinstance(merged, dict) and merged.get("name") == "policy"
                if key == "controller" and not is_policy:
                    self._network_table = merged
        task, kinds = self.table.get("task", {}), Task.REGISTRY
        name = task.get("name", next(iter(kinds))) if isinstance(task, dict) else ""
        kind = kinds.get(spelled(str(name)), Task)
        for key in ("arena", "robot") if kind.TAKES_ARENA else ():
            self.table[key] = self.table.get(key) or self._merged(key, {}, Overlay({}, ""))
        experiment = validate(self._settled(kind), Experiment, self._origin)
        theirs = swapped(experiment).network if experiment.rivals and self._opponent else None
        if theirs and self._opponent and self._opponent.network != theirs:
            raise InputError(
                f"{self._origin('rivals.weights')}: rivals.weights: {self._opponent.source} holds "
                f"a {describe(self._opponent.network)}, and the rivals have a {describe(theirs)}"
            )
        return experiment

    def _settled(self, kind: type[Task]) -> Table:
        """The arenas, and some of the task, follow the robot, which is only now known."""
        table = dict(self.table)
        if not isinstance(draft := table.get("robot"), RobotDraft):
            if isinstance(table.get("arena"), ArenaDraft):  # which the schema will refuse
                table["arena"] = {"start": [0, 0, 0]}
            return table
        table["robot"] = draft.table
        robot = validate({"robot": draft.table}, _RobotOnly, self._origin).robot

        def settled(arena: Any) -> Any:
            return arena.table(robot, self._origin) if isinstance(arena, ArenaDraft) else arena

        table["arena"] = settled(table.get("arena"))
        if isinstance(table.get("more_arenas"), list):
            table["more_arenas"] = [settled(arena) for arena in table["more_arenas"]]
        if isinstance(table.get("rivals"), dict):
            table["rivals"] = self._rivals(draft)
        if kind.TAKES_ARENA:
            table["task"] = self._paced(table.get("task", {}), robot.trial_scale)
            table["task"] = kind.defaults_for(robot) | table.get("task", {})
        return table

    def _rivals(self, robot: RobotDraft) -> Table:
        """They are like the first team in all that their own tables do not change."""
        rivals, task = dict(self.table["rivals"]), self.table.get("task", {})
        if isinstance(changes := rivals.get("robot", RivalChanges()), RivalChanges):
            tables = [tidy_keys(each.table, each.origin) for each in changes]
            is_alike = all("profile" not in each for each in tables)
            robot = robot if is_alike else RobotDraft()
            for each, keys in zip(changes, tables, strict=True):
                robot = robot.merged(keys, each.folder, each.origin)
            rivals["robot"] = robot.table
            if not is_alike:  # the task's top speed is in another robot's unit
                usual = robot.table.get("usual_top_speed", Robot.usual_top_speed)
                rivals.setdefault("top_speed", usual)
            elif isinstance(task, dict) and "inputs" in task:
                rivals.setdefault("inputs", task["inputs"])
        controller = self._network_table
        if isinstance(changes := rivals.get("controller", RivalChanges()), RivalChanges):
            for each in changes if isinstance(controller, dict) else ():
                keys = tidy_keys(each.table, each.origin)
                controller = self._kept("controller", controller, keys) | keys
            rivals["controller"] = controller
        return rivals

    def _merged_rivals(self, old: Table, new: Table, overlay: Overlay) -> Table:
        new = dict(new)
        for key in ("robot", "controller"):
            if isinstance(new.get(key), Mapping):
                earlier = old[key] if isinstance(old.get(key), RivalChanges) else ()
                new[key] = RivalChanges([*earlier, replace(overlay, table=new[key])])
        if "weights" in new:
            self._opponent = None
        if isinstance(file := new.get("weights"), str):
            if not file.lower().endswith(".json"):
                raise InputError(
                    f"{overlay.origin}: rivals.weights takes numbers, or a controller's .json "
                    "file, which `khevo export` writes for either team of a run"
                )
            self._opponent = self._read_ancestor(user_path(file, overlay.folder))
            new["weights"] = self._opponent.weights
        return old | new

    def _paced(self, task: Table, factor: float) -> Table:
        """A slower robot needs longer for a built-in experiment's trials."""
        return task | {
            key: type(task[key])(task[key] * factor)
            for key in PACED_KEYS
            if key in task and self.origins.get(f"task.{key}") in EXPERIMENTS.names()
        }

    def checked(self, experiment: Experiment, excused: Container[str] = ()) -> Experiment:
        refuse_objections(experiment, self.origins, self._origin, excused)
        return experiment

    def _origin(self, key: str) -> str:
        parts = key.split("[")[0].split(".")
        return self.origins.get(".".join(parts[:2])) or self.origins.get(parts[0], self.origins[""])

    def _merged(self, key: str, value: Any, overlay: Overlay) -> Any:
        old = self.table.get(key)
        if key == "start_from" and isinstance(value, str):
            return msgspec.to_builtins(self._read_ancestor(user_path(value, overlay.folder)))
        if key == "more_arenas" and isinstance(value, list):
            return [
                ArenaDraft().merged(tidy_keys(item, overlay.origin), overlay.folder, overlay.origin)
                if isinstance(item, dict)
                else item
                for item in value
            ]
        if not isinstance(value, dict) or key == "stop":
            return value
        if key == "rivals":
            return self._merged_rivals(old if isinstance(old, dict) else {}, value, overlay)
        if key in ("arena", "robot"):
            begun = old if isinstance(old, ArenaDraft | RobotDraft) else None
            draft = begun or (ArenaDraft() if key == "arena" else RobotDraft())
            return draft.merged(value, overlay.folder, overlay.origin)
        old = old if isinstance(old, dict) else None
        if key == "task" and old and value.get("fitness"):
            old = {name: kept for name, kept in old.items() if not self._shapes_the_score(name)}
        if key == "task" and isinstance(fitness := value.get("fitness"), str) and ":" in fitness:
            file, _, function = fitness.rpartition(":")
            value = value | {"fitness": f"{user_path(file, overlay.folder).absolute()}:{function}"}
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
            self.table.update(
                {part: None for part in ("robot", "arena", "rivals") if self._inherited(part)}
            )
            self.table.update({"more_arenas": ()} if self._inherited("more_arenas") else {})
        lost = {field.name for field in before.fields} - {field.name for field in after.fields}
        return {name: value for name, value in old.items() if name not in lost}

    def _shapes_the_score(self, name: str) -> bool:
        """A built-in experiment's ways with its own score must not carry over to a user's."""
        return name in SHAPING_KEYS and self._origin(f"task.{name}") in EXPERIMENTS.names()

    def _inherited(self, key: str) -> bool:
        return self.origins.get(key) != self.origins["task"]
