"""A study file as people write it, and the conditions that it stands for."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict, replace

from ..base.errors import InputError
from ..base.files import Table, read_toml
from ..base.settings import Settings, about
from ..base.validation import key_spelled, validate
from ..experiments import Experiment, Overlay, Stop, dotted_overlay, file_overlays, resolve
from ..experiments.catalogue import Catalogue
from ..runs.champions import ancestor_in
from ..tasks.task import MAX_SPREAD

MAX_CONDITIONS = 2_000
MAX_SEEDS = 1_000_000
MAX_BUDGETS = 100
GROUP = "group"  # the factor that tells groups apart

STUDIES = Catalogue("study", Path(__file__).parent / "builtin")

Counts = Annotated[tuple[Annotated[int, about("", ge=1)], ...], about("", max_length=MAX_BUDGETS)]
Minutes = Annotated[
    tuple[Annotated[float, about("", gt=0)], ...], about("", max_length=MAX_BUDGETS)
]


class Budgets(Settings, frozen=True):
    generations: Counts = ()
    evaluations: Counts = ()
    nominal_evaluations: Counts = ()
    robot_minutes: Minutes = ()

    def __post_init__(self) -> None:
        if sum(map(bool, asdict(self).values())) != 1:
            raise ValueError(f"give a list for just one of {', '.join(self.__struct_fields__)}")

    @property
    def stops(self) -> tuple[Stop, ...]:
        return tuple(
            Stop(**{unit: value})
            for unit, values in asdict(self).items()
            for value in sorted(set(values))
        )


class Design(Settings, frozen=True):
    """What a study says for all its groups, and a group for itself."""

    experiment: str | None = None
    budgets: Budgets | None = None
    set: dict[str, Any] = msgspec.field(default_factory=dict)
    vary: dict[str, Any] = msgspec.field(default_factory=dict)


class Group(Design, frozen=True):
    label: str = ""
    section: str = ""
    after: str | None = None
    twin: str | None = None
    calibrate: bool = True


class StudyFile(Design, frozen=True):
    description: str = ""
    seeds: Annotated[int, about("", ge=1, le=MAX_SEEDS)] = 20
    first_seed: Annotated[int, about("", ge=0, le=2**62)] = 1
    robot_tolerance: Annotated[float, about("", ge=0, le=MAX_SPREAD)] = 0.0
    groups: tuple[Group, ...] = ()


class Condition(Settings, frozen=True, kw_only=True):
    """One setting of everything but the seed."""

    label: str
    section: str = ""  # only conditions of one section are compared
    factors: dict[str, Any]
    experiment: Experiment
    budgets: tuple[Stop, ...]  # the last is the experiment's own end
    robot_tolerance: float = 0.0  # each seed has a robot of its own, drawn within this
    after: Experiment | None = None  # evolved first, to give the starting genome
    twin: Experiment | None = None  # evolved on a twin, for a robot behind the protocol
    calibrate: bool = True

    @property
    def title(self) -> str:
        return f"{self.section}: {self.label}" if self.section else self.label


class Plan(Settings, frozen=True, kw_only=True):
    name: str
    description: str = ""
    first_seed: int
    seeds: int
    conditions: tuple[Condition, ...]

    @property
    def run_count(self) -> int:
        return self.seeds * len(self.conditions)

    def joined(self, newer: "Plan", origin: Path) -> "Plan":
        """This plan with the newer one's further seeds and conditions."""
        known = {condition.title: condition for condition in self.conditions}
        changed = [c.title for c in newer.conditions if known.get(c.title, c) != c]
        if changed or newer.first_seed != self.first_seed or newer.name != self.name:
            what = f"other settings for {changed[0]!r}" if changed else "another name or first seed"
            raise InputError(
                f"{origin} holds a study with {what}, and is left as it is; give another --out"
            )
        added = tuple(c for c in newer.conditions if c.title not in known)
        return replace(
            newer, seeds=max(self.seeds, newer.seeds), conditions=self.conditions + added
        )


