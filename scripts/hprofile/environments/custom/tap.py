"""The place where a game's picture comes out, under all wrappers. It is labeled, repainted and scored there."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

import cv2
import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment
from hprofile.environments.custom.inputs import Image
from hprofile.environments.labeled import Record, Snapshot
from hprofile.environments.repaint import Repaint, repainted
from hprofile.errors import HProfileError
from hprofile.registry import ENVIRONMENTS

Paint = Callable[[np.ndarray, Snapshot], np.ndarray]  # from a picture and its masks to the picture that is shown


def painting(edits: Sequence[Repaint]) -> Paint:
    """Give the function that applies these edits."""
    return lambda frame, snapshot: repainted(frame, snapshot(), edits) if edits else frame


def is_ale(env: gym.Env) -> bool:
    """Tell whether the Atari emulator lies under an environment."""
    return hasattr(env.unwrapped, "ale")


def is_rgb(space: gym.Space) -> bool:
    """Tell whether observations are (y, x, RGB) pictures of bytes."""
    return isinstance(space, gym.spaces.Box) and space.dtype == np.uint8 and space.shape[2:] == (3,)


def shipped_game(env: gym.Env) -> str:
    """Give the id of the shipped game whose labels fit an environment, or "" if there is none."""
    made_with = env.unwrapped.spec.kwargs if is_ale(env) and env.unwrapped.spec else {}
    name = str(made_with.get("game", "")).title().replace("_", "") + "NoFrameskip-v4"
    if name not in ENVIRONMENTS.entries:
        return ""
    if made_with.get("mode") or made_with.get("difficulty"):
        raise HProfileError("`mode` and `difficulty` change the game that the built-in labels are for. Give 'objects'.")
    return name


class Tap:
    """What is known at that place about one environment.

    Attributes:
        picture: The latest picture, before it was painted.
        is_due: Whether the agent's episode has ended, so that a restart of the game ends the game too.
    """

    def __init__(self, record: Record, paint: Paint) -> None:
        self.record, self._paint = record, paint
        self.picture, self.is_due, self._is_over = np.zeros(0, np.uint8), False, False

    def shown(self, picture: np.ndarray, snapshot: Snapshot) -> np.ndarray:
        """Note a picture with its masks, and give what the wrappers get in its place."""
        painted = self._paint(picture, snapshot)
        self.picture, self.record.picture, self.record.snapshots = picture, painted.copy, (snapshot,)
        return painted

    def count(self, reward: float, terminated: bool, truncated: bool) -> None:
        """Count the game's own reward, before any wrapper has clipped it."""
        if not self._is_over:
            self.record.add(reward, terminated, truncated)
            self._is_over = terminated or truncated

    def start(self) -> None:
        """Begin a new game."""
        self.count(0.0, terminated=False, truncated=self.is_due)
        self.record.score, self.is_due, self._is_over = 0.0, False, False


class _TappedPictures(gym.Wrapper):
    def __init__(self, env: gym.Env, tap: Tap, image: Image) -> None:
        super().__init__(env)
        self._tap, self._image = tap, image

    def _shown(self, observation: Any) -> np.ndarray:
        picture = np.array(observation)
        return self._tap.shown(picture, self._image.snapshot(picture)).copy()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self._tap.start()
        observation, info = self.env.reset(seed=seed, options=options)
        return self._shown(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._tap.count(float(reward), terminated, truncated)
        return self._shown(observation), reward, terminated, truncated, info


class _TappedEmulator:
    """A stand-in for an `ALEInterface`. Gymnasium's AtariPreprocessing reads the screen from it, past all wrappers."""

    def __init__(self, env: Any, tap: Tap, settings: CustomEnvironment, staged: bool) -> None:
        from hprofile.environments.atari import rules  # which brings in the emulator

        self._ale, self._tap, self._previous_ram = env.ale, tap, env.ale.getRAM()
        self._rules = rules(settings.found.game) if settings.found.game else None
        self._stage = getattr(self._rules, "stage", None) if staged else None
        if not self._rules:
            screen = gym.spaces.Box(0, 255, (*env.ale.getScreenDims(), 3), np.uint8)
            self._image = Image(screen, settings.selections, settings, env)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ale, name)

    def reset_game(self) -> None:
        self._tap.start()
        self._ale.reset_game()
        self._previous_ram = self._ale.getRAM()

    def act(self, *action: Any) -> float:
        if self._stage:
            self._stage(self._ale)
        self._previous_ram = self._ale.getRAM()
        reward = self._ale.act(*action)
        self._tap.count(reward, self._ale.game_over(with_truncation=False), self._ale.game_truncated())
        return reward

    def _painted(self) -> np.ndarray:
        from hprofile.environments.atari.games import Frame

        screen = self._ale.getScreenRGB()
        if not self._rules:
            return self._tap.shown(screen, self._image.snapshot(screen))
        frame = Frame(self._ale.getScreen(), self._ale.getRAM(), self._previous_ram)
        return self._tap.shown(screen, functools.cache(functools.partial(self._rules.masks, frame)))

    def getScreenRGB(self, out: np.ndarray | None = None) -> np.ndarray:
        return _into(out, self._painted())

    def getScreenGrayscale(self, out: np.ndarray | None = None) -> np.ndarray:
        painted, grey = self._painted(), self._ale.getScreenGrayscale()
        if painted is not self._tap.picture:  # the emulator rounds in its own way, which is kept where it can be
            is_same = cv2.inRange(painted, self._tap.picture, self._tap.picture) > 0
            grey = np.where(is_same, grey, cv2.cvtColor(painted, cv2.COLOR_RGB2GRAY))
        return _into(out, grey)


def _into(out: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    if out is None:
        return values.copy()
    out[...] = values.reshape(out.shape)
    return out


def tapped(env: gym.Env, tap: Tap, settings: CustomEnvironment, staged: bool) -> gym.Env:
    """Put the tap on a game that gives RGB pictures. With ALE or `on_screen`, it goes under the game's wrappers."""
    if is_ale(env):
        game: Any = env.unwrapped
        game.ale = _TappedEmulator(game, tap, settings, staged)
        return env
    if settings.on_screen and isinstance(env, gym.Wrapper):
        env.env = tapped(env.env, tap, settings, staged)
        return env
    assert isinstance(env.observation_space, gym.spaces.Box)
    return _TappedPictures(env, tap, Image(env.observation_space, settings.selections, settings, env))


def staging_of(settings: CustomEnvironment, staged: bool) -> str:
    """Say how a tapped game departs from normal play, if it does."""
    if not (staged and settings.found.game):
        return ""
    from hprofile.environments.atari import rules

    return getattr(rules(settings.found.game), "STAGING", "")


def as_frame(image: Any, what: str) -> np.ndarray:
    """Give a copy of an image or a stack of them as (channels, y, x), in bytes or float32."""
    values = np.asarray(image)
    if values.ndim not in (2, 3, 4) or values.dtype.kind not in "biuf":
        raise HProfileError(
            f"{what} must give an image, not {values.dtype} of shape {values.shape}. To flatten it, start the network"
            " with nn.Flatten()."
        )
    if values.ndim == 4:
        return np.concatenate([as_frame(frame, what) for frame in values])
    if values.ndim == 2 or np.argmin(values.shape) != 0:  # SB3's rule
        values = np.moveaxis(np.atleast_3d(values), -1, 0)
    return np.array(values, np.uint8 if values.dtype == np.uint8 else np.float32, order="C")
