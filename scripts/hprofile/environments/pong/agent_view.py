"""Custom Pong as the agent sees it, without drawing the RGB frames that preprocessing would discard."""

import functools
from collections.abc import Sequence
from typing import Any

import cv2
import gymnasium as gym
import numpy as np

from hprofile.config.pong import Pong
from hprofile.environments.frames import SIZE, SKIP, FrameStack
from hprofile.environments.labeled import Record
from hprofile.environments.pong import scene
from hprofile.environments.pong.game import ACTIONS, HEIGHT, OPENING_PAUSE, WIDTH, Game
from hprofile.environments.repaint import Repaint
from hprofile.environments.resizing import TileResizer


def version_of(settings: Pong) -> int:
    return gym.spec(settings.id).kwargs["version"]


def greys(settings: Pong) -> np.ndarray:
    """The grey of each pair of labels. Frames are pooled by channel before they are greyed, so it depends on both."""
    colours = np.zeros((16, 3), np.uint8)
    colours[: scene.WALL + 1] = scene.palette(settings)
    return cv2.cvtColor(np.maximum(colours[:, None], colours[None]), cv2.COLOR_RGB2GRAY).ravel()


class Simulator(gym.Env):
    """`PongEnv` under SB3's AtariWrapper, random draws included, up to the resizing.

    A pixel's byte holds its labels in the two pooled frames, and `greys` has its grey.
    """

    def __init__(self, settings: Pong) -> None:
        self.version, self.settings, self.record = version_of(settings), settings, Record()
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self.observation_space = gym.spaces.Box(0, 255, (HEIGHT, WIDTH), np.uint8)
        self.record.picture = lambda: np.array(scene.palette(settings), np.uint8)[scene.label_image(self.game)]
        self._pooled: dict[int, np.ndarray] = {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.game = Game(self.version, self.settings, self.np_random)
        for _ in range(self.np_random.integers(1, OPENING_PAUSE + 1)):
            self.game.tick(0)
        self.record.score = 0.0
        image = scene.label_image(self.game)
        return self._observe(image, image), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        game, action, reward = self.game, int(action), 0
        for slot in range(2 - SKIP, 2):
            reward += game.tick(action)
            if slot >= 0:
                self._pooled[slot] = scene.label_image(game)
            if game.over or game.cut_off:
                break
        self.record.add(reward, game.over, game.cut_off)
        clipped = float((reward > 0) - (reward < 0))
        return self._observe(self._pooled[0], self._pooled[1]), clipped, game.over, game.cut_off, {}

    def _observe(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        self.record.snapshots = functools.partial(scene.masks, first), functools.partial(scene.masks, second)
        return first * np.uint8(16) + second


def make(settings: Pong, repaint: Sequence[Repaint], staged: bool) -> FrameStack:
    if repaint:  # works on RGB frames
        from hprofile.environments.preprocessing import preprocess  # brings in SB3

        game = gym.make(settings.id, disable_env_checker=True, **settings.model_dump(exclude={"id"}))
        return preprocess(game, game.get_wrapper_attr("snapshot"), settings.objects, repaint)
    simulator, screens = Simulator(settings), TileResizer(1, greys(settings))
    frame = gym.spaces.Box(0, 255, (SIZE, SIZE), np.uint8)
    drawn: gym.Env = gym.wrappers.TransformObservation(simulator, lambda pooled: screens.draw(pooled[None])[0], frame)
    return FrameStack(drawn, simulator.record, settings.objects)
