"""`Ablate` around one of Gymnasium's vector environments."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from hprofile.cure.ablator import Ablator
from hprofile.environments.object_env import Info


class AblateVectorEnv(VectorWrapper):
    """A vector environment in which each environment has its own schedule and donors, in any autoreset mode."""

    def __init__(self, env: VectorEnv, make_ablator: Callable[[], Ablator]) -> None:
        super().__init__(env)
        self._ablators = [make_ablator() for _ in range(env.num_envs)]
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._has_ended = np.zeros(env.num_envs, bool)
        self._shown: list[Any] = [None] * env.num_envs

    def reset(self, *, seed: int | list[int | None] | None = None, options: Info | None = None) -> tuple[Any, Info]:
        is_reset = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))  # before the environment pops it
        observations, info = self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]
        for index, observation in enumerate(iterate(self.observation_space, observations)):
            if not is_reset[index]:
                continue
            own_seed = None if seed is None else seed[index] if isinstance(seed, list) else seed + index
            if own_seed is not None:
                self._ablators[index].seed(own_seed)
            self._shown[index] = self._ablators[index].first(observation)
            self._has_ended[index] = False
        return self._batch(), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        ends = np.logical_or(terminated, truncated)
        for index, observation in enumerate(iterate(self.observation_space, observations)):
            ablator = self._ablators[index]
            is_first = self._mode is AutoresetMode.NEXT_STEP and self._has_ended[index]
            if self._mode is AutoresetMode.SAME_STEP and ends[index]:
                info["final_obs"][index] = ablator.shown(info["final_obs"][index])
                is_first = True
            self._shown[index] = ablator.first(observation) if is_first else ablator.shown(observation)
        self._has_ended = ends
        return self._batch(), rewards, terminated, truncated, info

    def _batch(self) -> Any:
        space = self.single_observation_space
        empty: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, self._shown, empty)
