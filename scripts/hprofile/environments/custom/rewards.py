"""The environment's own rewards, from under wrappers that clip, scale or shape them for training."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment
from hprofile.environments.custom.making import layers_of
from hprofile.environments.object_env import Step
from hprofile.errors import HProfileError

_LEAVE_REWARDS = gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker
_TRANSFORM_REWARDS = gym.RewardWrapper, gym.wrappers.NormalizeReward


class _MeteredStep:
    """A stand-in for the innermost `step`, which sums its rewards. A wrapper there would hide its attributes."""

    def __init__(self, step: Callable[[Any], Step]) -> None:
        self._step = step
        self.total: float | None = None  # since it was last read

    def __call__(self, action: Any) -> Step:
        step = self._step(action)
        self.total = (self.total or 0.0) + float(step[1])
        return step


def transforms_rewards(env: gym.Env) -> bool:
    """Return whether one of an environment's wrappers is there only to turn its rewards into others."""
    return any(isinstance(layer, _TRANSFORM_REWARDS) for layer in layers_of(env))


class OwnRewards:
    """The rewards of the innermost environment, step by step of the outermost wrapper.

    Attributes:
        differ: Whether the wrappers have given another reward so far.
    """

    def __init__(self, env: gym.Env, settings: CustomEnvironment) -> None:
        inner: Any = env.unwrapped
        if not isinstance(inner.step, _MeteredStep):  # a factory may return one instance again and again
            inner.step = _MeteredStep(inner.step)
        self._meter = inner.step
        self._title = settings.title
        self._is_settled = settings.rewards == "own" or transforms_rewards(env)
        self.differ = False

    def clear(self) -> None:
        """Forget the steps that a reset has taken."""
        self._meter.total = None

    def in_place_of(self, reward: float) -> float:
        """Return the own reward of the step for which the wrappers have just given this one."""
        own = reward if self._meter.total is None else self._meter.total
        self.clear()
        if own != reward:
            self.differ = True
            # Clipping and scaling keep the sign. Anything else may be a help for training, or the task itself.
            if not self._is_settled and np.sign(own) != np.sign(reward):
                raise HProfileError(
                    f"a wrapper of {self._title} turned a reward of {own:g} into {reward:g}. If it only shapes the"
                    ' rewards for training, set rewards="own" (--rewards own). If it defines the task, set'
                    ' rewards="wrapped".'
                )
        return own


def own_rewards(env: gym.Env, settings: CustomEnvironment) -> OwnRewards | None:
    """Start to meter an environment, unless the rewards that it gives are those to count."""
    if settings.rewards == "wrapped" or all(type(layer) in _LEAVE_REWARDS for layer in layers_of(env)):
        return None
    return OwnRewards(env, settings)
