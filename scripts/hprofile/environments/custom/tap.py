"""The place where an environment's picture comes out, under the user's wrappers. Interventions act there."""

from typing import TYPE_CHECKING, Any

import cv2
import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment
from hprofile.environments.custom.image import Image
from hprofile.environments.custom.rewards import own_rewards
from hprofile.environments.object_env import Info, RawEpisode, Step
from hprofile.errors import HProfileError
from hprofile.interventions import Screen
from hprofile.registry import ENVIRONMENTS

if TYPE_CHECKING:  # which would bring in the emulator
    from hprofile.environments.atari.emulator import Emulator


def is_ale(env: gym.Env) -> bool:
    """Return whether the Atari emulator lies under an environment."""
    return hasattr(env.unwrapped, "ale")


def is_rgb(space: gym.Space) -> bool:
    """Return whether observations are (y, x, RGB) pictures of bytes."""
    return isinstance(space, gym.spaces.Box) and space.dtype == np.uint8 and space.shape[2:] == (3,)


def shipped_game(env: gym.Env) -> str:
    """Return the id of the shipped game whose labels fit an environment, or "" if there is none."""
    made_with = env.unwrapped.spec.kwargs if is_ale(env) and env.unwrapped.spec else {}
    name = str(made_with.get("game", "")).title().replace("_", "") + "NoFrameskip-v4"
    if name not in ENVIRONMENTS.entries:
        return ""
    if made_with.get("mode") or made_with.get("difficulty"):
        raise HProfileError("`mode` and `difficulty` change the game that the built-in labels are for. Give 'objects'.")
    return name


def label_emulator(env: gym.Env, settings: CustomEnvironment, staged: bool) -> "Emulator":
    """Return an ALE game's emulator, which from now on labels its screen by built-in rules or by the user's objects."""
    emulator = env.get_wrapper_attr("ale")
    if game := settings.found.game or (settings.id if settings.has_built_in_labels else ""):
        emulator.use_built_in_labels(game, staged)
    else:
        screen = gym.spaces.Box(0, 255, (*emulator.getScreenDims(), 3), np.uint8)
        emulator.label = Image(screen, settings.selections, settings, env).snapshot
    return emulator


class Tap:
    """What is known at that place about one environment.

    Attributes:
        screen: The latest screen, before the intervention.
        is_due: Whether the wrappers have ended their episode, so that a reset under them ends the whole one too.
    """

    screen: Screen

    def __init__(self, raw: RawEpisode) -> None:
        self.raw = raw
        self.is_due = False
        self._is_over = False

    def shown(self, screen: Screen) -> np.ndarray:
        """Note a screen, and return the pixels that the wrappers get in its place."""
        self.screen = screen
        self.raw.screens = (self.raw.intervention.on_screen(screen),)
        return self.raw.screens[0].pixels

    def count(self, reward: float, terminated: bool, truncated: bool) -> None:
        """Count the environment's own reward, before any wrapper has clipped it."""
        if not self._is_over:
            self.raw.add(reward, terminated, truncated)
            self._is_over = terminated or truncated

    def start(self) -> None:
        """Begin a new episode."""
        if self.is_due and not self._is_over:
            self.raw.end(terminated=False)
        self.raw.start()
        self.is_due = self._is_over = False


class _TappedPictures(gym.Wrapper):
    def __init__(self, env: gym.Env, tap: Tap, image: Image) -> None:
        super().__init__(env)
        self._tap = tap
        self._image = image

    def _shown(self, observation: np.ndarray) -> np.ndarray:
        pixels = np.array(observation)
        return self._tap.shown(Screen(pixels, self._image.snapshot(pixels))).copy()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._tap.start()
        return self._shown(observation), info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._tap.count(float(reward), terminated, truncated)
        return self._shown(observation), reward, terminated, truncated, info


class _TappedEmulator:
    """A tap on the emulator itself, since Gymnasium's AtariPreprocessing reads its screen past all wrappers."""

    def __init__(self, emulator: "Emulator", tap: Tap) -> None:
        self._emulator = emulator
        self._tap = tap

    def __getattr__(self, name: str) -> Any:
        return getattr(self._emulator, name)

    def reset_game(self) -> None:
        self._tap.start()
        self._emulator.reset_game()

    def act(self, *action: Any) -> float:
        reward = self._emulator.act(*action)
        self._tap.count(reward, self._emulator.game_over(with_truncation=False), self._emulator.game_truncated())
        return reward

    def getScreenRGB(self, out: np.ndarray | None = None) -> np.ndarray:
        return _into(out, self._tap.shown(self._emulator.screen()))

    def getScreenGrayscale(self, out: np.ndarray | None = None) -> np.ndarray:
        screen = self._emulator.screen()
        shown, grey = self._tap.shown(screen), self._emulator.getScreenGrayscale()
        if shown is not screen.pixels:  # the emulator rounds in its own way, which is kept where it can be
            is_same = cv2.inRange(shown, screen.pixels, screen.pixels) > 0
            grey = np.where(is_same, grey, cv2.cvtColor(shown, cv2.COLOR_RGB2GRAY))
        return _into(out, grey)


def _into(out: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    if out is None:
        return values.copy()
    out[...] = values.reshape(out.shape)
    return out


def tapped(env: gym.Env, tap: Tap, settings: CustomEnvironment, staged: bool) -> gym.Env:
    """Put the tap on an environment that gives RGB pictures. With ALE or `on_screen`, it goes under all wrappers."""
    if is_ale(env):
        game: Any = env.unwrapped
        game.ale = _TappedEmulator(label_emulator(env, settings, staged), tap)
        return env
    if settings.on_screen and isinstance(env, gym.Wrapper):
        env.env = tapped(env.env, tap, settings, staged)
        return env
    assert isinstance(env.observation_space, gym.spaces.Box)
    tap.raw.own_rewards = own_rewards(env, settings)
    return _TappedPictures(env, tap, Image(env.observation_space, settings.selections, settings, env))
