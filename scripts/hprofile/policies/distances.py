"""How far a policy moves between two inputs, on a scale from 0 to 1."""

import gymnasium as gym
import numpy as np
from scipy.special import softmax

from hprofile.policies import acting, copies
from hprofile.policies.agent import Agent


def distance(agent: Agent, before: np.ndarray, after: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
    """Compare two batches of the agent's outputs row by row, over the actions that are allowed.

    For discrete actions this is the total variation between the two policies, which is the least chance that they act
    differently. For continuous ones it is the mean change of an action, as a part of its range.
    """
    if agent.is_continuous:
        return np.abs(_in_ranges(agent, after) - _in_ranges(agent, before)).mean(axis=1)
    pairs = zip(_probabilities(agent, before, allowed), _probabilities(agent, after, allowed), strict=True)
    return 1 - np.prod([1 - np.abs(first - second).sum(axis=1) / 2 for first, second in pairs], axis=0)


def regret(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Give what the action that is best `after` loses by the Q-values `before`. A near-tie that flips costs little."""
    return before.max(axis=1) - before[np.arange(len(before)), after.argmax(axis=1)]


def _in_ranges(agent: Agent, means: np.ndarray) -> np.ndarray:
    """Give the mean actions in units of their range. One that is unknown or has no bounds is taken to be 2 wide."""
    if agent.bound != "clip":
        return (np.tanh(means) if agent.bound == "tanh" else means.clip(-1, 1)) / 2
    space = agent.action_space
    if not isinstance(space, gym.spaces.Box):
        return means / 2
    low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
    return means.clip(low, high) / np.where((high > low) & (high - low < 1e9), high - low, 2)


def _probabilities(agent: Agent, outputs: np.ndarray, allowed: np.ndarray | None) -> list[np.ndarray]:
    """Give the policy in each dimension of a discrete action. A greedy agent is certain of its best choice."""
    logits = outputs if copies.ends_in_linear(agent.head) else acting.as_logits(outputs)
    choices = acting.by_dimension(logits.astype(float), agent.action_space, allowed)
    if agent.act == "greedy":
        return [np.eye(values.shape[1])[values.argmax(axis=1)] for values in choices]
    return [softmax(values, axis=1) for values in choices]
