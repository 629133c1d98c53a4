"""The commonest kind of environment, with a step as short as it can be."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.environments.object_env import CountReturn, RawEpisode, Step
from hprofile.environments.stacking import StackedEnv, Stacking
from hprofile.interventions import UNALTERED


class PlainVectorEnv(StackedEnv):
    """One flat Box without a stack. Its labels never change, so the frame of the reset serves for every step.

    A step of CartPole takes microseconds, to which the general layers would add half.
    """

    def __init__(self, env: gym.Env, raw: RawEpisode, inputs: Mapping[Any, Any], objects: Sequence[str]) -> None:
        super().__init__(CountReturn(env, raw), raw, inputs, Stacking(), objects)
        self._step = env.step
        self._dtype = inputs[None].dtype

    def step(self, action: int | np.ndarray) -> Step:
        observation, reward, terminated, truncated, info = self._step(action)
        self.raw.add(float(reward), terminated, truncated)
        self.observation = np.array(observation, self._dtype)
        if self.raw.intervention is not UNALTERED:
            self.observation = self.raw.intervention.on_observation({None: self.observation})[None]
        return self.observation, reward, terminated, truncated, info
