"""ALE's emulator, with its ROM loaded only once and with the labels of its screen."""

import functools
import importlib
import re
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np

from hprofile.environments.atari.games import ConsoleFrame
from hprofile.environments.atari.palette import NTSC
from hprofile.interventions import Screen, Snapshot
from hprofile.interventions.screen import IndexedScreen

STICKY = "repeat_action_probability"
_ALE_DEFAULT_STICKY = 0.25


def rules(game: str) -> ModuleType:
    """Import a game's rules. Those of `SpaceInvadersNoFrameskip-v4` are in `games/space_invaders.py`."""
    name = "_".join(re.findall("[A-Z][a-z]*", game.removesuffix("NoFrameskip-v4"))).lower()
    return importlib.import_module(f"hprofile.environments.atari.games.{name}")


class Emulator:
    """A stand-in for an `AtariEnv`'s `ale`, which gives the same episodes frame for frame.

    A seeded reset loads the ROM again, which takes as long as a thousand frames. Here it restores the state of the
    first loading. Only loading seeds ALE's sticky actions, so those are drawn here, from the same random numbers.

    Attributes:
        label: Returns the function that labels the present frame, from its RGB pixels.
        staging: How play departs from the normal, if it does.
    """

    label: Callable[[np.ndarray], Snapshot]
    staging = ""

    def __init__(self, ale: ale_py.ALEInterface, sticky: float) -> None:
        """`ale` has just loaded its ROM, without sticky actions."""
        self._ale = ale
        self._sticky = sticky
        self._switched_on = ale.cloneState()
        self._stage: Callable[[ale_py.ALEInterface], None] | None = None
        ale.setFloat(STICKY, sticky)  # for whoever asks: ALE reads it only when it loads
        self.loadROM()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        method = getattr(self._ale, name)
        setattr(self, name, method)  # so that the next call is direct
        return method

    def loadROM(self, path: object = None) -> None:
        self._ale.restoreState(self._switched_on)
        self._repeats = _repeats(self._ale.getInt("random_seed"), self._sticky)
        self._action: tuple[Any, ...] = (ale_py.Action.NOOP,)

    def reset_game(self) -> None:
        self._ale.reset_game()
        self._previous_ram = self._ale.getRAM()

    def act(self, *action: Any) -> float:
        if self._stage:
            self._stage(self._ale)
        if not (self._sticky and next(self._repeats)):
            self._action = action
        self._previous_ram = self._ale.getRAM()
        return self._ale.act(*self._action)

    def use_built_in_labels(self, game: str, staged: bool) -> None:
        """Label the screen by a shipped game's rules. `staged` lets those bring a rare object on screen."""
        module = rules(game)
        self._masks = module.masks
        self.label = lambda pixels: functools.partial(module.masks, self.console_frame())
        if staged and hasattr(module, "stage"):
            self._stage, self.staging = module.stage, module.STAGING

    def console_frame(self) -> ConsoleFrame:
        """Return what the rules of a game read to label the present frame."""
        return ConsoleFrame(self._ale.getScreen(), self._ale.getRAM(), self._previous_ram)

    def indexed_screen(self) -> IndexedScreen:
        """Return the present frame of a game with built-in labels, without drawing it in RGB."""
        frame = self.console_frame()
        return IndexedScreen(frame.screen, functools.partial(self._masks, frame), NTSC)

    def screen(self) -> Screen:
        """Return the present frame."""
        pixels = self._ale.getScreenRGB()
        return Screen(pixels, self.label(pixels))


def _repeats(seed: int, sticky: float) -> Iterator[bool]:
    """Yield for each frame whether the last action is repeated. ALE draws for both players from a Mersenne Twister."""
    twister = np.random.RandomState(seed % 2**32)
    while True:
        yield from (twister.randint(2**32, size=1024, dtype=np.uint32)[::2] / 2**32 < sticky).tolist()


def make_game(name: str, **options: Any) -> gym.Env:
    """Make an ALE game by its id, with an `Emulator` under it."""
    sticky = (gym.spec(name).kwargs | options).get(STICKY, _ALE_DEFAULT_STICKY)
    options[STICKY] = 0.0
    env = gym.make(name, disable_env_checker=True, **options)
    game: Any = env.unwrapped
    game.ale = Emulator(game.ale, sticky)
    return env


def install_emulator(env: gym.Env) -> None:
    """Put an `Emulator` under an ALE game that the user's code has made."""
    game: Any = env.unwrapped
    if not isinstance(game.ale, ale_py.ALEInterface):
        return
    sticky = game.ale.getFloat(STICKY)
    if sticky or game.ale.getFrameNumber():
        game.ale.setFloat(STICKY, 0.0)
        game.load_game()
    game.ale = Emulator(game.ale, sticky)
