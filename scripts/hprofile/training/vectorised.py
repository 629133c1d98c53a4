"""The parallel environments that an agent trains in."""

from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from hprofile import environments
from hprofile.config.environments import Environment
from hprofile.config.pong import Pong
from hprofile.environments.batched import Batched
from hprofile.environments.pong.agent_view import Simulator, greys
from hprofile.registry import ENVIRONMENTS


def vectorised(settings: Environment, n_envs: int) -> VecEnv:
    """Plays as `n_envs` of `environments.make(settings)` would."""
    entry = ENVIRONMENTS.entries.get(settings.id)
    maker = entry.target if entry else ""  # users' environments have none
    if maker and isinstance(settings, Pong):
        return Batched(lambda: Simulator(settings), n_envs, greys(settings))
    if type(settings) is Environment and maker == "hprofile.environments.atari:make":  # a game with no options
        from hprofile.environments.atari import unlabeled  # brings in the emulator

        return Batched(lambda: unlabeled.make(settings.id), n_envs)
    return DummyVecEnv([lambda: environments.make(settings)] * n_envs)
