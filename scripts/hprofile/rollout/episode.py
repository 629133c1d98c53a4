"""What defines an episode, and one that is under way."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hprofile.environments.object_env import ObjectEnv
from hprofile.errors import HProfileError
from hprofile.interventions import UNALTERED, Intervention
from hprofile.policies.distributions import Action

ALE_STEP_LIMIT = 27_000  # its 108,000 frames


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
    """

    seed: tuple[int, ...]
    intervention: Intervention = UNALTERED
    max_steps: int | None = ALE_STEP_LIMIT
    actions: Sequence[Action] = ()
    start: Start | None = None


class RunningEpisode:
    """An episode in its environment, with the random stream and the memory of the policy that plays it.

    Attributes:
        memory: The policy's state before it sees `env.observation`. None stands for its initial state.
        choice: The action that the policy chose at the last step.
        steps: How many have been played.
        steps_since_reset: The same since the last lost life, after which memory starts anew as it did in training.
    """

    choice: Action

    def __init__(self, env: ObjectEnv, episode: Episode) -> None:
        self.env = env
        self.episode = episode
        self.rng = np.random.default_rng(episode.seed)
        self.steps = self.steps_since_reset = 0
        self.done = episode.max_steps == 0
        self.memory = episode.start.memory if episode.start else None
        if episode.start:
            env.reset(options={"intervention": episode.intervention, "state": episode.start.state})
        else:
            env.reset(seed=int(self.rng.integers(2**31)), options={"intervention": episode.intervention})

    def step(self, choice: Action) -> None:
        """Play one step, and go on after a lost life."""
        env, episode = self.env, self.episode
        self.choice = choice
        action = episode.actions[self.steps] if self.steps < len(episode.actions) else choice
        _, _, terminated, truncated, _ = env.step(action)
        self.steps += 1
        self.steps_since_reset += 1
        if (terminated or truncated) and not self._has_ended():
            env.reset()
            self.memory = None
            self.steps_since_reset = 0
        self.done = self.steps == episode.max_steps or self._has_ended()

    def action_mask(self) -> np.ndarray:
        """Ask the environment which choices it allows now."""
        if not self.env.has_wrapper_attr("action_masks"):
            raise HProfileError(
                "this agent was trained with action masks, but its environment has no `action_masks()`."
            )
        return np.hstack(self.env.get_wrapper_attr("action_masks")()).astype(bool)

    def _has_ended(self) -> bool:
        return bool(self.env.raw.finished) and self.episode.max_steps is not None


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
