"""Put a user's policy into an experiment, and know it again by what it does."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ...fastcore import uniforms
from ..base.errors import InputError, KhevoError
from ..base.given import give, give_again, label_of
from ..controllers.policy import Actor, Floats, Policy, PolicyCode, PolicyNetwork, PolicySettings
from ..experiments import Experiment, Overlay
from ..experiments.schema import MAX_GENES
from ..tasks.user_modules import load_named
from . import idle
from .arguments import as_path, counted, overlays, thread_count

PolicySource = type[Policy] | str  # or "file.py:Class"

SAMPLE_ROBOTS, SAMPLE_STEPS, SAMPLE_SIZE = 16, 64, 8
STEPS_ALONE = 4  # few, since a memory may blow up the differences that rounding makes
TOLERANCE = 1e-3


def has_policy(experiment: Experiment) -> bool:
    return isinstance(experiment.controller, PolicySettings)


def policy_changes(policy: PolicySource | None, changes: Sequence[Overlay]) -> list[Overlay]:
    """`changes`, and then the one that makes this the controller."""
    if policy is None:
        return list(changes)
    idle.refuse(changes, ["controller"], "on a policy of your own")
    code = _code(policy)
    table = {
        "name": "policy",
        "code": give(code, code.kind.__name__),
        "genes": code.kind.genes,
        "initial_range": code.kind.initial_range,
        "biases": np.ravel(code.kind.biases).tolist(),
        "sample": [],
    }
    return [*changes, *overlays({"controller": table})]


def with_sample(experiment: Experiment) -> Experiment:
    """Try its policy, if it has one, and note in it what that did."""
    if not isinstance(settings := experiment.controller, PolicySettings):
        return experiment
    if not experiment.task.HAS_ROBOT:
        raise InputError(f"the {experiment.task.name} task has no robot for a policy to drive")
    code = require_policy(experiment)
    assert code
    return replace(experiment, controller=replace(settings, sample=_sample(code, experiment)))


def give_policy_again(experiment: Experiment, policy: PolicySource | None) -> None:
    """For an experiment from a file. Any but the policy that it was evolved with is refused."""
    if policy is None:
        return
    if not isinstance(settings := experiment.controller, PolicySettings):
        raise InputError(f"{experiment.name} has a {settings.name} controller, and takes no policy")
    _require_same(code := _code(policy), experiment, settings)
    give_again(code, settings.code)


def require_policy(experiment: Experiment) -> PolicyCode | None:
    """Refuse now what could not run later, or what has changed since it was evolved."""
    settings, network = experiment.controller, experiment.network
    if not (isinstance(settings, PolicySettings) and isinstance(network, PolicyNetwork)):
        return None
    _require_same(code := network.needed_code(), experiment, settings)
    return code


def remark_on_biases(experiment: Experiment) -> str:
    settings = experiment.controller
    if not isinstance(settings, PolicySettings) or settings.biases:
        return ""
    if getattr(experiment.algorithm, "bias_share", 1) == 1:
        return ""
    return (
        f"This search counts on small steps in biases. If {label_of(settings.code)} has any, list "
        "their places in its `biases`, or it will learn little."
    )


def policy_threads(experiment: Experiment, threads: int | None, port: str | None = None) -> int:
    """As `thread_count`, but for a policy."""
    count = thread_count(threads, port)
    if not has_policy(experiment):
        return count
    if threads not in (None, 1):
        raise InputError("--threads has no effect on a policy, which Python runs on one thread")
    return 1


def _require_same(code: PolicyCode, experiment: Experiment, settings: PolicySettings) -> None:
    if settings.sample and not (
        code.kind.genes == settings.genes
        and np.allclose(_sample(code, experiment), settings.sample, TOLERANCE, TOLERANCE)
    ):
        raise InputError(
            f"{code.kind.__name__} does not act as {label_of(settings.code)} did when it was "
            "evolved, so those genes would mean something else. Give that policy, or evolve anew."
        )


def _code(policy: PolicySource) -> PolicyCode:
    if isinstance(policy, str) and ":" in policy:
        file, _, name = policy.rpartition(":")
        found, modules = load_named(as_path(file).absolute(), name, "class")
        code = PolicyCode(found, modules.in_place)
    else:
        code = PolicyCode(policy)  # type: ignore[arg-type]
    if not (isinstance(code.kind, type) and issubclass(code.kind, Policy)):
        raise InputError(
            'a policy is a subclass of khevo.Policy, and not an instance, or "FILE.py:Class"'
        )
    name = code.kind.__name__
    counted(f"{name}.genes", getattr(code.kind, "genes", None), MAX_GENES)  # type: ignore[arg-type]
    ends = code.kind.initial_range
    if np.shape(ends) != (2,) or not -math.inf < ends[0] <= ends[1] < math.inf:
        raise InputError(f"{name}.initial_range must be the lowest and the highest first gene")
    if not set(np.ravel(code.kind.biases).tolist()) <= set(range(code.kind.genes)):
        raise InputError(f"{name}.biases must be places in its genome, counted from 0")
    return code


def _sample(code: PolicyCode, experiment: Experiment) -> tuple[float, ...]:
    """A few sums of what it does with fixed genomes and inputs, on any machine."""
    genomes = 2 * _draws(0, SAMPLE_ROBOTS, code.kind.genes) - 1
    inputs = _draws(1, SAMPLE_STEPS, SAMPLE_ROBOTS, experiment.network.inputs) ** 2
    try:
        with code.running():
            together, alone = Actor(code, genomes), Actor(code, genomes[-1:])
            drives = np.array([together(step).clip(-1, 1) for step in inputs])
            own = np.array([alone(step[-1:]).clip(-1, 1) for step in inputs[:STEPS_ALONE]])
    except KhevoError as error:
        raise InputError(str(error)) from error.__cause__
    if not np.allclose(own, drives[:STEPS_ALONE, -1:], atol=TOLERANCE):
        raise InputError(
            f"the policy {code.kind.__name__} drives a robot differently alone than among others. "
            "Each row's outputs must follow from its own genome and inputs, with no random numbers."
        )
    weighted = drives * (2 * _draws(2, *drives.shape) - 1)
    return tuple(weighted.reshape(SAMPLE_SIZE, -1).sum(axis=1, dtype=float).round(5).tolist())


def _draws(key: int, *shape: int) -> Floats:
    return np.array(uniforms(key, math.prod(shape)), np.float32).reshape(shape)
