"""An experiment's [robot] and [arena] tables, which begin from stock files or from drawings."""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ...sim import Arena, Profile
from ..base.errors import InputError
from ..base.files import Table, read_toml
from ..base.validation import spelled, validate, with_tidy_keys
from ..tasks import Robot
from .catalogue import ARENAS, PROFILES, Catalogue, user_path

WHOLE_PROFILE = {each.name for each in fields(Profile) if each.default is MISSING}
SHAPE_KEYS = {"walls", "drawing"}  # either begins a new arena
UNSCALED_KEYS = "name", "shade", "charges", "start_spread_deg"


def tidy_keys(table: Any, origin: str) -> Table:
    try:
        return with_tidy_keys(table)
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None


def _stock(
    catalogue: Catalogue, reference: object, folder: Path, origin: str
) -> tuple[Table, Path]:
    path = catalogue.find(reference, folder, origin)
    return tidy_keys(read_toml(path), str(path)), path


@dataclass(frozen=True)
class RobotDraft:
    """A profile's keys, and those that were set over them, with where each was set."""

    stock: Table = field(default_factory=dict)
    changes: Table = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)

    def merged(self, new: Table, folder: Path, origin: str) -> "RobotDraft":
        """A new profile replaces what it gives itself, unless that was set in the same place."""
        stock, changes = self.stock, self.changes
        if new.keys() >= WHOLE_PROFILE and "profile" in new:  # as a controller file has it
            stock, changes = {}, {}
        elif "profile" in new or not stock:
            stock, path = _stock(
                PROFILES, new.get("profile", "paper"), folder, f"{origin}: robot.profile"
            )
            if path.parent != PROFILES.folder:  # so that a fault is reported against that file
                validate(stock, Robot, lambda _: str(path))
            elif "profile" in new:  # however it was spelled
                new = new | {"profile": path.stem}
            changes = {
                k: v for k, v in changes.items() if k not in stock or self.origins[k] == origin
            }
            stock = {"profile": "paper"} | stock
        return RobotDraft(stock or new, changes | new, self.origins | dict.fromkeys(new, origin))

    @property
    def table(self) -> Table:
        return self.stock | self.changes


@dataclass(frozen=True)
class ArenaDraft:
    """A built-in arena's keys, which grow with the robot, and the user's, which do not."""

    stock: Table = field(default_factory=dict)
    changes: Table = field(default_factory=dict)

    def merged(self, new: Table, folder: Path, origin: str) -> "ArenaDraft":
        """Walls begin a new arena, and so does a name. Other keys change the inherited one."""
        if isinstance(drawing := new.get("drawing"), str):
            new = new | {"drawing": user_path(drawing, folder)}
        if SHAPE_KEYS & new.keys() and spelled(str(new.get("name", ""))) not in ARENAS.names():
            return ArenaDraft({}, new)
        if "name" not in new and (self.stock or self.changes):
            return replace(self, changes=self.changes | new)
        table, path = _stock(ARENAS, new.get("name", "corridor"), folder, f"{origin}: arena.name")
        if path.parent == ARENAS.folder:
            return ArenaDraft({"name": "corridor"} | table, new)
        if isinstance(table.get("arena"), dict):  # an experiment file serves as well
            table = tidy_keys(table["arena"], str(path))
        if not (table.keys() & SHAPE_KEYS or "name" in table):
            table = {"walls": []} | table
        elif "name" in table and spelled(str(table["name"])) not in ARENAS.names():
            table = {"walls": []} | table  # that name is only a label, not a further file
        inner = ArenaDraft().merged(table, path.parent, str(path))
        if "drawing" not in table:  # so that a fault is reported against that file
            validate(inner.stock | inner.changes, Arena, lambda _: str(path))
        return replace(inner, changes=inner.changes | new)

    def table(self, robot: Profile, origin: Callable[[str], str]) -> Table:
        table: Table = _scaled("", self.stock, robot.arena_scale) | self.changes
        drawing, width_mm = table.pop("drawing", None), table.pop("width_mm", None)
        if drawing is None and width_mm is None:
            return table
        is_width = width_mm is None or (type(width_mm) in (int, float) and width_mm > 0)
        if not (isinstance(drawing, Path) and is_width):
            raise InputError(
                f"{origin('arena')}: arena.drawing names a file, and arena.width_mm, a number "
                "above 0, goes only with it"
            )
        from ..tasks.drawings import read_drawing

        rest = validate(table, Arena, lambda key: origin(f"arena.{key}"))
        starts = [start[:2] for start in rest.starts]
        reach_mm = max(robot.reach_mm, robot.speed_limit * robot.step_mm(120))
        drawn = read_drawing(
            drawing, width_mm, radius_mm=robot.radius_mm, reach_mm=reach_mm, starts=starts
        )
        shapes = {
            "walls": [*drawn.walls, *rest.walls],
            "cylinders": [*drawn.cylinders, *rest.cylinders],
        }
        return {"name": drawing.stem + drawing.suffix} | table | shapes


def _scaled(key: str, value: Any, factor: float) -> Any:
    if factor == 1 or key in UNSCALED_KEYS:
        return value
    if isinstance(value, dict):
        return {name: _scaled(name, item, factor) for name, item in value.items()}
    if key == "start":  # its last number is a heading
        return [*_scaled("", value[:2], factor), value[2]]
    if isinstance(value, list):
        return [_scaled("start" if key == "more_starts" else "", item, factor) for item in value]
    return value * factor
