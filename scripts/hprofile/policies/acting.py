"""From a policy's outputs to its actions."""

import itertools
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch.nn.functional import one_hot

from hprofile.errors import HProfileError

EPSILON = 0.01  # how often a greedy agent acts at random


def check_outputs(outputs: np.ndarray, space: gym.Space) -> None:
    """Refuse outputs from which no action of that space follows."""
    size = gym.spaces.flatdim(space)
    if outputs.shape[1] != size:
        raise HProfileError(f"the agent has {outputs.shape[1]} outputs, but the game has {size} actions.")
    if np.isnan(outputs).any():
        raise HProfileError("the agent's outputs are NaN. Look for a division by zero in it, or in its `preprocess`.")


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """Take the logarithm of outputs that are probabilities already, so that they get no second softmax."""
    if outputs.min() < 0 or np.abs(outputs.sum(axis=1) - 1).max() > 1e-4:
        return outputs
    with np.errstate(divide="ignore"):
        return np.log(outputs)


def by_dimension(logits: np.ndarray, space: gym.Space | None, allowed: np.ndarray | None = None) -> list[np.ndarray]:
    """Split (n, outputs) logits into those of each discrete choice, and make them −∞ where that is not allowed.

    A switch's one logit is that of `on` over `off`.
    """
    sizes = space.nvec.ravel() if isinstance(space, gym.spaces.MultiDiscrete) else [logits.shape[1]]
    if isinstance(space, gym.spaces.MultiBinary):
        sizes, logits = [2] * logits.shape[1], np.dstack([np.zeros_like(logits), logits]).reshape(len(logits), -1)
    logits = logits if allowed is None else np.where(allowed, logits, -np.inf)
    return np.split(logits, np.cumsum(sizes)[:-1], axis=1)


def continuous(
    means: np.ndarray, sigma: np.ndarray, bound: str, space: gym.spaces.Box, rngs: Sequence[np.random.Generator]
) -> list[np.ndarray]:
    """Add Gaussian noise to each row of means, and bring it within the space's bounds as `Agent` describes."""
    noise = [rng.standard_normal(space.low.size) for rng in rngs]
    drawn = (means + sigma * noise).reshape(-1, *space.shape)
    if bound == "tanh":
        drawn = np.tanh(drawn)
    if bound != "clip":
        drawn = space.low + (drawn + 1) / 2 * (space.high - space.low)
    return list(drawn.clip(space.low, space.high).astype(space.dtype))


def dimensions(width: int, space: gym.Space | None, is_continuous: bool) -> list[slice]:
    """Give the outputs that belong to each dimension of the action: its choices, or its one value."""
    if isinstance(space, gym.spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
    else:
        sizes = [1] * width if is_continuous or isinstance(space, gym.spaces.MultiBinary) else [width]
    if sum(sizes) != width:
        raise HProfileError(f"the agent has {width} outputs, but its action space, {space}, takes {sum(sizes)}.")
    return [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def best_in(outputs: torch.Tensor, block: slice) -> torch.Tensor:
    """Give a mask on the outputs that picks the largest of one dimension's."""
    return one_hot(block.start + outputs[:, block].argmax(1), outputs.shape[1])


def describe(space: gym.Space) -> dict[str, Any]:
    """Give what a dataset records of an action space, as JSON data. Of one discrete choice that is nothing."""
    if isinstance(space, gym.spaces.Box):
        return {"low": space.low.ravel().tolist(), "high": space.high.ravel().tolist()}
    if isinstance(space, gym.spaces.MultiDiscrete):
        return {"choices": space.nvec.ravel().tolist()}
    return {"switches": gym.spaces.flatdim(space)} if isinstance(space, gym.spaces.MultiBinary) else {}


def described(record: Any) -> gym.Space | None:
    """Undo `describe`. A user's own dataset may hold anything under the same key."""
    match record:
        case {"low": list(low), "high": list(high)}:
            return gym.spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
        case {"choices": list(choices)}:
            return gym.spaces.MultiDiscrete(choices)
        case {"switches": int(count)}:
            return gym.spaces.MultiBinary(count)
    return None
