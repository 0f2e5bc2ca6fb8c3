"""An experiment's profile must be of the robot that is on the port."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ...sim import Profile
from ..base.errors import InputError, KhevoError
from ..base.files import read_toml
from ..base.validation import validate
from ..experiments import EXPERIMENTS, PROFILES, Experiment, Overlay, file_overlays
from ..link import Driver, WrongRobot, identify
from ..link.finding import with_article
from ..runs.ancestry import load_experiment
from ..tasks import Robot

OWN_PROFILES = {"khepera": "paper", "epuck": "epuck", "thymio": "thymio"}  # by protocol


def load_for_port(
    reference: str,
    overrides: Sequence[Overlay],
    port: str | None,
    baud: int | None = None,
    check: Callable[[Experiment], object] = lambda experiment: experiment.task.on_a_port(),
) -> Experiment:
    """As `load_experiment`. If the user named no profile, the robot on the port gets its own.

    The robot is asked only what it is, once `check` has passed.
    """
    overlays = [*file_overlays(reference), *overrides]
    users = [overlay for overlay in overlays if overlay.origin not in EXPERIMENTS.names()]
    if port is None or any("profile" in _robot_table(overlay) for overlay in users):
        return load_experiment(reference, overrides)
    try:
        as_given = load_experiment(reference, overrides)
    except InputError as refusal:  # its settings may suit only the robot that is there
        try:
            protocol = protocol_on(port, baud)
        except KhevoError:
            raise refusal from None
    else:
        check(as_given)
        protocol = protocol_on(port, baud)
        if as_given.robot and as_given.robot.protocol == protocol:
            return as_given
    own = Overlay({"robot": {"profile": OWN_PROFILES[protocol]}}, f"the robot on {port}")
    changes_to_it = [Overlay({"robot": _robot_table(o)}, o.origin, o.folder) for o in users]
    return load_experiment(reference, [*overrides, own, *changes_to_it])


def own_profile(protocol: str) -> Profile:
    path = PROFILES.find(OWN_PROFILES[protocol], Path())
    return validate(read_toml(path), Robot, lambda _: str(path))


def require_match(experiment: Experiment, port: str, driver: type[Driver]) -> None:
    """Raises WrongRobot."""
    profile = experiment.robot
    assert profile
    there = f"the robot on {port} is {with_article(driver.name)}"
    if profile.protocol != driver.protocol:
        raise WrongRobot(
            f"{there}, and the profile {profile.profile} is of another kind of robot. It has not "
            "been moved. A controller fits only the kind that it was evolved for; for a new run, "
            f"use --set robot.profile={OWN_PROFILES[driver.protocol]}."
        )
    if profile.infrared_count != driver.infrared_count:
        raise WrongRobot(
            f"{there}, with {driver.infrared_count} infrared sensors, and the profile "
            f"{profile.profile} has {profile.infrared_count}. It has not been moved."
        )
    task = experiment.task.on_a_port()
    if task.terminals(profile).top_speed > driver.speed_limit:
        raise WrongRobot(f"{there}, so task.top_speed must be at most {driver.speed_limit}")
    for group in task.groups_read(profile):
        if group.name not in driver.groups:
            raise WrongRobot(f"{there}, which does not report {group.name} readings")


def protocol_on(port: str, baud: int | None) -> str:
    with ThreadPoolExecutor(1) as thread:  # in a notebook, this one already has an event loop
        return thread.submit(asyncio.run, identify(port, baud)).result().protocol


def _robot_table(overlay: Overlay) -> dict[str, object]:
    table = overlay.table.get("robot")
    return table if isinstance(table, dict) else {}
