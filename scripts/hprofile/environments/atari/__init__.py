"""Real Atari games through ale-py."""

import ale_py
import gymnasium as gym

from hprofile.config.environments import Environment
from hprofile.environments.atari.emulator import make_game
from hprofile.environments.frames import DEPTH, WarpedScreens
from hprofile.environments.object_env import RawEpisode, Step
from hprofile.environments.preprocessing import atari_wrapper
from hprofile.environments.stacking import StackedEnv, Stacking

gym.register_envs(ale_py)
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class _BareFrames(gym.Wrapper):
    """A game's frames without the observation and the info that `AtariEnv` fetches for each."""

    def __init__(self, game: gym.Env) -> None:
        super().__init__(game)
        self._ale = game.get_wrapper_attr("ale")
        self._actions = self._ale.getMinimalActionSet()

    def step(self, action: int) -> Step:
        ale = self._ale
        return None, ale.act(self._actions[action]), ale.game_over(False), ale.game_truncated(), {}


def make(settings: Environment, raw: RawEpisode, staged: bool) -> StackedEnv:
    """Build a shipped game with SB3's preprocessing and its labels."""
    game = _BareFrames(make_game(settings.id, obs_type="ram").unwrapped)
    emulator = game.get_wrapper_attr("ale")
    emulator.use_built_in_labels(settings.id, staged)
    screens = atari_wrapper(game, raw, lambda _: emulator.indexed_screen())
    env = StackedEnv(screens, raw, {None: WarpedScreens(settings.objects)}, Stacking(DEPTH), settings.objects)
    env.staging = emulator.staging
    return env
