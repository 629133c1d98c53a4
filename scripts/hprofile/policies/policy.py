"""What a rollout asks of a policy: NumPy observations in, and a distribution over actions out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from hprofile.arrays import Observation, batch_size
from hprofile.policies.distributions import ActionDistribution, Categorical, UniformBox
from hprofile.policies.interface import Interface


class TrainingReturns(NamedTuple):
    """The returns of an agent's last episodes in training, and where they were recorded."""

    returns: tuple[float, ...]
    source: str


NO_RETURNS = TrainingReturns((), "")


class Policy(Protocol):
    """Anything that can play episodes. `Agent` is made of torch modules, and `FunctionAgent` of anything else."""

    masked: bool  # whether it chooses only among the actions that the environment's `action_masks()` allows

    @property
    def initial_state(self) -> np.ndarray | None:
        """The 1-D state of its memory at the start of an episode, or None if it has no memory."""

    @property
    def needs_padding(self) -> bool:
        """Whether its batches have to be of one size, since that decides its rounding."""

    def distribution(
        self,
        observations: Observation,
        state: np.ndarray | None = None,
        action_mask: np.ndarray | None = None,
        rngs: Sequence[np.random.Generator] = (),
    ) -> tuple[ActionDistribution, np.ndarray | None]:
        """Return the distribution over actions for a batch of n episodes, and their next states.

        Args:
            observations: (n, ...), with images channel-first.
            state: (n, state), which a policy with memory needs.
            action_mask: (n, choices), which is True where a choice is allowed.
            rngs: Each episode's random stream, for a policy that draws its action itself.
        """

    def for_env(self, interface: Interface, observations: Observation) -> "Policy":
        """Return the policy ready to play, having checked it on a few observations. The result need not pickle."""

    def digest(self) -> str:
        """Return a hash of its weights, its structure and its way of acting, which is the same in every process."""


@dataclass
class RandomPolicy:
    """The policy that acts uniformly at random: over the action space, or if `masked` over the allowed actions."""

    masked: bool = False
    action_space: gym.Space | None = None
    needs_padding = False

    @property
    def initial_state(self) -> None:
        """None, since it has no memory."""

    def distribution(
        self,
        observations: Observation,
        state: np.ndarray | None = None,
        action_mask: np.ndarray | None = None,
        rngs: Sequence[np.random.Generator] = (),
    ) -> tuple[ActionDistribution, None]:
        """Return the uniform distribution for each observation."""
        assert self.action_space is not None, "call for_env first"
        rows = batch_size(observations)
        if isinstance(self.action_space, gym.spaces.Box):
            return UniformBox(rows, self.action_space), None
        logits = np.zeros((rows, gym.spaces.flatdim(self.action_space)))
        return Categorical(logits, self.action_space, action_mask), None

    def for_env(self, interface: Interface, observations: Observation) -> "RandomPolicy":
        """Return the random policy over this action space."""
        return replace(self, action_space=interface.action_space)

    def digest(self) -> str:
        """Return a name for it, since it has no weights."""
        return "random-masked" if self.masked else "random"
