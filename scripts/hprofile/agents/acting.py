"""From a policy's outputs to its actions."""

from collections.abc import Sequence

import gymnasium as gym
import numpy as np
import torch
from torch.nn.functional import one_hot, pad

from hprofile.errors import HProfileError

EPSILON = 0.01  # how often a greedy agent acts at random


def check_outputs(outputs: np.ndarray, space: gym.Space) -> None:
    """Refuse outputs from which no action of that space follows."""
    if not isinstance(space, gym.spaces.Discrete | gym.spaces.Box):
        raise HProfileError(f"agents can play with Discrete or Box actions, not {space}.")
    size = space.n if isinstance(space, gym.spaces.Discrete) else space.low.size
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


def preferred(outputs: torch.Tensor, space: gym.Space | None, is_continuous: bool) -> list[torch.Tensor]:
    """Give a mask for each dimension of the action: its best choice, or its one output if it is no choice."""
    width = outputs.shape[1]
    if isinstance(space, gym.spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
    elif isinstance(space, gym.spaces.Discrete) or (space is None and not is_continuous):
        sizes = [width]
    else:
        sizes = [1] * width
    if sum(sizes) != width:
        raise HProfileError(f"the agent has {width} outputs, but its action space, {space}, takes {sum(sizes)}.")
    masks, start = [], 0
    for choices in outputs.split(sizes, dim=1):
        best = one_hot(choices.argmax(1), choices.shape[1])
        masks.append(pad(best, (start, width - start - choices.shape[1])))
        start += choices.shape[1]
    return masks
