"""An environment under the user's own Gymnasium wrappers, with its labels carried through them.

Wrappers have a state, such as a stack, so probes cannot be put through them one at a time. Each probe has a twin of the
whole environment, which makes the same moves. Twins are made only once labels are asked for.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.config.custom import CustomEnvironment
from hprofile.environments.custom.making import make_unwrapped, restart_lives, with_wrappers
from hprofile.environments.custom.tap import Tap, is_ale, tapped
from hprofile.environments.formats import image_format
from hprofile.environments.frames import as_frame, channels_of
from hprofile.environments.labels import CHEQUERED, Probe, affected_features, check_local
from hprofile.environments.object_env import Info, RawEpisode, Step
from hprofile.environments.stacking import Frame, Input, StackedEnv, Stacking
from hprofile.errors import HProfileError
from hprofile.interventions import Intervention, Screen

LONGEST_LAG = 200_000  # moves that are kept for the twins, since training never asks for labels


class _Pipeline(gym.Wrapper):
    """The tapped environment under its wrappers. `moves` are the calls that twins have yet to make."""

    def __init__(self, settings: CustomEnvironment, raw: RawEpisode, staged: bool) -> None:
        self.tap = Tap(raw)
        super().__init__(with_wrappers(tapped(make_unwrapped(settings), self.tap, settings, staged), settings))
        self.moves = deque[methodcaller](maxlen=LONGEST_LAG)
        self.move_count = 0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if seed is None and not self.move_count:  # the twins need the same episode
            seed = int(np.random.default_rng().integers(2**31))
        if seed is not None:
            self.moves.clear()
            restart_lives(self.env)
        self._note(methodcaller("reset", seed=seed, options=options))
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        self._note(methodcaller("step", action))
        step = self.env.step(action)
        self.tap.is_due = step[2] or step[3]
        return step

    def _note(self, move: methodcaller) -> None:
        self.moves.append(move)
        self.move_count += 1


@dataclass
class _ShowProbe(Intervention):
    probe: Probe

    def on_screen(self, screen: Screen) -> Screen:
        return Screen(self.probe.draw(screen.pixels.shape, screen.masks), lambda: screen.masks)


class WrappedInput(Input):
    """What the user's wrappers give."""

    def __init__(self, settings: CustomEnvironment, played: _Pipeline, make: Callable[[RawEpisode], _Pipeline]) -> None:
        self.objects = settings.objects
        self.cropped = settings.found.cropped
        self._title = f"{settings.title} under its wrappers"
        self._played = played
        self._make_twin = make
        self._twins: dict[Probe, _Pipeline] = {}
        space = played.observation_space
        self.is_channel_last = (space.shape or ())[-1:] == (3,)  # three channels in front are three grey frames
        self._channels = channels_of(space.shape or (), settings.channels, self._title)
        self.format = image_format(space.shape or (), space.dtype, self._channels)
        low, high = (as_frame(getattr(space, bound, ()), self._title, self._channels) for bound in ("low", "high"))
        self.space = gym.spaces.Box(low, high, dtype=low.dtype.type)

    def frame(self, observation: Any) -> Frame:
        label = functools.partial(self._label, self._played.move_count, self._played.tap.screen)
        return Frame(self._as_frame(observation), label)

    def close(self) -> None:
        """Close the twins."""
        for twin in self._twins.values():
            twin.close()

    def _as_frame(self, observation: Any) -> np.ndarray:
        return as_frame(observation, self._title, self._channels).astype(self.space.dtype, copy=False)

    def _label(self, move_count: int, screen: Screen) -> np.ndarray:
        """Bring the twins up to a frame's move. A stack labels its frames oldest first, so they never go back."""
        pending = self._played.moves
        moves = [pending.popleft() for _ in range(len(pending) - (self._played.move_count - move_count))]
        frames = {}
        for probe in itertools.starmap(Probe, itertools.product(CHEQUERED, (None, *self.objects))):
            if probe not in self._twins:
                self._twins[probe] = self._make_twin(RawEpisode(_ShowProbe(probe)))
            twin = self._twins[probe]
            for move in moves:
                observation = move(twin)[0]
            twin.moves.clear()
            if not np.array_equal(twin.tap.screen.pixels, screen.pixels):
                raise HProfileError(
                    f"labels cannot follow {self._title}, since the same seed and actions gave another episode. A"
                    " wrapper must draw from `self.np_random`, and must not act on what the picture shows."
                )
            frames[probe] = self._as_frame(observation)
        affected = affected_features(frames.__getitem__, self.objects, CHEQUERED)
        check_local(affected, self.objects, screen.masks)
        return affected


class _WrappedEnv(StackedEnv):
    def close(self) -> None:
        view = self.inputs[None]
        assert isinstance(view, WrappedInput)
        view.close()
        super().close()


def make_wrapped(settings: CustomEnvironment, raw: RawEpisode, staged: bool) -> StackedEnv:
    """Build an environment whose objects are described on its own screen, under the user's wrappers."""
    make = functools.partial(_Pipeline, settings, staged=staged)
    played = make(raw)
    raw.ends_by_time = not is_ale(played)
    inputs = {None: WrappedInput(settings, played, make)}
    env = _WrappedEnv(played, raw, inputs, Stacking(settings.depth), settings.objects, settings.strict)
    env.staging = played.get_wrapper_attr("ale").staging if settings.found.game else ""
    return env
