"""Custom Pong as the agent sees it, without drawing the RGB frames that preprocessing would discard."""

import functools
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.environments.frames import SKIP, FrameStack, StackShape
from hprofile.environments.labeled import Record
from hprofile.environments.repaint import Repaint
from hprofile.papers.pong import scene
from hprofile.papers.pong.game import ACTIONS, OPENING_PAUSE, Game
from hprofile.papers.pong.painter import Painter
from hprofile.papers.pong.settings import Pong, PongOptions


def stack_shape(settings: Pong) -> StackShape:
    """Give the shape of the agent's observations."""
    return StackShape(settings.frame_size, settings.frames, 3 if settings.colour else 1)


@functools.lru_cache(maxsize=4)
def painter_for(settings: Pong) -> Painter:
    """Give the one painter of all games with these settings, so that they share what it has drawn."""
    return Painter(settings)


class Match:
    """A game as SB3's AtariWrapper plays it, random draws included. `pooled` holds the two scenes of the last step."""

    def __init__(self, settings: Pong, rng: np.random.Generator) -> None:
        self.game = Game(settings.version, settings, rng)
        for _ in range(rng.integers(1, OPENING_PAUSE + 1)):
            self.game.tick(0)
        self.pooled = [scene.scene_of(self.game)] * 2

    def step(self, action: int) -> tuple[int, bool]:
        """Hold an action for `SKIP` frames. Return the unclipped reward, and whether the match has ended."""
        game, reward = self.game, 0
        for slot in range(2 - SKIP, 2):
            reward += game.tick(action)
            if slot >= 0:
                self.pooled[slot] = scene.scene_of(game)
            if game.over or game.frame >= game.options.max_frames:
                return reward, True
        return reward, False


class _Frames(gym.Env):
    """A game that gives what `PongEnv` gives under SB3's AtariWrapper."""

    def __init__(self, settings: Pong) -> None:
        self.settings, self.record, self._painter = settings, Record(), painter_for(settings)
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self.observation_space = gym.spaces.Box(0, 255, stack_shape(settings).frame, np.uint8)
        palette = np.array(scene.palette(settings), np.uint8)
        self.record.picture = lambda: palette[scene.label_image(scene.scene_of(self.game))]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._match = Match(self.settings, self.np_random)
        self.game, self.record.score = self._match.game, 0.0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward, _ = self._match.step(int(action))
        self.record.add(reward, self.game.over, self.game.out_of_time)
        return self._observe(), float(np.sign(reward)), self.game.over, self.game.out_of_time, {}

    def _observe(self) -> np.ndarray:
        first, second = self._match.pooled
        self.record.snapshots = functools.partial(scene.masks, first), functools.partial(scene.masks, second)
        frame = np.empty(self.observation_space.shape or (), np.uint8)
        self._painter.draw(first, second, frame)
        return frame


def make(settings: Pong, repaint: Sequence[Repaint], staged: bool) -> FrameStack:
    """Build one game with its labels. Repainting works on RGB frames, and so takes the slower way through them."""
    shape = stack_shape(settings)
    if repaint:
        from hprofile.environments.preprocessing import preprocess  # brings in SB3

        game = gym.make(
            f"hprofile:{settings.id}",
            disable_env_checker=True,
            **settings.model_dump(include={*PongOptions.model_fields}),
        )
        env = preprocess(game, game.get_wrapper_attr("snapshot"), settings.objects, repaint, shape=shape)
    else:
        frames = _Frames(settings)
        env = FrameStack(frames, frames.record, settings.objects, shape=shape)
    unwrapped: Any = env.unwrapped
    env.record.metrics = lambda: unwrapped.game.metrics()
    env.record.ends_by_time = not settings.opponent_misses  # no other end is open to an agent that plays well
    return env
