"""Distributions over actions, with one row for each episode of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import gymnasium as gym
import numpy as np

from hprofile.errors import HProfileError

Action = int | np.ndarray
EPSILON = 0.01  # how often a greedy agent acts at random


class ActionDistribution(Protocol):
    """What a policy would do in each row of a batch."""

    def sample(self, rngs: Sequence[np.random.Generator]) -> list[Action]:
        """Draw an action for each of the first `len(rngs)` rows. Later rows are padding.

        Row i draws only from `rngs[i]`. How much it draws does not depend on the observation, so episodes with the
        same seed stay paired.
        """

    def distance(self, other: Self) -> np.ndarray:
        """Return how far each row is from the same row of `other`, on a scale from 0 to 1."""


@dataclass
class Categorical:
    """One discrete choice or several independent ones: a Discrete, MultiDiscrete or MultiBinary action.

    Attributes:
        logits: (n, outputs), or Q-values. A MultiBinary switch has one logit, that of on over off.
        space: The action space. Without one, the outputs are those of one choice.
        mask: (n, choices), which is True where a choice is allowed. A switch has two entries.
        epsilon: If given, the best choice is taken, except for a random one with this probability.
        ignores_start: Whether the actions count from 0 whatever the space's `start`, as SB3's do.
    """

    logits: np.ndarray
    space: gym.Space | None
    mask: np.ndarray | None = None
    epsilon: float | None = None
    ignores_start: bool = False

    def sample(self, rngs: Sequence[np.random.Generator]) -> list[Action]:
        """Draw an action for each of the first `len(rngs)` rows."""
        _refuse_nan(self.logits[: len(rngs)])
        choose = _sample_softmax if self.epsilon is None else self._sample_epsilon_greedy
        chosen = [choose(logits[: len(rngs)], rngs) for logits in self._by_dimension()]
        start = 0 if self.ignores_start else getattr(self.space, "start", 0)
        if self.space is None or isinstance(self.space, gym.spaces.Discrete):
            return (chosen[0] + start).tolist()
        actions = np.stack(chosen, axis=1).reshape(len(rngs), *self.space.shape or ())
        return list((actions + start).astype(self.space.dtype))

    def distance(self, other: Self) -> np.ndarray:
        """Return the total variation between the two policies, which is the least chance that they act differently."""
        pairs = zip(self._probabilities(), other._probabilities(), strict=True)
        return 1 - np.prod([1 - np.abs(first - second).sum(axis=1) / 2 for first, second in pairs], axis=0)

    def regret(self, other: Self) -> np.ndarray:
        """Return what the other's best action loses by these Q-values. A flipped near-tie costs little."""
        rows, pairs = np.arange(len(self.logits)), zip(self._by_dimension(), other._by_dimension(), strict=True)
        return np.sum([first.max(axis=1) - first[rows, second.argmax(axis=1)] for first, second in pairs], axis=0)

    def preference_change(self, other: Self) -> np.ndarray:
        """Return the mean change of the allowed logits or Q-values, less their common shift. It ignores `epsilon`."""
        total = np.zeros(len(self.logits))
        for first, second in zip(self._by_dimension(), other._by_dimension(), strict=True):
            change = np.ma.masked_invalid(second.astype(float)) - np.ma.masked_invalid(first)
            total += abs(change - change.mean(axis=1, keepdims=True)).mean(axis=1).filled(0)
        return total

    def _by_dimension(self) -> list[np.ndarray]:
        """Return the logits of each choice, which are −∞ where it is not allowed."""
        logits = self.logits
        if isinstance(self.space, gym.spaces.MultiBinary):
            logits = np.dstack([np.zeros_like(logits), logits]).reshape(len(logits), -1)
        if self.mask is not None:
            logits = np.where(self.mask, logits, -np.inf)
        if isinstance(self.space, gym.spaces.MultiBinary):
            return np.split(logits, logits.shape[1] // 2, axis=1)
        if isinstance(self.space, gym.spaces.MultiDiscrete):
            return np.split(logits, np.cumsum(self.space.nvec)[:-1], axis=1)
        return [logits]

    def _sample_epsilon_greedy(self, values: np.ndarray, rngs: Sequence[np.random.Generator]) -> np.ndarray:
        assert self.epsilon is not None
        chosen, every_choice = values.argmax(axis=1), range(values.shape[1])
        for row, rng in enumerate(rngs):
            allowed = every_choice if self.mask is None else np.flatnonzero(values[row] > -np.inf)
            explores = rng.random() < self.epsilon
            index = rng.integers(len(allowed))  # drawn in any case, to keep episodes paired
            if explores:
                chosen[row] = allowed[index]
        return chosen

    def _probabilities(self) -> list[np.ndarray]:
        """Return each choice's probabilities. A greedy policy counts as certain of its best choice."""
        if self.epsilon is not None:
            return [np.eye(values.shape[1])[values.argmax(axis=1)] for values in self._by_dimension()]
        return [_softmax(logits.astype(float)) for logits in self._by_dimension()]


@dataclass
class Gaussian:
    """A continuous action: a mean, plus independent Gaussian noise, brought within the bounds of its space.

    Attributes:
        means: (n, outputs).
        sigma: The noise's standard deviation, in any shape that broadcasts to that of the means.
        space: The action space, which sampling needs.
        bound: "clip" the action to the bounds; "scale" it to them from ±1; or take its "tanh" and scale that.
    """

    means: np.ndarray
    sigma: np.ndarray | float
    space: gym.spaces.Box | None
    bound: str = "clip"

    def sample(self, rngs: Sequence[np.random.Generator]) -> list[Action]:
        """Draw an action for each of the first `len(rngs)` rows."""
        assert self.space is not None
        _refuse_nan(self.means[: len(rngs)])
        noise = np.zeros(self.means.shape)
        for row, rng in zip(noise, rngs, strict=False):
            rng.standard_normal(out=row)
        drawn = (self.means + self.sigma * noise)[: len(rngs)].reshape(len(rngs), *self.space.shape)
        low, high = self.space.low, self.space.high
        if self.bound == "tanh":
            drawn = np.tanh(drawn)
        if self.bound != "clip":
            if not self.space.is_bounded():
                raise HProfileError(f'bound="{self.bound}" scales actions to their bounds, and {self.space} has none.')
            drawn = low + (drawn + 1) / 2 * (high - low)
        return list(drawn.clip(low, high).astype(self.space.dtype))

    def distance(self, other: Self) -> np.ndarray:
        """Return the mean change of an action's mean, as a fraction of its range."""
        return np.abs(other._means_in_ranges() - self._means_in_ranges()).mean(axis=1)

    def _means_in_ranges(self) -> np.ndarray:
        """Return the mean actions in units of their range."""
        if self.bound != "clip":
            return (np.tanh(self.means) if self.bound == "tanh" else self.means.clip(-1, 1)) / 2
        return _in_ranges(self.means, self.space)


@dataclass
class Drawn:
    """A distribution that is known only by the actions that a policy has drawn from it.

    Attributes:
        actions: (n, draws, dimensions). A policy that is not random needs only one draw.
        space: The action space, which sampling needs.
        is_continuous: Whether the actions are amounts, and not choices.
    """

    actions: np.ndarray
    space: gym.Space | None
    is_continuous: bool

    def sample(self, rngs: Sequence[np.random.Generator]) -> list[Action]:
        """Return the first draw for each of the first `len(rngs)` rows."""
        space = self.space
        assert space is not None
        actions = self.actions[: len(rngs), 0].reshape(len(rngs), *space.shape or ())
        _refuse_nan(actions)
        if isinstance(space, gym.spaces.Box):
            return list(actions.clip(space.low, space.high).astype(space.dtype))
        choices = actions - getattr(space, "start", 0)
        count = space.n if isinstance(space, gym.spaces.Discrete) else getattr(space, "nvec", 2)
        if (wrong := (choices < 0) | (choices >= count) | (choices % 1 != 0)).any():
            raise HProfileError(f"the policy chose {actions[wrong][0]}, which is no action of {space}.")
        whole = actions.astype(space.dtype)
        return whole.tolist() if isinstance(space, gym.spaces.Discrete) else list(whole)

    def distance(self, other: Self) -> np.ndarray:
        """Estimate the distance that `Gaussian` or `Categorical` would give. Of equal ones it is 0 on average."""
        if self.is_continuous:
            box = self.space if isinstance(self.space, gym.spaces.Box) else None
            first, second = (_in_ranges(one.actions.astype(float), box) for one in (self, other))
            return _unbiased_size(first - second).mean(axis=1)
        agreement = np.ones(len(self.actions))
        for ours, theirs in zip(np.moveaxis(self.actions, 2, 0), np.moveaxis(other.actions, 2, 0), strict=True):
            choices = np.union1d(ours, theirs)
            change = (ours[..., None] == choices).astype(float) - (theirs[..., None] == choices)
            agreement *= 1 - _unbiased_size(change).sum(axis=1) / 2
        return 1 - agreement


def _unbiased_size(differences: np.ndarray) -> np.ndarray:
    """Estimate |mean| along the draws of (n, draws, k). Each draw takes its sign from the others, so noise cancels."""
    if differences.shape[1] == 1:
        return np.abs(differences[:, 0])
    others = differences.sum(axis=1, keepdims=True) - differences
    return (np.sign(others.round(12)) * differences).mean(axis=1)


def _in_ranges(actions: np.ndarray, space: gym.spaces.Box | None) -> np.ndarray:
    """Return clipped actions in units of their range. One that is unknown or unbounded counts as 2 wide."""
    if space is None:
        return actions / 2
    low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
    return actions.clip(low, high) / np.where((high > low) & (high - low < 1e9), high - low, 2)


@dataclass
class UniformBox:
    """What `Box.sample` draws: uniform between two bounds, exponential from one, and normal where there is none."""

    rows: int
    space: gym.spaces.Box

    def sample(self, rngs: Sequence[np.random.Generator]) -> list[Action]:
        """Draw an action for each of the first `len(rngs)` rows."""
        space = self.space
        has_low, has_high = space.bounded_below, space.bounded_above
        is_whole = not np.issubdtype(space.dtype, np.floating)
        low = np.where(has_low, space.low, 0).astype(float)
        high = np.where(has_high, space.high, 0).astype(float) + is_whole
        drawn = low + (high - low) * np.array([rng.random(space.shape) for rng in rngs])
        if not space.is_bounded():
            tail = np.array([rng.exponential(size=space.shape) for rng in rngs])
            normal = np.array([rng.standard_normal(space.shape) for rng in rngs])
            drawn = np.select([has_low & has_high, has_low, has_high], [drawn, low + tail, high - tail], normal)
        return list((np.floor(drawn) if is_whole else drawn).astype(space.dtype))

    def distance(self, other: Self) -> np.ndarray:
        """Return zeros, since it is the same for every observation."""
        return np.zeros(self.rows)


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """Take the logarithm of the rows that are probabilities already, so that they get no second softmax."""
    are_probabilities = (outputs.min(axis=1) >= 0) & (np.abs(outputs.sum(axis=1) - 1) <= 1e-4)
    with np.errstate(divide="ignore"):
        return np.log(outputs, out=outputs.copy(), where=are_probabilities[:, None])


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _sample_softmax(logits: np.ndarray, rngs: Sequence[np.random.Generator]) -> np.ndarray:
    """Draw by the Gumbel-max trick. The noise is that of `rng.gumbel`, which is slower to call for each row."""
    uniform = np.empty(logits.shape)
    for row, rng in zip(uniform, rngs, strict=True):
        rng.random(out=row)
    return (logits - np.log(-np.log(1 - uniform))).argmax(axis=1)


def _refuse_nan(outputs: np.ndarray) -> None:
    if np.isnan(outputs).any():
        raise HProfileError("the agent's outputs are NaN. Look for a division by zero in it, or in its `preprocess`.")
