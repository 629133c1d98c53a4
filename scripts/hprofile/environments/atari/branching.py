"""An Atari game that can be saved, edited and played on from any moment.

It plays as `preprocessing.preprocess` does, bit for bit. Those wrappers keep state that cannot be cloned; here all
of it is in a `Moment`.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import gymnasium as gym
import numpy as np

from hprofile.environments.atari import rules
from hprofile.environments.atari.games import Frame
from hprofile.environments.atari.stacks import Finder, FrameFunction, Shot, Stack, View, check_frame_function
from hprofile.environments.frames import DEPTH, SKIP, sb3_frame
from hprofile.environments.repaint import Repaint, repainted

NOOP, MOST_NOOPS = 0, 30

# Called before a frame is drawn, with the game and the number of steps since the moment.
Edit = Callable[["Game", int], None]


class Moment(NamedTuple):
    """All that it takes to play on from one point of a game."""

    state: Any
    stack: Stack
    lives: int


class Game:
    """A game that can branch.

    An edit may read `ram` and `sprites`, `write`, and set the frame's `action` and `repaint`.
    """

    def __init__(self, game: str, find: Finder = lambda shot: {}, frame: FrameFunction = sb3_frame) -> None:
        """`frame` takes the place of SB3's grey and resizing, for an agent that was trained with its own."""
        check_frame_function(frame)
        self._env = cast(Any, gym.make(game, disable_env_checker=True).unwrapped)
        self._rules, self._view = rules(game), functools.partial(View, find=find, frame=frame)
        self.ale, self.action_space = self._env.ale, self._env.action_space
        self._env.reset()
        self._switched_on = self.ale.cloneState()
        self._actions = self.ale.getMinimalActionSet()
        self._opening = (1, 2) if "FIRE" in self._env.get_action_meanings() else ()  # of each life
        self.sprites: Any = None
        self.action = NOOP
        self.repaint: Sequence[Repaint] = ()
        self.reward = 0.0  # unclipped, since the start or the moment
        self._steps, self._lives = 0, 0
        self._edit: Edit | None = None

    @property
    def ram(self) -> np.ndarray:
        """A copy of the console's 128 bytes."""
        return self.ale.getRAM()

    @property
    def over(self) -> bool:
        """Whether the last life is lost."""
        return self.ale.game_over()

    def write(self, values: Mapping[int, int]) -> None:
        """Write bytes to the console's RAM, by address."""
        for address, value in values.items():
            self.ale.setRAM(int(address), int(value))

    def start(self, seed: int) -> None:
        """Start a new game. The seed decides its opening no-ops."""
        self._env.seed_game(seed)  # which only decides the no-ops. A seeded reset would load the ROM again
        self.ale.restoreState(self._switched_on)
        self.sprites, self._edit, self._steps = None, None, 0
        for _ in range(self._env.np_random.integers(1, MOST_NOOPS + 1)):
            shot = self._frame(NOOP)
        self.stack = Stack((self._view([shot]),))
        self._open_life(self._opening)
        self.reward = 0.0

    def step(self, action: int) -> None:
        """Play one step of the agent."""
        self._steps += 1
        self._skip(action, kept=DEPTH - 1)
        if 0 < self.ale.lives() < self._lives and not self.over:
            self._open_life((NOOP, *self._opening))
        self._lives = self.ale.lives()

    def save(self) -> Moment:
        """Give the present moment, to branch from later."""
        return Moment(self.ale.cloneState(), self.stack, self._lives)

    def branch(self, moment: Moment, edit: Edit | None = None, lasting: bool = False) -> None:
        """Go back to the moment. With an edit, every frame of its stack is drawn again from its own edited state.

        So the agent never sees the edit happen, and no time passes. A lasting edit precedes all later frames too.
        """
        self.ale.restoreState(moment.state)
        _, self.stack, self._lives = moment
        self.sprites, self._edit, self._steps = self.stack.shots[-1].sprites, edit, 0
        if edit:
            views = (self._view([self._redraw(shot) for shot in view.shots]) for view in self.stack.views)
            self.stack = Stack(tuple(views))
        self.reward, self._edit = 0.0, edit if lasting else None

    def _redraw(self, shot: Shot) -> Shot:
        state, self.sprites = shot.before
        self.ale.restoreState(state)
        return self._frame(shot.action)

    def _open_life(self, actions: Sequence[int]) -> None:
        for action in actions:
            self._skip(action, kept=0)
        self._lives = self.ale.lives()

    def _skip(self, action: int, kept: int) -> None:
        for _ in range(SKIP - 2):
            self._advance(action)
        view = self._view([self._frame(action), self._frame(action)])
        self.stack = Stack((*self.stack.views[max(len(self.stack.views) - kept, 0) :], view))

    def _frame(self, action: int) -> Shot:
        before = self.ale.cloneState(), self.sprites
        previous_ram = self._advance(action)
        frame = Frame(self.ale.getScreen(), self.ram, previous_ram)
        masks, picture = functools.partial(self._rules.masks, frame), self.ale.getScreenRGB()
        if self.repaint:
            picture = repainted(picture, masks(), self.repaint)
        return Shot(frame, picture, masks, self.sprites, action, before)

    def _advance(self, action: int) -> np.ndarray:
        """Edit, and run one frame. Returns the RAM that it ran from."""
        self.action, self.repaint = action, ()
        unedited = ram = self._track()
        if self._edit:
            self._edit(self, self._steps)
            ram = self._track()
        reward = self.ale.act(self._actions[self.action])
        if ram is not unedited and (ram != unedited).any():  # ALE would count a rewritten score as points won
            reward = self._rules.score(self.ram) - self._rules.score(ram)
        self.reward += reward
        return ram

    def _track(self) -> np.ndarray:
        ram = self.ram
        if hasattr(self._rules, "track"):
            self.sprites = self._rules.track(self.sprites, ram)
        return ram
