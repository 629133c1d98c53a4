"""The parallel environments that an agent trains in."""

from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from hprofile import environments
from hprofile.config.custom import CustomEnvironment
from hprofile.config.environments import Environment
from hprofile.registry import ENVIRONMENTS
from hprofile.user_code import resolve


def vectorised(settings: Environment, n_envs: int) -> VecEnv:
    """Plays as `n_envs` of `environments.make(settings)` would."""
    if not isinstance(settings, CustomEnvironment) and (batched := ENVIRONMENTS[settings.id].batched):
        return resolve(batched)(settings, n_envs)
    return DummyVecEnv([lambda: environments.make(settings)] * n_envs)
