"""Intervals of a skill and of a loss from paired episodes, which allow for an episode unlike any that was seen.

Equal returns in 20 episodes do not show that an object is harmless, since it may matter in one episode of 30. A t
interval would have no width there. So each bound is a quantile of the Bayesian bootstrap (Rubin 1981) over the episodes
and one more, which is as extreme as the returns that were seen allow. For wins and losses that is Clopper and Pearson's
interval, and with many episodes it comes close to the t interval.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

DRAWS = 2000


class Interval(NamedTuple):
    """An estimate with its bounds."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


def as_columns(name: str, interval: Interval) -> dict[str, object]:
    """Return an interval as three cells of a table's row."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))


@functools.lru_cache(maxsize=4)
def _weights(episodes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each draw's weights of the episodes, and of the unseen one. They are the same in every call."""
    weights = np.random.default_rng(0).standard_exponential((DRAWS, episodes + 1), np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights[:, 1:], weights[:, 0].astype(float)


def _draws(values: np.ndarray, unseen: float) -> np.ndarray:
    """Return the bootstrap's means, with one more episode of this value."""
    weights, unseen_weight = _weights(len(values))
    centre = values.mean()  # so that single precision is enough
    return centre + weights @ (values - centre).astype(np.float32) + unseen_weight * (unseen - centre)


def _tail(draws: np.ndarray, confidence: float, upper: bool) -> float:
    return float(np.quantile(draws, (1 + confidence) / 2 if upper else (1 - confidence) / 2, method="nearest"))


def skill_interval(unaltered: np.ndarray, baselines: Sequence[np.ndarray], confidence: float) -> Interval:
    """Return the mean return less that of the best baseline."""
    worst, best = np.min([unaltered, *baselines]), np.max([unaltered, *baselines])
    low = np.min([_draws(unaltered - one, unaltered.min() - best) for one in baselines], axis=0)
    high = np.min([_draws(unaltered - one, unaltered.max() - worst) for one in baselines], axis=0)
    skill = min((unaltered - one).mean() for one in baselines)
    return Interval(float(skill), _tail(low, confidence, upper=False), _tail(high, confidence, upper=True))


def loss_interval(
    unaltered: np.ndarray, altered: np.ndarray, baselines: Sequence[np.ndarray], confidence: float
) -> Interval:
    """Return the part of the skill that an intervention costs. Its bounds are infinite if the skill may be zero."""
    everything = np.array([unaltered, altered, *baselines])
    lows: list[float] = []
    highs: list[float] = []
    for own, baseline in itertools.product((unaltered.min(), unaltered.max()), (np.min, np.max)):
        skill = np.min([_draws(unaltered - one, own - baseline(one)) for one in baselines], axis=0)
        for bounds, extreme, upper in ((lows, everything.max(), False), (highs, everything.min(), True)):
            lost = _draws(unaltered - altered, own - extreme)
            ratio = np.divide(lost, skill, out=np.full(DRAWS, np.inf if upper else -np.inf), where=skill > 0)
            bounds.append(_tail(ratio, confidence, upper))
    gain = min((unaltered - one).mean() for one in baselines)
    if gain <= 0:
        return Interval(np.nan, -np.inf, np.inf)
    loss = float((unaltered - altered).mean() / gain)
    return Interval(loss, min(*lows, loss), max(*highs, loss))
