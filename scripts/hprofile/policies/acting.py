"""From a policy's outputs to its actions."""

import itertools
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch.nn.functional import one_hot

from hprofile.errors import HProfileError

EPSILON = 0.01  # how often a greedy agent acts at random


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
