"""An Atari game that can be saved, edited and played on from any step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, SupportsInt, cast

import gymnasium as gym
import numpy as np
from ale_py import ALEState

from hprofile.environments.atari.emulator import make_game, rules
from hprofile.environments.atari.games.amidar import Sprite
from hprofile.environments.atari.stacks import Finder, FrameFunction, Shot, Stack, View, check_frame_function
from hprofile.environments.frames import ATARI_SCREEN, DEPTH, FunctionOfScreens, sb3_frame
from hprofile.environments.object_env import Info, ObjectEnv, RawEpisode, Step
from hprofile.environments.preprocessing import atari_wrapper
from hprofile.environments.stacking import StackedEnv, Stacking
from hprofile.interventions import UNALTERED, Intervention, Screen
from hprofile.registry import ENVIRONMENTS

# Called before a frame is drawn, with the game and the number of the agent's steps since the saved state.
Edit = Callable[["EditableGame", int], None]


class SavedState(NamedTuple):
    """All that it takes to play on from one step of an episode."""

    emulator: ALEState
    stack: Stack
    lives: int


class EditableGame(gym.Wrapper):
    """A game that gives one frame a step, before each of which an edit may be made.

    An edit may read `ram` and `sprites`, `write`, and set that frame's `action` and its intervention `on_screen`.
    """

    def __init__(self, name: str) -> None:
        super().__init__(make_game(name, obs_type="ram").unwrapped)
        self.ale = self.env.get_wrapper_attr("ale")
        self.ale.use_built_in_labels(name, staged=False)
        self._rules = rules(name)
        self.edit: Edit | None = None
        self.steps = 0
        self.sprites: list[Sprite] = []

    @property
    def ram(self) -> np.ndarray:
        """A copy of the console's 128 bytes."""
        return self.ale.getRAM()

    def write(self, values: Mapping[int, int]) -> None:
        """Write bytes to the console's RAM, by address."""
        for address, value in values.items():
            self.ale.setRAM(int(address), int(value))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        self.edit = None
        self.sprites = []
        return self.env.reset(seed=seed, options=options)

    def step(self, action: SupportsInt) -> Step:
        self._before = self.ale.cloneState(), self.sprites
        self._asked = self.action = int(action)
        self.on_screen = UNALTERED
        unedited = edited = self._track()
        if self.edit:
            self.edit(self, self.steps)
            edited = self._track()
        ram, reward, terminated, truncated, info = self.env.step(self.action)
        if edited is not unedited and (edited != unedited).any():  # ALE would count a rewritten score as points won
            reward = self._rules.score(ram) - self._rules.score(edited)
        return ram, reward, terminated, truncated, info

    def shot(self) -> Screen:
        """Return the frame that has just been drawn."""
        pixels = self.ale.getScreenRGB()
        shot = Shot(pixels, self.ale.label(pixels))
        shot.frame = self.ale.console_frame()
        shot.sprites = self.sprites
        shot.action = self._asked
        shot.before = self._before
        return self.on_screen.on_screen(shot)

    def redraw(self, shot: Shot) -> Screen:
        """Draw a frame again from its own state, with the edit made to that."""
        state, self.sprites = shot.before
        self.ale.restoreState(state)
        self.step(shot.action)
        return self.shot()

    def _track(self) -> np.ndarray:
        ram = self.ram
        if hasattr(self._rules, "track"):
            self.sprites = self._rules.track(self.sprites, ram)
        return ram


class _Views(FunctionOfScreens):
    def __init__(self, objects: Sequence[str], frame: FrameFunction, find: Finder) -> None:
        super().__init__(objects, frame, (*ATARI_SCREEN, 3))
        self._find = find

    def frame(self, screens: Sequence[Screen]) -> View:
        return View(cast(Sequence[Shot], screens), self, self._find)


class BranchingEnv(StackedEnv):
    """A shipped game under SB3's preprocessing, which `reset(options={"state": env.save()})` takes back in time.

    `find` finds the regions of a shot. `frame` takes the place of SB3's grey and resizing.
    """

    def __init__(self, name: str, find: Finder = lambda shot: {}, frame: FrameFunction = sb3_frame) -> None:
        check_frame_function(frame)
        self.game = EditableGame(name)
        raw = RawEpisode()
        objects = ENVIRONMENTS[name].objects
        screens = atari_wrapper(self.game, raw, lambda ram: self.game.shot())
        super().__init__(screens, raw, {None: _Views(objects, frame, find)}, Stacking(DEPTH), objects)

    @property
    def stack(self) -> Stack:
        """The present observation, with the shots that it was made from."""
        return Stack(cast(tuple[View, ...], tuple(self.frames[None])))

    def save(self) -> SavedState:
        """Return the present state, to branch from later."""
        return SavedState(self.game.ale.cloneState(), self.stack, self.env.get_wrapper_attr("lives"))

    def step(self, action: SupportsInt) -> Step:
        self.game.steps += 1
        return super().step(action)

    def apply(self, edit: Edit, lasting: bool) -> None:
        """Draw every frame of the stack again from its own edited state. A lasting edit precedes later frames too.

        So the agent never sees the edit happen, and no time passes.
        """
        self.game.edit = edit
        self._show_views([[self.game.redraw(shot) for shot in view.shots] for view in self.stack.views])
        self.game.edit = edit if lasting else None

    def _start(self, seed: int | None, options: Info | None) -> Info:
        if not options or "state" not in options:
            return super()._start(seed, options)
        saved: SavedState = options["state"]
        self.game.ale.restoreState(saved.emulator)
        self.game.sprites = saved.stack.shots[-1].sprites
        self.game.edit = None
        self.game.steps = 0
        self.env.set_wrapper_attr("lives", saved.lives)
        self.raw.episode_return = 0.0
        self._show_views([view.shots for view in saved.stack.views])
        return {}

    def _show_views(self, views: Sequence[Sequence[Screen]]) -> None:
        for index, screens in enumerate(views):
            self.observation = self._observe(screens, is_first=not index)
        self.raw.screens = views[-1]


@dataclass
class EditState(Intervention):
    """An edit of a `BranchingEnv`'s state."""

    edit: Edit
    lasting: bool = False

    def on_state(self, env: ObjectEnv) -> None:
        assert isinstance(env, BranchingEnv)
        env.apply(self.edit, self.lasting)
