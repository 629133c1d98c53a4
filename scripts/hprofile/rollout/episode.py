"""What defines an episode, and one that is under way."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hprofile.environments.object_env import ObjectEnv
from hprofile.errors import HProfileError
from hprofile.interventions import UNALTERED, Intervention
from hprofile.policies.distributions import Action

ALE_STEP_LIMIT = 27_000  # its 108,000 frames
STALL_STEPS = 500  # half a minute of the game


class Start(NamedTuple):
    """A step of an earlier episode, to play on from."""

    state: object  # as the environment saved it
    memory: np.ndarray | None  # the policy's, before it saw that step


class Episode(NamedTuple):
    """Everything but the policy that decides an episode.

    Attributes:
        seed: Of the environment and of the policy's draws. Episodes with one seed are paired.
        intervention: What is done to its objects.
        max_steps: The step at which it is cut off. With None it goes on through one episode after another.
        actions: What is played at its first steps, in place of the policy's own choices.
        start: Where it begins, if not at a reset.
        end_stalls: Whether an Atari episode is cut off once it has stalled, as `StallWatch` defines that.
    """

    seed: tuple[int, ...]
    intervention: Intervention = UNALTERED
    max_steps: int | None = ALE_STEP_LIMIT
    actions: Sequence[Action] = ()
    start: Start | None = None
    end_stalls: bool = False

    @property
    def env_seed(self) -> int:
        """The seed of its reset, which is the first number of its random stream."""
        return _env_seed(np.random.default_rng(self.seed))


def _env_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


class StallWatch:
    """Notice that an Atari agent is stuck, as when it never fires, which would last until the limit of 27,000 steps.

    An episode has stalled after `STALL_STEPS` without a reward, in most of which the console repeated a screen.
    """

    def __init__(self, env: ObjectEnv) -> None:
        self._raw = env.raw
        self._screen = env.get_wrapper_attr("ale").getScreen
        self._return = np.nan
        self._steps = 0
        self._seen: set[int] = set()

    def has_stalled(self) -> bool:
        """Look at one more step."""
        if self._raw.episode_return != self._return:
            self._return = self._raw.episode_return
            self._steps = 0
            self._seen.clear()
        self._steps += 1
        self._seen.add(zlib.crc32(self._screen()))
        return self._steps >= STALL_STEPS and len(self._seen) < self._steps / 2


class RunningEpisode:
    """An episode in its environment, with the random stream and the memory of the policy that plays it.

    Attributes:
        memory: The policy's state before it sees `env.observation`. None stands for its initial state.
        choice: The action that the policy chose at the last step.
        steps: How many have been played.
    """

    choice: Action

    def __init__(self, env: ObjectEnv, episode: Episode) -> None:
        self.env = env
        self.episode = episode
        self.rng = np.random.default_rng(episode.seed)
        self.steps = self._last_reset = 0
        self.done = episode.max_steps == 0
        self.memory = episode.start.memory if episode.start else None
        is_atari = episode.end_stalls and hasattr(getattr(env.unwrapped, "ale", None), "getScreen")
        self._watch = StallWatch(env) if is_atari else None
        if episode.start:
            env.reset(options={"intervention": episode.intervention, "state": episode.start.state})
        else:
            env.reset(seed=_env_seed(self.rng), options={"intervention": episode.intervention})

    def action_for(self, choice: Action) -> Action:
        """Return what is played at this step if the policy makes this choice."""
        scripted = self.episode.actions
        return scripted[self.steps] if self.steps < len(scripted) else choice

    def step(self, choice: Action) -> None:
        """Play one step, and go on after a lost life."""
        self.choice = choice
        _, _, terminated, truncated, _ = self.env.step(self.action_for(choice) if self.episode.actions else choice)
        self.steps += 1
        if (terminated or truncated) and not self._has_ended():
            self.env.reset()
            self.memory = None
            self._last_reset = self.steps
        is_over = self._has_ended() or self.steps == self.episode.max_steps
        self.done = is_over or (self._watch is not None and self._watch.has_stalled())

    def _has_ended(self) -> bool:
        return bool(self.env.raw.finished) and self.episode.max_steps is not None

    @property
    def steps_since_reset(self) -> int:
        """The steps since the last lost life, after which memory starts anew as it did in training."""
        return self.steps - self._last_reset

    def action_mask(self) -> np.ndarray:
        """Ask the environment which choices it allows now."""
        if not self.env.has_wrapper_attr("action_masks"):
            raise HProfileError(
                "this agent was trained with action masks, but its environment has no `action_masks()`."
            )
        return np.hstack(self.env.get_wrapper_attr("action_masks")()).astype(bool)


Recording = Mapping[str, np.ndarray]


class Recorder:
    """What is kept of one episode beside its return. This one keeps nothing."""

    def __init__(self, run: RunningEpisode) -> None:
        self.run = run

    def observe(self) -> None:
        """Look at the episode. It is called after the reset and after each step."""

    def result(self) -> Recording:
        """Return what was recorded. The episode has ended, and its environment is free for this call to use."""
        return {}


MakeRecorder = Callable[[RunningEpisode], Recorder]
