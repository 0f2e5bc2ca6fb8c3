"""Gymnasium environments. Importing this registers khevo/Corridor-v0 and khevo/Phototaxis-v0."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from khevo.host.api.arguments import Reference
from khevo.host.api.opening import experiment_with
from khevo.host.base.errors import InputError, needing_extra
from khevo.host.experiments import Experiment
from khevo.host.tasks.stepper import Flags, Stepper
from khevo.sim.trace import Floats

with needing_extra("gym", "khevo.gym"):
    import gymnasium
    from gymnasium.spaces import Box
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space

MAX_ROBOTS = 1_000_000

Info = dict[str, Any]


def _stepper(experiment: Experiment, count: int) -> Stepper:
    if experiment.task.fitness:
        raise InputError("an environment has the task's own reward; remove task.fitness")
    experiment.simulation()  # for its checks
    return experiment.task.stepper(experiment.setup, count)


def _drive(actions: ArrayLike, shape: tuple[int, ...]) -> Floats:
    drive = np.ascontiguousarray(actions, np.float32)
    if drive.shape != shape or not np.isfinite(drive).all():
        raise ValueError(f"actions must be finite numbers of shape {shape}; got {drive.shape}")
    return drive.reshape(-1, 2)


class RobotEnv(gymnasium.Env[Floats, Floats]):
    """An action is the left and right wheel's share of the top speed."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        experiment: Reference = "corridor",
        changes: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self._stepper = _stepper(experiment_with(experiment, changes), 1)
        self.observation_space = Box(self._stepper.low, self._stepper.high)
        self.action_space, self.render_mode = Box(-1, 1, (2,)), render_mode

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self._stepper.place(np.arange(1), self.np_random)
        return self._stepper.observe()[0][0], {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        self._stepper.advance(_drive(action, (2,)))
        seen, rewards, at_goal, out_of_time = self._stepper.observe()
        return seen[0], float(rewards[0]), bool(at_goal[0]), bool(out_of_time[0]), {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from khevo.host.export.pictures import frames

        return np.asarray(next(frames(self._stepper.scene())).convert("RGB"))


class RobotVectorEnv(VectorEnv[Floats, Floats, NDArray[Any]]):
    """Many robots in one kernel call. One whose trial has ended begins anew at the next step."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        experiment: Reference = "corridor",
        changes: Mapping[str, Any] | None = None,
    ) -> None:
        if not 1 <= num_envs <= MAX_ROBOTS:
            raise ValueError(f"num_envs must be from 1 to {MAX_ROBOTS:,}, not {num_envs}")
        self.num_envs = num_envs
        self._stepper = _stepper(experiment_with(experiment, changes), num_envs)
        self._ended = np.arange(num_envs)
        self.single_observation_space = Box(self._stepper.low, self._stepper.high)
        self.single_action_space = Box(-1, 1, (2,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self._ended = np.arange(self.num_envs)
        return self._observe()[0], {}

    def step(self, actions: Floats) -> tuple[Floats, Floats, Flags, Flags, Info]:
        self._stepper.advance(_drive(actions, (self.num_envs, 2)))
        return *self._observe(), {}

    def _observe(self) -> tuple[Floats, Floats, Flags, Flags]:
        if len(self._ended):
            self._stepper.place(self._ended, self.np_random)
        seen, rewards, at_goal, out_of_time = self._stepper.observe()
        self._ended = np.flatnonzero(at_goal | out_of_time)
        return seen, rewards, at_goal, out_of_time


for _name in ("corridor", "phototaxis"):
    gymnasium.register(
        f"khevo/{_name.capitalize()}-v0",
        f"{__name__}:RobotEnv",
        vector_entry_point=f"{__name__}:RobotVectorEnv",
        kwargs={"experiment": _name},
    )
