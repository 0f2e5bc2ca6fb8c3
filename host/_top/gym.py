"""Gymnasium environments. Importing this registers one for each built-in experiment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from khevo.host.api.arguments import Function
from khevo.host.api.episodes import Episodes
from khevo.host.api.opening import Source
from khevo.host.base.errors import needing_extra
from khevo.host.base.limits import MAX_STEPPED_BODIES
from khevo.host.experiments import EXPERIMENTS
from khevo.host.tasks.stepper import Flags
from khevo.sim.trace import Floats

with needing_extra("gym", "khevo.gym"):
    import gymnasium
    from gymnasium.error import ResetNeeded
    from gymnasium.spaces import Box
    from gymnasium.utils import EzPickle
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space

RENDERING = {"render_modes": ["rgb_array"], "render_fps": 10}

Info = dict[str, Any]


def _checked(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise ValueError(f'render_mode must be None or "rgb_array", not {render_mode!r}')
    return render_mode


def _require_reset(episodes: Episodes) -> None:
    if not episodes.have_begun:
        raise ResetNeeded("call reset() before step() or render()")


class RobotEnv(gymnasium.Env[Floats, Floats], EzPickle):
    """An action is each wheel's share of the top speed. The last step's info has the measures."""

    metadata = RENDERING

    def __init__(
        self,
        experiment: Source = "corridor",
        changes: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        fitness: Function | None = None,
    ) -> None:
        EzPickle.__init__(self, experiment, changes, render_mode, fitness)
        self._episodes = episodes = Episodes(experiment, changes, fitness, 1)
        self.metadata = self.metadata | {"render_fps": episodes.steps_per_second}
        self.observation_space = Box(episodes.stepper.low, episodes.stepper.high)
        self.action_space, self.render_mode = (
            Box(-1, 1, episodes.stepper.action_shape),
            _checked(render_mode),
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        return self._episodes.reset(self.np_random)[0], {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        _require_reset(self._episodes)
        seen, rewards, is_over, out_of_time, measures = self._episodes.step(action, (), None)
        info: Info = {name: float(values[0]) for name, values in measures.items()}
        return seen[0], float(rewards[0]), bool(is_over[0]), bool(out_of_time[0]), info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        _require_reset(self._episodes)
        return self._episodes.picture(0)


class RobotVectorEnv(VectorEnv[Floats, Floats, NDArray[Any]], EzPickle):
    """Many robots in one kernel call. One whose trial has ended begins anew at the next step."""

    metadata = RENDERING | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        experiment: Source = "corridor",
        changes: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        fitness: Function | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        EzPickle.__init__(
            self, num_envs, experiment, changes, render_mode, fitness, max_episode_steps
        )
        if not 1 <= num_envs <= MAX_STEPPED_BODIES:
            raise ValueError(f"num_envs must be from 1 to {MAX_STEPPED_BODIES:,}, not {num_envs}")
        self.num_envs, self.render_mode = num_envs, _checked(render_mode)
        limit = None if max_episode_steps == -1 else max_episode_steps  # as in gymnasium.make
        self._episodes = episodes = Episodes(experiment, changes, fitness, num_envs, limit)
        self.metadata = self.metadata | {"render_fps": episodes.steps_per_second}
        self.single_observation_space = Box(episodes.stepper.low, episodes.stepper.high)
        self.single_action_space = Box(-1, 1, episodes.stepper.action_shape)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        if options and not np.all(options.get("reset_mask", True)):
            raise ValueError(
                'these robots reset together; for a reset_mask, pass vectorization_mode="sync"'
            )
        super().reset(seed=seed)
        return self._episodes.reset(self.np_random), {}

    def step(self, actions: Floats) -> tuple[Floats, Floats, Flags, Flags, Info]:
        _require_reset(self._episodes)
        seen, rewards, is_over, out_of_time, measures = self._episodes.step(
            actions, (self.num_envs,), self.np_random
        )
        masks = {f"_{name}": is_over | out_of_time for name in measures}
        return seen, rewards, is_over, out_of_time, {**measures, **masks}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        _require_reset(self._episodes)
        return tuple(map(self._episodes.picture, range(self.num_envs)))


for _name in EXPERIMENTS.names():
    gymnasium.register(
        f"khevo/{_name.title().replace('-', '')}-v0",
        f"{__name__}:RobotEnv",
        vector_entry_point=f"{__name__}:RobotVectorEnv",
        kwargs={"experiment": _name},
    )
