"""The parallel environments that an agent trains in."""

from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from hprofile import environments
from hprofile.config.environments import Environment
from hprofile.config.pong import Pong
from hprofile.environments.pong.batched import BatchedPong


def vectorised(settings: Environment, n_envs: int) -> VecEnv:
    if isinstance(settings, Pong):
        return BatchedPong(settings, n_envs)
    return DummyVecEnv([lambda: environments.make(settings)] * n_envs)
