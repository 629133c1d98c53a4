"""`Ablate` around one of Stable-Baselines3's vector environments."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecFrameStack, VecNormalize, is_vecenv_wrapped
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from hprofile.arrays import map_inputs, stacked
from hprofile.cure.ablator import Ablator
from hprofile.errors import HProfileError


class AblateVecEnv(VecEnvWrapper):
    """A VecEnv in which each environment has its own schedule and donors."""

    def __init__(self, venv: VecEnv, make_ablator: Callable[[], Ablator]) -> None:
        # A replay buffer is filled from under VecNormalize, and a stack holds each object several times.
        for kind in (VecNormalize, VecFrameStack):
            if is_vecenv_wrapped(venv, kind):
                name = kind.__name__
                raise HProfileError(f"over {name}, the objects could still reach the agent. Use {name}(Ablate(...)).")
        if isinstance(venv.observation_space, gym.spaces.Tuple):
            raise HProfileError("around a VecEnv, Ablate takes no tuples. Wrap each of its environments instead.")
        super().__init__(venv)
        self._ablators = [make_ablator() for _ in range(venv.num_envs)]

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        seeds = self.venv.seed(seed)
        for ablator, own_seed in zip(self._ablators, seeds, strict=True):
            ablator.seed(own_seed)
        return seeds

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        return stacked([ablator.first(_row(observations, index)) for index, ablator in enumerate(self._ablators)])

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        shown = []
        for index, (ablator, info) in enumerate(zip(self._ablators, infos, strict=True)):
            if dones[index] and "terminal_observation" in info:
                info["terminal_observation"] = ablator.shown(info["terminal_observation"])
            observation = _row(observations, index)
            shown.append(ablator.first(observation) if dones[index] else ablator.shown(observation))
        return stacked(shown), rewards, dones, infos


def _row(batch: VecEnvObs, index: int) -> Any:
    return map_inputs(lambda part: part[index], batch)
