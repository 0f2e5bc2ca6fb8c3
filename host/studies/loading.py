"""From a study as people write it to its plan. What could not take effect is refused here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ..base import given
from ..base.errors import InputError
from ..base.files import read_toml
from ..base.validation import validate
from ..experiments import (
    EXPERIMENTS,
    Experiment,
    Overlay,
    amend,
    dotted_overlay,
    file_overlays,
    resolve,
)
from ..experiments.catalogue import Catalogue
from ..experiments.objections import IdleKeys
from ..runs.champions import Champion, ancestor_in
from .changes import Change, Layer, axes_of, layer_of, overlays_of, refuse_overlaps
from .plan import GROUP, Condition, Plan, factor_text
from .study_file import Group, StudyFile

MAX_CONDITIONS = 2_000
UNNAMED = "study"  # one that a program gives as a table
CODE_FROM_FILES = (
    "a study's workers load code from files, and cannot reach an object of this program; put the "
    'function in one, and set task.fitness = "FILE.py:FUNCTION"'
)

STUDIES = Catalogue("study", Path(__file__).parent / "builtin")


def load_plan(
    reference: str | Mapping[str, Any],
    overrides: Sequence[Overlay] = (),
    profile: str | None = None,
) -> Plan:
    """A built-in name, a TOML file, or such a file's table. `overrides` change every condition.

    `profile` takes the place of the built-in experiments' own.
    """
    if isinstance(reference, Mapping):
        name, origin, folder = UNNAMED, "the study", Path()
        table = _nested(reference)
    else:
        path = STUDIES.find(reference, Path())
        name, folder, table = path.stem, path.parent, read_toml(path)
        origin = name if folder == STUDIES.folder else str(path)
    file = validate(table, StudyFile, lambda _: origin)
    return Plan(
        name=name,
        description=file.description,
        first_seed=file.first_seed,
        seeds=file.seeds,
        conditions=_Planner(file, overrides, origin, folder, profile).conditions(),
    )


def _nested(table: Mapping[str, Any]) -> dict[str, Any]:
    """As TOML reads dotted keys, such as "vary.task.steps"."""
    nested: dict[str, Any] = {}
    for dotted, value in table.items():
        key, dot, rest = str(dotted).partition(".")
        inner = {rest: value} if dot else value
        if key == "groups" and isinstance(inner, list | tuple):
            inner = [_nested(each) if isinstance(each, Mapping) else each for each in inner]
        if isinstance(inner, Mapping) and isinstance(nested.get(key), Mapping):
            inner = {**nested[key], **inner}
        nested[key] = inner
    return nested


class _Planner:
    def __init__(
        self,
        file: StudyFile,
        overrides: Sequence[Overlay],
        origin: str,
        folder: Path,
        profile: str | None,
    ) -> None:
        self._profile = profile
        self._file, self._origin, self._folder = file, origin, folder
        self._groups = file.groups or (Group(),)
        self._set = self._layer(file.set)
        self._overrides = [layer_of(overlay) for overlay in overrides]
        self._heeded: set[str] = set()  # the keys of the study's `set` that reach some run
        # Why each key has no effect, or None once it has: in a grid it may serve only some.
        self._idle: dict[str, str | None] = {}

    def conditions(self) -> tuple[Condition, ...]:
        count = sum(math.prod(map(len, self._axes(group).values())) for group in self._groups)
        if count > MAX_CONDITIONS:
            raise InputError(
                f"{self._origin} makes {count:,} conditions; the limit is {MAX_CONDITIONS:,}"
            )
        self._check_groups()
        conditions: dict[str, Condition] = {}
        for condition in chain.from_iterable(map(self._conditions_of, self._groups)):
            if conditions.setdefault(condition.title, condition) is not condition:
                raise self._refusal(
                    f"{condition.title!r} comes twice; give each group its own label, "
                    "and each value once"
                )
        self._check_heeded(self._set, self._heeded)
        if why := next(filter(None, self._idle.values()), None):
            raise InputError(why)
        self._check_distinct(list(conditions.values()))
        return tuple(conditions.values())

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self._origin}: {cause}")

    def _layer(self, table: Mapping[str, Any]) -> Layer:
        return layer_of(dotted_overlay(table, self._origin, self._folder))

    def _axes(self, group: Group) -> dict[str, list[Any]]:
        return axes_of(self._file.vary, self._origin) | axes_of(group.vary, self._origin)

    def _check_groups(self) -> None:
        file = self._file
        if file.budgets and all(group.twin or group.budgets for group in self._groups):
            raise self._refusal("budgets: every group has its own, or is a twin; remove these")
        for group in self._groups:
            if group.twin and group.budgets:
                raise self._refusal("budgets: a twin is tested once, at its end; remove them")
            if not (group.calibrate or group.twin):
                raise self._refusal("calibrate has no effect without twin; remove it")
            if group.experiment and "experiment" in self._axes(group):
                raise self._refusal("experiment is both varied and given by a group; keep one")
        firsts: dict[str, dict[str, Any]] = {}  # of two groups that differ, one differs from this
        for group in self._groups if self._overrides else ():
            own = {change.key: change.value for change in self._layer(group.set)}
            first = firsts.setdefault(group.section, own)
            refuse_overlaps(
                chain(*self._overrides),
                [key for key in first | own if first.get(key) != own.get(key)],
                f"tells the groups of {self._origin} apart, so their labels would be untrue; "
                "change it in that file",
            )

    def _conditions_of(self, group: Group) -> Iterator[Condition]:
        file, axes, own_set = self._file, self._axes(group), self._layer(group.set)
        budgets = None if group.twin else group.budgets or file.budgets
        overrides = list(chain(*self._overrides))
        heeded: set[str] = set()
        for values in product(*axes.values()):
            chosen = dict(zip(axes, values, strict=True))
            varied = self._layer({key: v for key, v in chosen.items() if key != "experiment"})
            nearer = [*own_set, *overrides, *varied]
            refuse_overlaps([*self._set, *nearer], ["seed"], "is the study's; give `first_seed`")
            refuse_overlaps(
                [*own_set, *overrides],
                [change.key for change in varied],
                "is one of the keys that the study varies; change its list in `vary` instead",
            )
            layers = [self._set, own_set, *self._overrides, varied]
            ending = []
            if budgets:
                refuse_overlaps(nearer, ["stop"], "has no effect beside `budgets`; keep one")
                layers[0] = [change for change in self._set if change.section != "stop"]
                ending = [self._layer({"stop": msgspec.to_builtins(budgets.stops[-1])})]
            reference = chosen.get("experiment") or group.experiment or file.experiment
            experiment = self._load("experiment", reference or "corridor", [*layers, *ending])
            name = group.label or (experiment.name if group.experiment or not axes else "")
            factors = ({GROUP: name} if name else {}) | chosen
            condition = Condition(
                label=", ".join(factor_text(key, value) for key, value in factors.items()),
                section=group.section,
                factors=factors,
                experiment=experiment,
                budgets=budgets.stops if budgets else (experiment.stop,),
                robot_tolerance=file.robot_tolerance,
                after=self._stage("after", group.after, layers, []),
                twin=self._stage("twin", group.twin, layers[:-1], varied),
                calibrate=group.calibrate,
                stages_take_changes=True,
            )
            self._check_stages(condition)
            heeded |= {c.key for c in [*own_set, *overrides] if c.fits(experiment)}
            self._heeded |= {
                change.key
                for change in layers[0]
                if change.fits(experiment)
                and not any(change.overlaps(later.key) for later in [*own_set, *varied])
            }
            yield condition
        self._check_heeded([*own_set, *overrides], heeded | self._renamed)

    @cached_property
    def _renamed(self) -> set[str]:
        """The command line may choose another algorithm, and so drop the old one's keys."""
        sections = {c.section for c in chain(*self._overrides) if c.key.endswith(".name")}
        written = chain(self._set, *(self._layer(group.set) for group in self._groups))
        return {change.key for change in written if change.section in sections}

    def _check_heeded(self, changes: Sequence[Change], heeded: set[str]) -> None:
        for change in changes:
            if change.key not in heeded | self._renamed:
                raise InputError(
                    f"{change.origin}: {change.key} would reach no run: `budgets`, `vary` or a "
                    "group replaces it in each; remove it"
                )

    def _load(
        self, key: str, reference: object, layers: Sequence[Layer], *, checked: bool = True
    ) -> Experiment:
        files = file_overlays(reference, self._folder, f"{self._origin}: {key}")
        if self._profile:
            built_in = sum(overlay.origin in EXPERIMENTS.names() for overlay in files)
            files.insert(built_in, Overlay({"robot": {"profile": self._profile}}, "the port"))
        overlays, idle = [*files, *overlays_of(layers)], {}
        try:
            experiment = resolve(overlays, ancestor_in, stored=not checked)
        except IdleKeys as error:
            experiment, idle = resolve(overlays, ancestor_in, stored=True), error.messages
        if checked:
            self._note_idle(idle, layers)
        return replace(experiment, seed=0)

    def _note_idle(self, idle: dict[str, str], layers: Sequence[Layer]) -> None:
        for key in {*idle, *(change.key for change in chain(*layers))}:
            self._idle[key] = idle.get(key) if self._idle.get(key, "unseen") else None

    def _stage(
        self, key: str, reference: str | None, layers: Sequence[Layer], required: Layer
    ) -> Experiment | None:
        """`after` or `twin`, with every change that its task, controller and algorithm can take."""
        if reference is None:
            return None
        names = [[c for c in layer if c.key.endswith(".name")] for layer in (*layers, required)]
        kinds = self._load(key, reference, names, checked=False)
        fitting = [[change for change in layer if change.fits(kinds)] for layer in layers]
        if key == "twin":  # it evolves offline by teleports, and recovers on the robot
            fitting = [
                [c for c in layer if c[:2] != ("task.reset", "recover")] for layer in fitting
            ]
        return self._load(key, reference, [*fitting, required])

    def _check_stages(self, condition: Condition) -> None:
        experiment, after, twin = condition.experiment, condition.after, condition.twin
        for stage in condition.stages.values():
            if stage.coevolves:
                raise self._refusal(
                    "each run would be scored against rivals of its own, so no two could be "
                    "compared; give them all one opponent with rivals.weights"
                )
            if given.MARK in msgspec.json.encode([stage.task, stage.controller]).decode():
                raise self._refusal(CODE_FROM_FILES)
        if (twin or condition.robot_tolerance) and experiment.robot is None:
            raise self._refusal("twin and robot_tolerance need a task with a [robot]")
        if twin and (twin.robot is None or twin.network != experiment.network):
            raise self._refusal("twin: its task and network must be the experiment's")
        if twin and getattr(twin.task, "reset", None) == "prompt":
            raise self._refusal("twin: nobody can answer a prompt in a study; remove task.reset")
        if twin and any(
            getattr(twin.task, key, None) != getattr(experiment.task, key, None)
            for key in ("fitness", "reward")
        ):
            raise self._refusal(
                "twin: it would evolve for another fitness than the experiment's, which tests it; "
                "give task.fitness or task.reward in `set`"
            )
        if after:
            follower = twin or experiment
            if follower.start_from not in (None, after.start_from):
                raise self._refusal("after and start_from each give the start; keep one")
            # Any champion will do to see whether the next controller can hold it.
            controller = after.build_controller()
            genome = np.random.default_rng(0).uniform(0.1, 0.2, controller.layout.size)
            start = Champion(after, controller.express(genome)).as_ancestor()
            overlay = Overlay({"start_from": msgspec.to_builtins(start)}, f"{self._origin}: after")
            amend(follower, [overlay], ancestor_in)

    def _check_distinct(self, conditions: Sequence[Condition]) -> None:
        """Changes must not turn two experiments into one, which would still bear two names."""
        seen: dict[bytes, Condition] = {}
        for condition in conditions if self._set or self._overrides else ():
            stages = [replace(e, name="", description="") for e in condition.stages.values()]
            settings = condition.section, condition.budgets, condition.calibrate, stages
            same = seen.setdefault(msgspec.json.encode(settings), condition)
            if same.experiment.name != condition.experiment.name:
                raise self._refusal(
                    f"with these changes, {same.label!r} and {condition.label!r} are the same "
                    "experiment; leave out the change that undoes their difference"
                )
