"""How a policy's outputs are laid out in an action space, and what a dataset records of that space."""

import itertools

import gymnasium as gym
import numpy as np

from hprofile.errors import HProfileError


def slices(width: int, space: gym.Space | None, is_continuous: bool) -> list[slice]:
    """Return the outputs that belong to each dimension of the action: its choices, or its one value."""
    if isinstance(space, gym.spaces.MultiDiscrete):
        sizes = space.nvec.ravel().tolist()
    else:
        sizes = [1] * width if is_continuous or isinstance(space, gym.spaces.MultiBinary) else [width]
    if sum(sizes) != width:
        raise HProfileError(f"the agent has {width} outputs, but its action space, {space}, takes {sum(sizes)}.")
    return [slice(*ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def describe(space: gym.Space) -> dict[str, object]:
    """Return what a dataset records of an action space, as JSON data. Of one discrete choice that is nothing."""
    if isinstance(space, gym.spaces.Box):
        return {"low": space.low.ravel().tolist(), "high": space.high.ravel().tolist()}
    if isinstance(space, gym.spaces.MultiDiscrete):
        return {"choices": space.nvec.ravel().tolist()}
    return {"switches": gym.spaces.flatdim(space)} if isinstance(space, gym.spaces.MultiBinary) else {}


def from_description(record: object) -> gym.Space | None:
    """Undo `describe`. A user's own dataset may hold anything under the same key."""
    match record:
        case {"low": list(low), "high": list(high)}:
            return gym.spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
        case {"choices": list(choices)}:
            return gym.spaces.MultiDiscrete(choices)
        case {"switches": int(count)}:
            return gym.spaces.MultiBinary(count)
    return None
