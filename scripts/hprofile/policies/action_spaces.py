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


def describe(space: gym.Space | None) -> dict[str, object]:
    """Return what a dataset records of an action space, as JSON data."""
    if isinstance(space, gym.spaces.Box):
        return {"low": space.low.ravel().tolist(), "high": space.high.ravel().tolist()}
    if isinstance(space, gym.spaces.Discrete):
        return {"count": int(space.n), "start": int(space.start)}
    if isinstance(space, gym.spaces.MultiDiscrete):
        return {"choices": space.nvec.ravel().tolist()}
    return {"switches": gym.spaces.flatdim(space)} if isinstance(space, gym.spaces.MultiBinary) else {}


def from_description(record: object) -> gym.Space | None:
    """Undo `describe`. A user's own dataset may hold anything under the same key."""
    match record:
        case {"low": list(low), "high": list(high)}:
            return gym.spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
        case {"count": int(count), "start": int(start)}:
            return gym.spaces.Discrete(count, start=start)
        case {"choices": list(choices)}:
            return gym.spaces.MultiDiscrete(choices)
        case {"switches": int(count)}:
            return gym.spaces.MultiBinary(count)
    return None


def check_same(trained: gym.Space | None, played: gym.Space | None) -> None:
    """Refuse an environment in which an agent's actions would mean something else than they did in training."""
    if (
        isinstance(trained, gym.spaces.Box)
        and isinstance(played, gym.spaces.Box)
        and trained.low.size == played.low.size
    ):
        bounds = [np.stack([space.low.ravel(), space.high.ravel()]) for space in (trained, played)]
        is_same = np.allclose(bounds[0], bounds[1], 1e-4, 1e-6)
        cure = "such as gymnasium.wrappers.RescaleAction, "
    elif isinstance(trained, gym.spaces.MultiDiscrete) and isinstance(played, gym.spaces.MultiDiscrete):
        is_same, cure = trained.nvec.ravel().tolist() == played.nvec.ravel().tolist(), ""
    else:
        is_same, cure = trained is None or played is None or isinstance(trained, type(played)), ""
    if not is_same:
        raise HProfileError(
            f"the agent was trained with the actions {trained}, but the environment takes {played}. Add the wrapper"
            f" that it was trained under, {cure}to `wrappers`."
        )
