"""Real Atari games through ale-py."""

import functools
import importlib
import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import ale_py
import gymnasium as gym

from hprofile.config.environments import Environment
from hprofile.environments.atari.games import Frame
from hprofile.environments.frames import FrameStack
from hprofile.environments.labeled import Snapshot
from hprofile.environments.preprocessing import preprocess
from hprofile.environments.repaint import Repaint

gym.register_envs(ale_py)
ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class Console(gym.Wrapper):
    """A game that keeps the emulator state which its mask rules read."""

    def __init__(self, env: gym.Env, game: ModuleType, staged: bool) -> None:
        super().__init__(env)
        self._ale = env.get_wrapper_attr("ale")
        self._game, self._staged = game, staged
        self._previous_ram = self._ale.getRAM()

    def step(self, action: Any) -> Any:
        if self._staged:
            self._game.stage(self._ale)
        self._previous_ram = self._ale.getRAM()
        return self.env.step(action)

    def snapshot(self) -> Snapshot:
        """Keep the present frame, and give a function that labels it."""
        frame = Frame(self._ale.getScreen(), self._ale.getRAM(), self._previous_ram)
        return functools.partial(self._game.masks, frame)


def rules(game: str) -> ModuleType:
    """Import a game's rules. Those of `SpaceInvadersNoFrameskip-v4` are in `games/space_invaders.py`."""
    name = "_".join(re.findall("[A-Z][a-z]*", game.removesuffix("NoFrameskip-v4"))).lower()
    return importlib.import_module(f"{__name__}.games.{name}")


def make(settings: Environment, repaint: Sequence[Repaint], staged: bool) -> FrameStack:
    """Build a shipped game with SB3's preprocessing and its labels."""
    return with_labels(gym.make(settings.id, disable_env_checker=True), settings, repaint, staged)


def with_labels(env: gym.Env, settings: Environment, repaint: Sequence[Repaint], staged: bool) -> FrameStack:
    """Put SB3's preprocessing and a shipped game's labels on any version of that game, such as a sticky one."""
    game = rules(settings.id)
    staging = getattr(game, "STAGING", "") if staged else ""
    console = Console(env, game, bool(staging))
    return preprocess(console, console.snapshot, settings.objects, repaint, staging)
