"""The user's wrappers under `hprofile.atari`, which go around the agent's step and leave its frames alone."""

from typing import Any

import gymnasium as gym

from hprofile.config.custom import CustomEnvironment
from hprofile.environments.custom.making import layers_of, restart_lives, with_wrappers
from hprofile.environments.object_env import Info, Outcome, RawEpisode, Step
from hprofile.errors import HProfileError
from hprofile.user_code import reporting_errors_of


def _changes_frames(settings: CustomEnvironment) -> HProfileError:
    return HProfileError(
        f"a wrapper changes the observations of {settings.title}, which under hprofile.atari are the work of `frame`."
        " Move that step into it. Or leave out hprofile.atari, and list all of the preprocessing as 'wrappers'."
    )


class _OverWrappers(gym.Wrapper):
    """The outermost layer, which ends the counted episode when the wrappers start the game anew before it is over."""

    def __init__(self, env: gym.Env, raw: RawEpisode, settings: CustomEnvironment) -> None:
        super().__init__(env)
        self._raw = raw
        self._settings = settings
        self._truncated = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if seed is not None:
            restart_lives(self.env)
        raw = self._raw
        outcome, resets = Outcome(raw.episode_return, self._truncated, {}), raw.resets
        with reporting_errors_of(f"a wrapper of {self._settings.title}"):
            screens, info = self.env.reset(seed=seed, options=options)
        if raw.resets > resets and not raw.finished:
            raw.finished.append(outcome)
        return self._checked(screens), info

    def step(self, action: Any) -> Step:
        screens, reward, terminated, self._truncated, info = self.env.step(action)
        return self._checked(screens), reward, terminated, self._truncated, info

    def _checked(self, screens: object) -> object:
        if not isinstance(screens, tuple):
            raise _changes_frames(self._settings)
        return screens


def with_step_wrappers(screens: gym.Env, raw: RawEpisode, settings: CustomEnvironment) -> gym.Env:
    """Put the settings' wrappers around an environment whose observations are the screens to be pooled."""
    if not settings.wrappers:
        return screens
    env = with_wrappers(screens, settings)
    is_seen_otherwise = any(isinstance(layer, gym.ObservationWrapper) for layer in layers_of(env))
    if is_seen_otherwise or env.observation_space != screens.observation_space:
        raise _changes_frames(settings)
    return _OverWrappers(env, raw, settings)
