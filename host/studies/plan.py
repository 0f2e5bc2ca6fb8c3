"""A study's plan: every condition with all its settings, as the study file stores it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from ..base.errors import InputError
from ..base.settings import Settings
from ..experiments import Experiment, Stop

GROUP = "group"  # the factor that tells groups apart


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
    stages_take_changes: bool = False  # khevo 0.1 ran `after` and `twin` without the study's `set`

    @property
    def title(self) -> str:
        return f"{self.section}: {self.label}" if self.section else self.label

    @property
    def stages(self) -> dict[str, Experiment]:
        """Each experiment that a run takes, by its key in a study."""
        stages = {"experiment": self.experiment, "after": self.after, "twin": self.twin}
        return {key: experiment for key, experiment in stages.items() if experiment}

    def goes_on_as(self, newer: "Condition") -> bool:
        """Whether `newer` is this condition. If so it goes on as stored, so that its runs match."""
        if self.stages_take_changes:
            return newer == self
        names = [{key: stage.name for key, stage in c.stages.items()} for c in (self, newer)]
        as_then = replace(newer, after=self.after, twin=self.twin, stages_take_changes=False)
        return names[0] == names[1] and as_then == self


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
        changed = [c.title for c in newer.conditions if not known.get(c.title, c).goes_on_as(c)]
        if changed or newer.first_seed != self.first_seed or newer.name != self.name:
            what = f"other settings for {changed[0]!r}" if changed else "another name or first seed"
            raise InputError(
                f"{origin} holds a study with {what}, and is left as it is; give another --out"
            )
        added = tuple(c for c in newer.conditions if c.title not in known)
        return replace(
            newer, seeds=max(self.seeds, newer.seeds), conditions=self.conditions + added
        )


def factor_text(key: str, value: object) -> str:
    """ "cma" speaks for itself; 12 needs its key."""
    if isinstance(value, Mapping):
        return " ".join(factor_text(*item) for item in value.items())
    if isinstance(value, str):
        return value
    return f"{key.rpartition('.')[2]} {str(value).lower()}"


def budget_text(stop: Stop) -> str:
    texts = []
    for unit, value in asdict(stop).items():
        if value is not None:
            words = unit.replace("_", " ")
            texts.append(f"{value:,.10g} {words.removesuffix('s') if value == 1 else words}")
    return " or ".join(texts)
