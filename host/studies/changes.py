"""A study's changes to its experiments: `set`, `--set` and `vary`. None may be lost in silence."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..base.errors import InputError
from ..base.files import Table
from ..base.settings import Choice
from ..base.validation import key_spelled
from ..experiments import Experiment, Overlay, dotted_overlay

# Each of these loads a whole table afresh, so the study's other keys must come after it.
WHOLE_TABLE_KEYS = "robot.profile", "arena.name", "arena.walls", "arena.drawing"


class Change(NamedTuple):
    key: str  # such as "task.steps"
    value: Any
    origin: str
    folder: Path

    @property
    def section(self) -> str:
        return self.key.partition(".")[0]

    def overlaps(self, key: str) -> bool:
        """Whether one would overwrite the other. A stop rule replaces any other."""
        shorter, longer = sorted((f"{self.key}.", f"{key}."), key=len)
        return longer.startswith(shorter) or self.section == key.partition(".")[0] == "stop"

    def fits(self, experiment: Experiment) -> bool:
        """False for a key that the experiment's own task, controller or algorithm lacks."""
        table, name = getattr(experiment, self.section, None), self.key.partition(".")[2]
        return not isinstance(table, Choice) or name in ("", "name", *table.__struct_fields__)


Layer = list[Change]  # changes that were written together


def layer_of(overlay: Overlay) -> Layer:
    layer: Layer = []
    for section, value in overlay.table.items():
        items = value.items() if isinstance(value, Mapping) and value else [("", value)]
        for name, item in items:
            key = ".".join(key_spelled(part) for part in (section, name) if part)
            if any(change.key == key for change in layer):
                raise InputError(f"{overlay.origin}: {key} is given twice; keep one")
            layer.append(Change(key, item, overlay.origin, overlay.folder))
    return layer


def overlays_of(layers: Sequence[Layer]) -> list[Overlay]:
    """Later layers win, but naming a profile or an arena keeps the earlier ones' adjustments."""
    overlays: list[Overlay] = []
    adjustments: dict[str, Change] = {}
    for layer in filter(None, layers):
        overlays.append(_overlay(layer))
        renewed = {change.section for change in layer if change.key in WHOLE_TABLE_KEYS}
        for change in layer:
            adjustments.pop(change.key, None)
        overlays += [_overlay([c]) for c in adjustments.values() if c.section in renewed]
        adjustments |= {change.key: change for change in layer if change.section not in renewed}
    return overlays


def _overlay(layer: Layer) -> Overlay:
    table = {change.key: change.value for change in layer}
    return dotted_overlay(table, layer[0].origin, layer[0].folder)


def refuse_overlaps(changes: Iterable[Change], keys: Iterable[str], why: str) -> None:
    keys = list(keys)
    for change in changes:
        if any(map(change.overlaps, keys)):
            raise InputError(f"{change.origin}: {change.key} {why}")


def axes_of(vary: Table, origin: str, prefix: str = "") -> dict[str, list[Any]]:
    """Each varied key, with its values."""
    axes: dict[str, list[Any]] = {}
    for name, values in vary.items():
        key = prefix + key_spelled(name)
        if isinstance(values, Mapping) and not prefix:
            axes |= axes_of(dict(values), origin, f"{key}.")
        elif isinstance(values, list | tuple) and values:
            axes[key] = list(values)
        else:
            raise InputError(f"{origin}: vary.{key}: expected a list of one or more values")
    return axes
