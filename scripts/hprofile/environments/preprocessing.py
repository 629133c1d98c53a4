"""SB3's Atari preprocessing, with labels and interventions at the point where screens are pooled."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
from stable_baselines3.common import atari_wrappers

from hprofile.environments.frames import DEPTH, SKIP, WarpedScreens
from hprofile.environments.object_env import CountReturn, Info, RawEpisode
from hprofile.environments.skipping import FrameSkip
from hprofile.environments.stacking import StackedEnv, Stacking
from hprofile.interventions import Screen, Snapshot

NOOPS = range(1, 31)


class EpisodicLife(atari_wrappers.EpisodicLifeEnv):
    """A version of SB3's wrapper in which a seeded reset always starts a new episode, even in the middle of one."""

    def reset(self, **kwargs: Any) -> tuple[Any, Info]:
        self.was_real_done = self.was_real_done or kwargs.get("seed") is not None
        return super().reset(**kwargs)


def atari_wrapper(game: gym.Env, raw: RawEpisode, look: Callable[[Any], Screen]) -> gym.Env:
    """Put the layers of SB3's AtariWrapper over a game, in their order, except for the pooling and the resizing."""
    env: gym.Env = EpisodicLife(CountReturn(FrameSkip(game, raw, look, SKIP, True, NOOPS), raw))
    if "FIRE" in game.get_wrapper_attr("get_action_meanings")():
        env = atari_wrappers.FireResetEnv(env)
    return atari_wrappers.ClipRewardEnv(env)


def preprocess(game: gym.Env, snapshot: Callable[[], Snapshot], objects: Sequence[str], raw: RawEpisode) -> StackedEnv:
    """Put SB3's AtariWrapper and VecFrameStack over a game that gives one RGB frame a step.

    `snapshot` is called just after a frame, and returns a function that gives that frame's masks.
    """
    env = atari_wrapper(game, raw, lambda pixels: Screen(pixels.copy(), snapshot()))
    return StackedEnv(env, raw, {None: WarpedScreens(objects)}, Stacking(DEPTH), objects)