def load_plan(reference: str, overrides: list[Overlay]) -> Plan:
    """A built-in name or a TOML file. `overrides` change every condition's experiment."""
    path = STUDIES.find(reference, Path())
    origin = path.stem if path.parent == STUDIES.folder else str(path)
    file = validate(read_toml(path), StudyFile, lambda _: origin)
    groups = file.groups or (Group(),)
    axes = [_axes(file.vary, origin) | _axes(group.vary, origin) for group in groups]
    if (count := sum(math.prod(map(len, each.values())) for each in axes)) > MAX_CONDITIONS:
        raise InputError(f"{origin} makes {count:,} conditions; the limit is {MAX_CONDITIONS:,}")
    conditions: dict[str, Condition] = {}
    for group, each in zip(groups, axes, strict=True):
        for condition in _conditions(file, group, each, overrides, origin, path.parent):
            if conditions.setdefault(condition.title, condition) is not condition:
                raise InputError(
                    f"{origin}: {condition.title!r} comes twice; give each group its own label, "
                    "and each value once"
                )
    return Plan(
        name=path.stem,
        description=file.description,
        first_seed=file.first_seed,
        seeds=file.seeds,
        conditions=tuple(conditions.values()),
    )


def _axes(vary: Table, origin: str, prefix: str = "") -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {}
    for name, values in vary.items():
        key = prefix + key_spelled(name)
        if isinstance(values, Mapping) and not prefix:
            axes |= _axes(dict(values), origin, f"{key}.")
        elif key == "seed":
            raise InputError(f"{origin}: vary.seed: give `seeds` and `first_seed` instead")
        elif isinstance(values, list) and values:
            axes[key] = values
        else:
            raise InputError(f"{origin}: vary.{key}: expected a list of one or more values")
    return axes


def _conditions(
    file: StudyFile,
    group: Group,
    axes: dict[str, list[Any]],
    overrides: list[Overlay],
    origin: str,
    folder: Path,
) -> Iterator[Condition]:
    def load(key: str, reference: object, *changes: Overlay) -> Experiment:
        overlays = [*file_overlays(reference, folder, f"{origin}: {key}"), *changes]
        return replace(resolve(overlays, ancestor_in), seed=0)

    budgets = group.budgets or file.budgets
    for values in product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        varied = {key: value for key, value in chosen.items() if key != "experiment"}
        experiment = load(
            "experiment",
            chosen.get("experiment") or group.experiment or file.experiment or "corridor",
            *(dotted_overlay(table, origin, folder) for table in (file.set, group.set, varied)),
            *overrides,
        )
        if (group.twin or file.robot_tolerance) and experiment.robot is None:
            raise InputError(f"{origin}: twin and robot_tolerance need the khepera task")
        twin = load("twin", group.twin) if group.twin else None
        if twin and (twin.robot is None or twin.network != experiment.network):
            raise InputError(f"{origin}: twin: its task and network must be the experiment's")
        stops = budgets.stops if budgets and not group.twin else (experiment.stop,)
        name = group.label or (experiment.name if group.experiment or not axes else "")
        factors = ({GROUP: name} if name else {}) | chosen
        yield Condition(
            label=", ".join(factor_text(key, value) for key, value in factors.items()),
            section=group.section,
            factors=factors,
            experiment=replace(experiment, stop=stops[-1]),
            budgets=stops,
            robot_tolerance=file.robot_tolerance,
            after=load("after", group.after) if group.after else None,
            twin=twin,
            calibrate=group.calibrate,
        )


def factor_text(key: str, value: object) -> str:
    """ "cma" speaks for itself; 12 needs its key."""
    if isinstance(value, Mapping):
        return " ".join(factor_text(*item) for item in value.items())
    if isinstance(value, str):
        return value
    return f"{key.rpartition('.')[2]} {str(value).lower()}"


def budget_text(stop: Stop) -> str:
    rules = ((unit, value) for unit, value in asdict(stop).items() if value is not None)
    return " or ".join(
        f"{value:,.10g} {unit.replace('_', ' ')}".removesuffix("s" * (value == 1))
        for unit, value in rules
    )
