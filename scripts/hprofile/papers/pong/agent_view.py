"""Custom Pong as the agent sees it, without drawing the RGB frames that preprocessing would discard."""

import functools
from collections import deque
from collections.abc import Sequence

import gymnasium as gym
import numpy as np

from hprofile.environments.frames import SKIP, StackShape, WarpedScreens
from hprofile.environments.object_env import Info, RawEpisode, Step
from hprofile.environments.skipping import skip_frames
from hprofile.environments.stacking import StackedEnv, Stacking
from hprofile.interventions.screen import IndexedScreen, Palette, Screen
from hprofile.papers.pong import scene
from hprofile.papers.pong.game import ACTIONS, OPENING_PAUSE, Game
from hprofile.papers.pong.painter import Painter
from hprofile.papers.pong.settings import Pong


def stack_shape(settings: Pong) -> StackShape:
    """Return the shape of the agent's observations."""
    return StackShape(settings.frame_size, settings.frames, 3 if settings.colour else 1)


@functools.lru_cache(maxsize=4)
def painter_for(settings: Pong) -> Painter:
    """Return the one painter of all environments with these settings, so that they share what it has drawn."""
    return Painter(settings)


class Match:
    """A match as SB3's AtariWrapper plays it, random draws included. `pooled` holds the two scenes of the last step."""

    def __init__(self, settings: Pong, rng: np.random.Generator) -> None:
        self.game = Game(settings.version, settings, rng)
        for _ in range(rng.integers(1, OPENING_PAUSE + 1)):
            self.game.tick(0)
        self.pooled = deque([scene.scene_of(self.game)] * 2, maxlen=2)

    def step(self, action: int) -> tuple[float, bool]:
        """Hold an action for `SKIP` frames. Return the unclipped reward, and whether the match has ended."""
        reward, terminated, truncated, _ = skip_frames(self._tick, action, SKIP, scene.scene_of, self.pooled)
        return reward, terminated or truncated

    def _tick(self, action: int) -> Step:
        game = self.game
        return game, game.tick(action), game.over, game.frame >= game.options.max_frames, {}


class _SceneScreen(IndexedScreen):
    """A scene, whose pixels are drawn only for an intervention or for people."""

    def __init__(self, shown: scene.Scene, palette: Palette) -> None:
        self.scene = shown
        self.palette = palette
        self._snapshot = functools.partial(scene.masks, shown)
        self._masks = None

    @functools.cached_property
    def pixels(self) -> np.ndarray:  # type: ignore[override]
        return scene.label_image(self.scene)

    def copy(self) -> Screen:
        return IndexedScreen(self.pixels.copy(), self._snapshot, self.palette)


class _Matches(gym.Env):
    """What `PongEnv` gives under SB3's AtariWrapper, except that an observation is the screens to be pooled."""

    def __init__(self, settings: Pong, raw: RawEpisode) -> None:
        self.action_space = gym.spaces.Discrete(len(ACTIONS))
        self._settings = settings
        self._raw = raw
        self._palette = Palette(scene.palette(settings))
        raw.metrics = lambda: self.game.metrics()
        raw.ends_by_time = not settings.opponent_misses  # no other end is open to an agent that plays well

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Sequence[Screen], Info]:
        super().reset(seed=seed)
        self._match = Match(self._settings, self.np_random)
        self.game = self._match.game
        self._raw.episode_return = 0.0
        return self._screens(), {}

    def step(self, action: int) -> Step:
        reward, _ = self._match.step(int(action))
        self._raw.add(reward, self.game.over, self.game.out_of_time)
        return self._screens(), float(np.sign(reward)), self.game.over, self.game.out_of_time, {}

    def _screens(self) -> Sequence[Screen]:
        screens = (_SceneScreen(shown, self._palette) for shown in self._match.pooled)
        self._raw.screens = [self._raw.intervention.on_screen(screen) for screen in screens]
        return self._raw.screens


class _PaintedScenes(WarpedScreens):
    """The input of a Pong agent. Unless an intervention has edited the screens, the painter draws it far faster."""

    def __init__(self, settings: Pong) -> None:
        super().__init__(settings.objects, stack_shape(settings))
        self._painter = painter_for(settings)

    def draw(self, screens: Sequence[Screen]) -> np.ndarray:
        first, second = screens
        if not (isinstance(first, _SceneScreen) and isinstance(second, _SceneScreen)):
            return super().draw(screens)
        frame = np.empty(self.space.shape, np.uint8)
        self._painter.draw(first.scene, second.scene, frame)
        return frame


def make(settings: Pong, raw: RawEpisode, staged: bool) -> StackedEnv:
    """Build Custom Pong with its labels."""
    inputs = {None: _PaintedScenes(settings)}
    return StackedEnv(_Matches(settings, raw), raw, inputs, Stacking(settings.frames), settings.objects)
