"""Real Atari games through ale-py."""

import ale_py
import gymnasium as gym

from hprofile.config.environments import Environment
from hprofile.environments.atari.emulator import make_game
from hprofile.environments.frames import DEPTH, WarpedScreens
from hprofile.environments.object_env import RawEpisode
from hprofile.environments.preprocessing import atari_wrapper
from hprofile.environments.stacking import StackedEnv, Stacking

gym.register_envs(ale_py)
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def make(settings: Environment, raw: RawEpisode, staged: bool) -> StackedEnv:
    """Build a shipped game with SB3's preprocessing and its labels."""
    game = make_game(settings.id, obs_type="ram").unwrapped  # a screen is fetched only where it is pooled
    emulator = game.get_wrapper_attr("ale")
    emulator.use_built_in_labels(settings.id, staged)
    screens = atari_wrapper(game, raw, lambda ram: emulator.indexed_screen())
    env = StackedEnv(screens, raw, {None: WarpedScreens(settings.objects)}, Stacking(DEPTH), settings.objects)
    env.staging = emulator.staging
    return env
