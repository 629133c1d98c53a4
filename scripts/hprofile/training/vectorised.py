"""The vectorised environments that an agent trains in."""

import gymnasium as gym
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from hprofile import environments
from hprofile.config.custom import CustomEnvironment
from hprofile.config.environments import Environment
from hprofile.registry import ENVIRONMENTS
from hprofile.training.ablating import AblatedEpisodes
from hprofile.user_code import resolve


def vectorised(settings: Environment, n_envs: int) -> VecEnv:
    """Return a VecEnv that behaves as `n_envs` copies of `environments.make(settings)`."""
    if settings.ablate:  # the batched simulators have no labels
        make = lambda: _counting_from_zero(AblatedEpisodes(environments.make(settings), settings))  # noqa: E731
        return DummyVecEnv([make] * n_envs)
    if isinstance(settings, CustomEnvironment):
        if settings.is_minatar and settings.found.symbols and not settings.wrappers and settings.depth == 1:
            return resolve("hprofile.environments.minatar:BatchedMinAtar")(settings.id, settings.options, n_envs)
    elif batched := ENVIRONMENTS[settings.id].batched:
        return resolve(batched)(settings, n_envs)
    return DummyVecEnv([lambda: _counting_from_zero(environments.make(settings))] * n_envs)


def _counting_from_zero(env: gym.Env) -> gym.Env:
    """Shift a discrete space to start at 0, since SB3 sends the actions 0, 1, 2 whatever its first one is."""
    space = env.action_space
    if not isinstance(space, gym.spaces.Discrete) or not space.start:
        return env
    return gym.wrappers.TransformAction(env, lambda index: space.start + index, gym.spaces.Discrete(space.n))
