"""Fine-tuning with reward: PPO's clipped objective (Schulman et al. 2017) on episodes with the objects ablated.

The agent's own critic may be missing, or may read the shortcut too. So values are a linear fit to each round's returns.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.signal import lfilter

from hprofile.arrays import take
from hprofile.cure.practice import Played, Practice, observations_of
from hprofile.cure.student import Student

EPOCHS = 4  # over each round
CLIP_RANGE = 0.2
GAE_LAMBDA = 0.8
RIDGE = 0.01  # for each sample, on standardised features


def fine_tune(student: Student, practice: Practice, gamma: float) -> None:
    """Raise the student's return in episodes in which the objects tell it nothing."""
    for played in practice.rounds(student):
        _improve(student, played, gamma, practice.rng)


def _improve(student: Student, played: Sequence[Played], gamma: float, rng: np.random.Generator) -> None:
    observations = observations_of(played)
    actions = torch.from_numpy(np.concatenate([one.actions for one in played]))
    hidden, old_outputs = student.forward_all(observations)
    old_log_probability = student.log_probability(old_outputs, actions)
    found = advantages([one.rewards for one in played], hidden.numpy(), gamma)
    advantage = torch.from_numpy((found - found.mean()) / (found.std() + 1e-8)).float()

    def loss(rows: np.ndarray) -> torch.Tensor:
        outputs = student.forward(take(observations, rows))[1]
        ratio = (student.log_probability(outputs, actions[rows]) - old_log_probability[rows]).exp()
        clipped = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
        return -torch.minimum(ratio * advantage[rows], clipped * advantage[rows]).mean()

    student.update(loss, len(actions), EPOCHS, rng)


def advantages(rewards: Sequence[np.ndarray], hidden: np.ndarray, gamma: float) -> np.ndarray:
    """Return the generalised advantage estimate of each step of some episodes. Nothing is expected after the last."""
    returns = np.concatenate([_discounted(own, gamma) for own in rewards])
    time = np.concatenate([np.arange(len(own)) for own in rewards])
    values = _fitted(np.column_stack([hidden, time, time**2.0, time**3.0]), returns)
    starts = np.cumsum([len(own) for own in rewards])[:-1]
    estimates = []
    for own, value in zip(rewards, np.split(values, starts), strict=True):
        errors = own + gamma * np.append(value[1:], 0) - value
        estimates.append(_discounted(errors, gamma * GAE_LAMBDA))
    return np.concatenate(estimates)


def _discounted(values: np.ndarray, discount: float) -> np.ndarray:
    """Return at each step the discounted sum from there on."""
    return lfilter([1], [1, -discount], values[::-1])[::-1]


def _fitted(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the predictions of a ridge regression."""
    x = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-8)
    weights = np.linalg.solve(x.T @ x + RIDGE * len(x) * np.eye(x.shape[1]), x.T @ (targets - targets.mean()))
    return targets.mean() + x @ weights
