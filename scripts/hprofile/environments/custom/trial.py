"""A few random steps in a user's environment, which show whether it speaks Gymnasium, and whether it stacks frames."""

import math
import re
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from hprofile.config.custom import Stack
from hprofile.config.selections import ONLY_INPUT
from hprofile.environments.custom.making import OLD_GYM, layers_of
from hprofile.environments.custom.rewards import OwnRewards
from hprofile.errors import HProfileError
from hprofile.user_code import reporting_errors_of

STEPS = 12
Transition = tuple[dict[str, np.ndarray], dict[str, np.ndarray]]  # the flat inputs before and after a step
_SIGNS_OF_OLD_GYM = {
    r"unexpected keyword argument '(seed|options)'": "its `reset` takes no `seed` and `options`",
    r"unpack \(expected 5, got 4\)": "its `step` returns four values",
}


def _spaces(env: gym.Env) -> dict[str, gym.Space]:
    space = env.observation_space
    return dict(space.spaces) if isinstance(space, gym.spaces.Dict) else {ONLY_INPUT: space}


def random_action(env: gym.Env, rng: np.random.Generator) -> Any:
    """Draw one of the allowed actions. It seeds the action space."""
    space = env.action_space
    space.seed(int(rng.integers(2**31)))
    if not env.has_wrapper_attr("action_masks") or isinstance(space, gym.spaces.Box):
        return space.sample()
    allowed = np.hstack(env.get_wrapper_attr("action_masks")()).astype(np.int8)
    if isinstance(space, gym.spaces.MultiDiscrete):
        return space.sample(tuple(np.split(allowed, np.cumsum(space.nvec)[:-1])))
    return allowed[1::2] if isinstance(space, gym.spaces.MultiBinary) else space.sample(allowed)


def random_steps(env: gym.Env, title: str, rewards: OwnRewards | None = None) -> list[Transition]:
    """Play a few steps, and refuse an environment that has the old Gym's interface."""
    try:
        with reporting_errors_of(f"starting {title}"):
            return list(_transitions(env, title, rewards))
    except HProfileError as error:
        for sign, fault in _SIGNS_OF_OLD_GYM.items():
            if re.search(sign, str(error)):
                raise HProfileError(f"{title}: {fault}, {OLD_GYM}") from error
        raise


def _transitions(env: gym.Env, title: str, rewards: OwnRewards | None) -> Iterator[Transition]:
    def flat(observation: Any) -> dict[str, np.ndarray]:
        spaces = _spaces(env).items()
        return {key: np.array(gym.spaces.flatten(one, observation[key] if key else observation)) for key, one in spaces}

    rng, before = np.random.default_rng(0), None
    for step in range(STEPS):
        if before is None:
            start = env.reset(seed=step)
            if not (isinstance(start, tuple) and len(start) == 2 and isinstance(start[1], dict)):
                raise HProfileError(f"{title}: its `reset` returns no `info` beside the observation, {OLD_GYM}")
            before = flat(start[0])
            if rewards:
                rewards.clear()
        observation, reward, terminated, truncated, _ = env.step(random_action(env, rng))
        if rewards:
            rewards.in_place_of(float(reward))
        after = flat(observation)
        yield before, after
        before = None if terminated or truncated else after


def find_stacks(env: gym.Env, transitions: list[Transition]) -> dict[str, Stack]:
    """Find the inputs in which a wrapper has put several steps of what the environment under it gives."""
    stacks = {}
    for key in _spaces(env):
        before, after = (np.array([pair[side][key] for pair in transitions]) for side in (0, 1))
        fitting = [stack for stack in _possible_stacks(env, key) if _shifts(stack, before, after)]
        # Constant features fit any stack, and normalised ones none. Gymnasium's own wrapper tells its depth.
        known = [stack for stack in _possible_stacks(env, key, gym.wrappers.FrameStackObservation) if stack.rows == 1]
        if found := (fitting if (before != after).any() else []) or known:
            stacks[key] = found[0]
    return stacks


def may_stack(env: gym.Env) -> bool:
    """Return whether a wrapper enlarges an input so much that it could be a stack."""
    return any(next(_possible_stacks(env, key), None) for key in _spaces(env))


def _possible_stacks(env: gym.Env, key: str, kind: type = gym.Wrapper) -> Iterator[Stack]:
    """Yield the ways in which the frames under a wrapper of this kind could make up an input, the deepest first."""
    size = gym.spaces.flatdim(_spaces(env)[key])
    for layer in layers_of(env):
        frame = _spaces(layer.env).get(key)
        if not isinstance(layer, kind) or frame is None or frame.shape is None:
            continue
        width = gym.spaces.flatdim(frame)
        depths = [layer.stack_size] if kind is not gym.Wrapper else range(size // width, 1, -1)  # type: ignore[attr-defined]
        for depth in depths:
            if depth * width == size or (kind is gym.Wrapper and depth * width < size):
                for rows in dict.fromkeys([1, math.prod(frame.shape[:-1]), width]):
                    yield Stack(rows, depth, width // rows)


def _shifts(stack: Stack, before: np.ndarray, after: np.ndarray) -> bool:
    """Return whether every step moved the frames of such a stack on by one, in either direction."""
    old, new = (values[:, : math.prod(stack)].reshape(-1, *stack) for values in (before, after))
    return np.array_equal(new[:, :, :-1], old[:, :, 1:]) or np.array_equal(new[:, :, 1:], old[:, :, :-1])
