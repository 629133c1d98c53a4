"""Custom Pong as the agent sees it, without drawing the RGB frames that preprocessing would discard."""

import functools
from collections.abc import Sequence
from typing import Any

import cv2
import gymnasium as gym
import numpy as np

from hprofile.config.environments import Pong, PongOptions
from hprofile.environments.frames import SIZE, SKIP, FrameStack
from hprofile.environments.labeled import Record
from hprofile.environments.pong import scene
from hprofile.environments.pong.game import ACTIONS, OPENING_PAUSE, Game
from hprofile.environments.repaint import Repaint


class Simulator(gym.Env):
    """Equals `PongEnv` under SB3's AtariWrapper bit for bit, random draws included."""

    def __init__(self, version: int, options: PongOptions) -> None:
        self.version, self.options, self.record = version, options, Record()
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self.observation_space = gym.spaces.Box(0, 255, (SIZE, SIZE), np.uint8)
        # Frames are pooled by channel before they are greyed, so the grey depends on both frames' labels.
        colours = np.zeros((16, 3), np.uint8)
        colours[: scene.WALL + 1] = scene.palette(options)
        self._grey = cv2.cvtColor(np.maximum(colours[:, None], colours[None]), cv2.COLOR_RGB2GRAY).ravel()
        self.record.picture = lambda: colours[scene.label_image(self.game)]
        self._pooled: dict[int, np.ndarray] = {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.game = Game(self.version, self.options, self.np_random)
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
        grey = cv2.LUT(first * np.uint8(16) + second, self._grey)
        return cv2.resize(grey, (SIZE, SIZE), interpolation=cv2.INTER_AREA)


def make(settings: Pong, repaint: Sequence[Repaint], staged: bool) -> FrameStack:
    if repaint:  # works on RGB frames
        from hprofile.environments.preprocessing import preprocess  # brings in SB3

        game = gym.make(settings.id, disable_env_checker=True, **settings.model_dump(exclude={"id"}))
        return preprocess(game, game.get_wrapper_attr("snapshot"), settings.objects, repaint)
    simulator = Simulator(gym.spec(settings.id).kwargs["version"], settings)
    return FrameStack(simulator, simulator.record, settings.objects)
