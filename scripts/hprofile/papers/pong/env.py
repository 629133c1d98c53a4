"""The game as a Gymnasium environment of RGB frames, drawn by pygame."""

import os
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.config.base import validate
from hprofile.errors import HProfileError, unknown
from hprofile.papers.pong import scene
from hprofile.papers.pong.game import ACTIONS, HEIGHT, WIDTH, Game
from hprofile.papers.pong.settings import PongOptions

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

ZOOM = 4  # of the window


class PongEnv(gym.Env):
    """One frame a step, like ALE's NoFrameskip games, so that SB3's AtariWrapper applies.

    With `labels=True`, `info["labels"]` is a (210, 160) image: 0 is background, and i + 1 is `objects[i]`.
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 60}  # noqa: RUF012
    ale = SimpleNamespace(lives=int)  # SB3's EpisodicLifeEnv asks for lives; Pong has 0

    def __init__(self, version: int, render_mode: str | None = None, labels: bool = False, **options: Any) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise HProfileError(unknown("render_mode", render_mode, self.metadata["render_modes"]))
        self.version = version
        self.render_mode = render_mode
        self.options = validate(PongOptions, options, "Pong options")
        absent = ["B2"] * (not version) + ["score", "opponent_score"] * (not self.options.show_scores)
        self.objects = tuple(name for name in scene.NAMES if name not in absent)
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self.observation_space = gym.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        self._labels = labels
        self._palette = scene.palette(self.options)
        self._blank = np.full((HEIGHT, WIDTH, 3), self.options.background, np.uint8)
        self._window: pygame.Surface | None = None

    def get_action_meanings(self) -> list[str]:
        """Name the actions, as ALE's games do."""
        return list(ACTIONS)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.game = Game(self.version, self.options, self.np_random)
        return self._observe(), self._info()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(ACTIONS):
            raise HProfileError(f"Pong's actions are 0, 1 and 2 ({', '.join(ACTIONS)}), not {action}.")
        reward = self.game.tick(int(action))
        return self._observe(), float(reward), self.game.over, self.game.out_of_time, self._info()

    def render(self) -> Any:
        frame = self._observe() if self.render_mode else None
        return frame if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if self._window is not None:
            pygame.display.quit()
            self._window = None

    def _observe(self) -> np.ndarray:
        frame = self._draw()
        if self.render_mode == "human":
            self._show(frame)
        return frame

    def _show(self, frame: np.ndarray) -> None:
        """Show a frame, and return when the next one is due."""
        if self._window is None or not pygame.display.get_init():  # another environment may have closed the display
            try:
                pygame.display.init()
                self._window = pygame.display.set_mode((ZOOM * WIDTH, ZOOM * HEIGHT))
            except pygame.error as error:
                raise HProfileError(f"cannot open a window: {error}. Use render_mode='rgb_array'.") from error
            pygame.display.set_caption("Custom Pong")
            self._clock = pygame.time.Clock()
        picture = pygame.image.frombuffer(frame.data, (WIDTH, HEIGHT), "RGB")
        self._window.blit(pygame.transform.scale_by(picture, ZOOM), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(self.metadata["render_fps"])

    def _draw(self) -> np.ndarray:
        frame = self._blank.copy()
        surface = pygame.image.frombuffer(frame.data, (WIDTH, HEIGHT), "RGB")
        for label, *rectangle in scene.sprites(scene.scene_of(self.game)):
            surface.fill(self._palette[label], surface.get_rect().clip(rectangle))
        return frame

    def _info(self) -> dict[str, Any]:
        if not self._labels:
            return {}
        numbers = np.zeros(len(self._palette), np.uint8)
        numbers[[scene.NAMES[name] for name in self.objects]] = range(1, len(self.objects) + 1)
        return {"labels": numbers[scene.label_image(scene.scene_of(self.game))]}
